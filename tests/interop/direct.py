"""Asks a server through the official Python SDK, with no gateway between."""

import contextlib
import os

from mcp import ClientSession, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import create_mcp_http_client, streamable_http_client


def as_sent(model):
    return model.model_dump(mode="json", by_alias=True, exclude_unset=True)


def connect(entry, log):
    if "command" in entry:
        return stdio_client(StdioServerParameters(**entry), log)
    if entry["type"] == "sse":
        return sse_client(entry["url"])
    return streamable_http_client(entry["url"], http_client=create_mcp_http_client(entry.get("headers")))


@contextlib.asynccontextmanager
async def session_with(entry):
    with open(os.devnull, "w") as log:
        async with connect(entry, log) as streams, ClientSession(*streams[:2]) as session:
            await session.initialize()
            yield session


async def ask(entry, calls):
    """The results of the calls, and the server's tools."""
    async with session_with(entry) as session:
        results = [as_sent(await session.call_tool(call.tool, call.arrives or call.arguments)) for call in calls]
        return results, as_sent(await session.list_tools())["tools"]
