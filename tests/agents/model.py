"""A model that follows a script, behind the four APIs that the agents speak."""

import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# An agent does not wait for its servers, so a tool may turn up only after a few searches.
MAX_SEARCHES = 8
ABSENT = "the agent offers no such tool"


@dataclass
class Step:
    """Calls the tool whose name ends with `tool`. An agent that hides tools is first asked to search for `words`."""

    words: str
    tool: str
    arguments: dict


def events(*items, named=True):
    return "".join((f"event: {item['type']}\n" if named else "") + f"data: {json.dumps(item)}\n\n" for item in items)


class Messages:
    """Anthropic's."""

    def offered(request):
        return [tool["name"] for tool in request.get("tools", [])]

    def can_search(request):
        return "ToolSearch" in Messages.offered(request)

    def result(request, id):
        blocks = [block for message in request["messages"] for block in message["content"] if isinstance(block, dict)]
        return next((block["content"] for block in blocks if block.get("tool_use_id") == id), None)

    def stream(block, delta, reason):
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{time.time_ns()}", "type": "message", "role": "assistant", "model": "scripted"}
        return events(
            {"type": "message_start", "message": message | {"content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
            {"type": "message_stop"},
        )

    def say(text):
        return Messages.stream({"type": "text", "text": ""}, {"type": "text_delta", "text": text}, "end_turn")

    def call(id, name, arguments):
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        return Messages.stream({"type": "tool_use", "id": id, "name": name, "input": {}}, delta, "tool_use")

    def search(id, words):
        return Messages.call(id, "ToolSearch", {"query": words})


class Responses:
    """OpenAI's. A name here is the namespace, a space, and the tool."""

    def offered(request):
        found = [tool for item in request["input"] for tool in item.get("tools") or []]
        groups = [tool for tool in request.get("tools", []) + found if tool["type"] == "namespace"]
        return [f"{group['name']} {tool['name']}" for group in groups for tool in group["tools"]] + [
            tool["type"] for tool in request.get("tools", []) + found
        ]

    def can_search(request):
        return "tool_search" in Responses.offered(request)

    def result(request, id):
        return next(
            (item["output"] for item in request["input"] if item.get("call_id") == id and "output" in item), None
        )

    def stream(item):
        usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
        return events(
            {"type": "response.created", "response": {"id": "r"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "r", "usage": usage}},
        )

    def say(text):
        return Responses.stream(
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
        )

    def call(id, name, arguments):
        namespace, name = name.split()
        call = {"type": "function_call", "call_id": id, "namespace": namespace, "name": name}
        return Responses.stream(call | {"arguments": json.dumps(arguments)})

    def search(id, words):
        return Responses.stream(
            {"type": "tool_search_call", "call_id": id, "execution": "client", "arguments": {"query": words}}
        )


class GenerateContent:
    """Google's."""

    def offered(request):
        return [tool["name"] for group in request.get("tools", []) for tool in group.get("functionDeclarations", [])]

    def can_search(request):
        return False

    def result(request, id):
        parts = [part for content in request["contents"] for part in content["parts"] if "functionResponse" in part]
        return parts[-1]["functionResponse"]["response"] if parts else None

    def stream(part):
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return events({"candidates": [candidate]}, named=False)

    def say(text):
        return GenerateContent.stream({"text": text})

    def call(id, name, arguments):
        return GenerateContent.stream({"functionCall": {"id": id, "name": name, "args": arguments}})


class ChatCompletions:
    def offered(request):
        return [tool["function"]["name"] for tool in request.get("tools", [])]

    def can_search(request):
        return False

    def result(request, id):
        return next((message["content"] for message in request["messages"] if message.get("tool_call_id") == id), None)

    def stream(delta, reason):
        chunks = [
            {"index": 0, "delta": {"role": "assistant"} | delta},
            {"index": 0, "delta": {}, "finish_reason": reason},
        ]
        return events(*({"id": "c", "choices": [chunk]} for chunk in chunks), named=False) + "data: [DONE]\n\n"

    def say(text):
        return ChatCompletions.stream({"content": text}, "stop")

    def call(id, name, arguments):
        call = {
            "index": 0,
            "id": id,
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        return ChatCompletions.stream({"tool_calls": [call]}, "tool_calls")


class Model(ThreadingHTTPServer):
    def __init__(self, api):
        super().__init__(("127.0.0.1", 0), Handler)
        self.api, self.url, self.turns = api, f"http://127.0.0.1:{self.server_port}", 0
        self.follow([])
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def follow(self, steps):
        """`results` then gets what the model is shown of each step, as text."""
        self.steps, self.results, self.searches, self.open_call = list(steps), [], 0, None
        self.offered = []

    def reply(self, request):
        offered = self.api.offered(request)
        # Such a request is for a title or the like.
        if not offered or request.get("text", {}).get("format"):
            return self.api.say("A title")
        self.offered = offered
        if self.open_call:
            self.results.append(json.dumps(self.api.result(request, self.open_call)))
            self.open_call = None
        while len(self.results) < len(self.steps):
            step = self.steps[len(self.results)]
            self.turns += 1
            id = f"call_{self.turns}"
            if name := next(
                (name for name in offered if "mcp" in name or "files" in name if name.endswith(step.tool)), None
            ):
                self.searches, self.open_call = 0, id
                return self.api.call(id, name, step.arguments)
            if self.api.can_search(request) and self.searches < MAX_SEARCHES:
                time.sleep(self.searches / 5)
                self.searches += 1
                return self.api.search(id, step.words)
            self.searches = 0
            self.results.append(ABSENT)
        return self.api.say("The script has ended.")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(b'{"data": [{"id": "scripted"}]}')

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if not (request.get("stream") or "streamGenerateContent" in self.path):
            return self.send_error(404)
        body = self.server.reply(request).encode()
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
