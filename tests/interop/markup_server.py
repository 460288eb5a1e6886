"""A stdio server, on the official SDK, whose names, descriptions, log and results are full of markup."""

import asyncio
import base64
import json
import sys
from pathlib import Path

from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.types import ImageContent, TextContent, Tool

MARKUP = "\"'><img src=x onerror=window.hacked=1><script>window.hacked=1</script>&amp;$(id)`id`"
NAME = "\"'><img src=x onerror=window.hacked=1> $(id)"
DRAWING = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><script>top.hacked=1</script></svg>'

server = Server(MARKUP, instructions=MARKUP)


@server.list_tools()
async def list_tools():
    # A test changes the tool by writing this file.
    more = Path(sys.argv[1]).read_text() if Path(sys.argv[1]).exists() else ""
    properties = {
        NAME: {"type": "string", "description": MARKUP},
        "choice": {"enum": [MARKUP, 1]},
        "__proto__": {"type": "integer"},
        "odd": {"type": "string", "description": {"no": "text"}, "enum": 7, "anyOf": [None, 3]},
    }
    schema = {"type": "object", "properties": properties}
    annotations = {"title": MARKUP, "readOnlyHint": True}
    return [Tool(name=NAME, description=MARKUP + more, inputSchema=schema, annotations=annotations)]


@server.call_tool(validate_input=False)
async def call_tool(_name, arguments):
    if arguments.get("choice") == 1:
        raise ValueError(MARKUP)
    drawing = ImageContent(type="image", mimeType="image/svg+xml", data=base64.b64encode(DRAWING.encode()).decode())
    return [TextContent(type="text", text=json.dumps(arguments)), drawing]


async def main():
    print(MARKUP, file=sys.stderr, flush=True)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    asyncio.run(main())
