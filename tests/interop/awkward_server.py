"""A stdio server, on the official SDK, that lists the tools in its argument and answers a call with the tool's name."""

import asyncio
import json
import sys

from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.types import TextContent, Tool

server = Server("awkward")


@server.list_tools()
async def list_tools():
    return [Tool(**tool) for tool in json.loads(sys.argv[1])]


@server.call_tool(validate_input=False)
async def call_tool(name, _arguments):
    return [TextContent(type="text", text=name)]


async def main():
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


asyncio.run(main())
