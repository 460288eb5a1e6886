"""Lists the tools of `mcpo-tools serve` and calls one, with the official Python client, after `initialize`.

Usage: client.py BINARY_OR_URL TOOL PARAMETERS    It is written for version 1 of the SDK: pip install 'mcp<2'
"""

import asyncio
import json
import os
import sys

import httpx
from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import TextContent


async def main(target: str, tool: str, parameters: str) -> None:
    http = httpx.AsyncClient(headers={"Authorization": f"Bearer {os.environ.get('MCPO_SERVE_TOKEN')}"})
    program = StdioServerParameters(command=target, args=["serve"], env=dict(os.environ))
    transport = streamable_http_client(target, http_client=http) if target.startswith("http") else stdio_client(program)
    async with http, transport as streams, ClientSession(streams[0], streams[1]) as session:
        protocol = (await session.initialize()).protocolVersion
        tools = [listed.name for listed in (await session.list_tools()).tools]
        block = (await session.call_tool(tool, json.loads(parameters))).content[0]
    assert isinstance(block, TextContent)
    print(json.dumps({"protocol": protocol, "tools": tools, "result": json.loads(block.text)}))


asyncio.run(main(*sys.argv[1:]))
