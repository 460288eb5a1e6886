"""What the speed benchmarks share: taking turns, a thin HTTP client, and the rows of a table."""

import http.client
import json
import statistics
import subprocess
import time
from collections.abc import Callable

from harness import Json

Call = tuple[str, str, Json]
Work = Callable[[], object]


def medians(rounds: int, *works: Work) -> list[float]:
    """Seconds for each. They take turns, so that all meet the same machine."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(rounds + 1):
        for work, taken in zip(works, times, strict=True):
            start = time.perf_counter()
            work()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken[1:]) for taken in times]


def row(work: str, measured: str, target: str = "") -> None:
    print(f"| {work} | {measured} | {target} |", flush=True)


def compare(work: str, target: str, rounds: int, ours: Work, theirs: Work) -> None:
    a, b = medians(rounds, ours, theirs)
    row(work, f"{a / b:.2f} × ({a * 1000:.2f} ms against {b * 1000:.2f} ms)", target)


def parameters(call: Call) -> Json:
    return {"server_name": call[0], "tool_name": call[1], "arguments_json": json.dumps(call[2])}


class Direct:
    """A kept-alive connection with the thinnest client that Python has."""

    def __init__(self, url: str, key: str = "") -> None:
        self.connection = http.client.HTTPConnection(url.removeprefix("http://"))
        self.headers = {"content-type": "application/json", "authorization": f"Bearer {key}"}

    def send(self, method: str, path: str, body: Json = None) -> bytes:
        self.connection.request(method, path, body and json.dumps(body).encode(), self.headers)
        reply = self.connection.getresponse()
        assert reply.status == 200, reply.read()
        return reply.read()

    def call(self, call: Call) -> Json:
        return json.loads(self.send("POST", f"/{call[0]}/{call[1]}", call[2]))


class McpOverHttp(Direct):
    """A session of streamable HTTP."""

    def __init__(self, url: str, path: str, key: str = "") -> None:
        super().__init__(url, key)
        self.path, self.last_id = path, 0
        self.headers["accept"] = "application/json, text/event-stream"
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
        self.post(id=0, method="initialize", params=hello)
        self.post(method="notifications/initialized")
        # The server would close an idle connection before its turn came. The next request opens a new one.
        self.connection.close()

    def post(self, **message: Json) -> bytes:
        self.connection.request("POST", self.path, json.dumps({"jsonrpc": "2.0"} | message).encode(), self.headers)
        reply = self.connection.getresponse()
        if session := reply.getheader("mcp-session-id"):
            self.headers["mcp-session-id"] = session
        return reply.read()

    def call_tool(self, name: str, arguments: Json) -> None:
        self.last_id += 1
        reply = self.post(id=self.last_id, method="tools/call", params={"name": name, "arguments": arguments})
        assert b"hello" in reply, reply

    def echo(self) -> None:
        self.call_tool("echo", {"text": "hello"})


def run(command: list[str], env: dict[str, str]) -> Work:
    return lambda: subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)


def children(pid: int) -> list[int]:
    return [int(line) for line in subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()]


def peak_mebibytes(command: list[str], env: dict[str, str]) -> float:
    """Through GNU time, because a child of this process would start with this process's peak."""
    ran = subprocess.run(["time", "-f", "%M", *command], env=env, check=True, capture_output=True)
    return int(ran.stderr.split()[-1]) / 1024
