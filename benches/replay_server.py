"""An MCP server with the tools of a saved openapi.json, so that the real mcpo serves that spec again.

Every tool returns its arguments. Usage: replay_server.py SPEC
"""

import json
import sys
from pathlib import Path

from harness import Json, tools_of

spec = json.loads(Path(sys.argv[1]).read_text())
tools = [
    {"name": tool["name"], "description": tool["description"], "inputSchema": tool["request_schema"] or {}}
    | ({"outputSchema": tool["response_schema_200"]} if tool["response_schema_200"] else {})
    for tool in tools_of(spec)
]


def answer(method: str, params: Json) -> Json:
    if method == "initialize":
        about = {"name": spec["info"]["title"], "version": "1"}
        return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        return {"tools": tools}
    text = json.dumps(params.get("arguments"))
    return {"content": [{"type": "text", "text": text}], "structuredContent": {"result": text}}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = answer(request["method"], request.get("params", {}))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
