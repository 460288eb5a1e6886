"""An MCP server that answers at once, so that a benchmark measures only what stands before it."""

import json
import socket
import sys

ECHO = {"text": {"type": "string"}, "times": {"type": "integer"}}
TOOLS = [
    {"name": "echo", "inputSchema": {"type": "object", "properties": ECHO}},
    {"name": "fill", "inputSchema": {"type": "object", "properties": {"bytes": {"type": "integer"}}}},
    {"name": "connect", "inputSchema": {"type": "object", "properties": {"port": {"type": "integer"}}}},
]

for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    params = request.get("params", {})
    if request["method"] == "initialize":
        about = {"serverInfo": {"name": "instant", "version": "1"}, "capabilities": {"tools": {}}}
        result = json.dumps({"protocolVersion": params["protocolVersion"]} | about)
    elif request["method"] == "tools/list":
        result = json.dumps({"tools": TOOLS})
    elif params.get("name") == "connect":
        socket.create_connection(("127.0.0.1", params["arguments"]["port"])).close()
        result = '{"content":[]}'
    else:
        arguments = params["arguments"]
        if "text" in arguments:
            text = '"' + json.dumps(arguments["text"])[1:-1] * arguments.get("times", 1) + '"'
        else:
            text = '"' + "x" * arguments["bytes"] + '"'
        result = '{"content":[{"type":"text","text":' + text + "}]}"
    sys.stdout.write('{"jsonrpc":"2.0","id":' + json.dumps(request["id"]) + ',"result":' + result + "}\n")
    sys.stdout.flush()
