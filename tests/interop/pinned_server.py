"""A server on the official Python SDK that speaks only the session-based protocol version of its argument."""

import sys

import mcp.server.session
from mcp.server.fastmcp import FastMCP

mcp.server.session.SUPPORTED_PROTOCOL_VERSIONS = [sys.argv[1]]
mcp.server.session.types.LATEST_PROTOCOL_VERSION = sys.argv[1]
server = FastMCP("pinned")


@server.tool()
def numbers() -> list[int]:
    return [1, 2]


server.run()
