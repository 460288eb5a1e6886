"""Times a call to a calm server beside each kind of misbehaving one. Linux only.

Usage: isolation.py BINARY
"""

import contextlib
import json
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness import ROOT, Json, environment, free_port, listening, mebibytes
from measure import Direct, medians, row

BINARY, KEY = Path(sys.argv[1]).resolve(), "bench-key"
ECHO = ("calm", "echo", {"text": "hello"})
ROUNDS = 2000


class ForgetfulServer(BaseHTTPRequestHandler):
    """A remote server that has forgotten its session by the first call."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        about = {"protocolVersion": "2025-06-18", "serverInfo": {"name": "forgetful", "version": "1"}}
        results = {"initialize": about | {"capabilities": {"tools": {}}}, "tools/list": {"tools": [{"name": "t"}]}}
        result = results.get(request["method"])
        body = json.dumps({"jsonrpc": "2.0", "id": request.get("id"), "result": result}).encode()
        self.send_response(200 if result else 404)
        self.send_header("content-type", "application/json")
        self.send_header("mcp-session-id", "gone")
        self.end_headers()
        self.wfile.write(body if result else b"")

    def log_message(self, format: str, *arguments: object) -> None:
        pass


@contextlib.contextmanager
def gateway(bad: Json) -> Iterator[tuple[str, int]]:
    """Gives the URL and the process id of a gateway with the servers `calm` and `bad`."""
    with tempfile.TemporaryDirectory() as home:
        calm = {"command": sys.executable, "args": ["-S", str(ROOT / "benches/instant_server.py")]}
        unruly = {"command": sys.executable, "args": [str(ROOT / "tests/fixtures/unruly.py"), home]}
        Path(home, "config.json").write_text(json.dumps({"mcpServers": {"calm": calm, "bad": bad or unruly}}))
        port, env = free_port(), environment(MCPO_TOOLS_HOME=home, MCPO_API_KEY=KEY)
        with listening([BINARY, "up", "--port", port], port, env) as process:
            Direct(url := f"http://127.0.0.1:{port}", KEY).send("GET", "/bad/openapi.json")
            yield url, process.pid


def abandon(url: str, path: str, arguments: Json, seconds: float) -> None:
    """Makes a call, and gives it up after that long."""
    direct = Direct(url, KEY)
    direct.connection.timeout = seconds
    with contextlib.closing(direct.connection), contextlib.suppress(socket.timeout):
        direct.connection.request("POST", path, json.dumps(arguments).encode(), direct.headers)
        direct.connection.getresponse().read()


def calling(tool: str) -> Callable[[str], object]:
    return lambda url: Direct(url, KEY).call(("bad", tool, {}))


def slow_list(url: str) -> None:
    calling("change")(url)
    calling("echo")(url)


def large_calls(url: str) -> None:
    calling("stop_reading")(url)
    for _ in range(50):
        abandon(url, "/bad/echo", {"text": "x" * 4_000_000}, 0.1)


def forgotten_sessions(url: str) -> None:
    def insist() -> None:
        with contextlib.suppress(OSError):
            while True:
                abandon(url, "/bad/t", {}, 30)
                time.sleep(0.1)

    threading.Thread(target=insist, daemon=True).start()


def beside(label: str, provoke: Callable[[str], object], bad: Json = None) -> None:
    with gateway(bad) as (url, pid):
        direct = Direct(url, KEY)
        (usual,) = medians(ROUNDS, lambda: direct.call(ECHO))
        before = mebibytes(pid, "VmRSS")
        provoke(url)
        time.sleep(1)
        (disturbed,) = medians(ROUNDS, lambda: direct.call(ECHO))
        growth = mebibytes(pid, "VmRSS") - before
    row(f"a call beside a server that {label}", f"{disturbed / usual:.2f} ×, {growth:+.0f} MiB", "≤ 2 ×, ≤ 50 MiB")


def main() -> None:
    print("| work | measured | target |\n|---|---|---|")
    beside("is slow to list its changed tools", slow_list)
    beside("sends pings and reads nothing", calling("flood_pings"))
    beside("has stopped reading, after 50 calls of 4 MB to it", large_calls)
    beside("floods stderr", calling("flood_stderr"))
    beside("floods stdout", calling("flood_stdout"))
    with ThreadingHTTPServer(("127.0.0.1", 0), ForgetfulServer) as remote:
        threading.Thread(target=remote.serve_forever, daemon=True).start()
        entry = {"type": "streamable-http", "url": f"http://127.0.0.1:{remote.server_port}"}
        beside("forgets each session", forgotten_sessions, entry)
        remote.shutdown()


main()
