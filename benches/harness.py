"""What the benchmarks and the examples' checks share: processes, ports and a bare MCP client."""

import asyncio
import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

ROOT = Path(__file__).resolve().parent.parent
Json = Any


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def environment(**settings: object) -> dict[str, str]:
    """This process's environment, with no MCPO_ setting but the given ones."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("MCPO_")}
    return inherited | {name: str(value) for name, value in settings.items()}


@contextlib.contextmanager
def listening(command: list[Any], port: int, env: dict[str, str] | None = None) -> Iterator[subprocess.Popen[bytes]]:
    """Runs a server for the length of the block, which starts once its port is open."""
    quiet = subprocess.DEVNULL
    process = subprocess.Popen([str(word) for word in command], env=env, stdout=quiet, stderr=quiet)
    try:
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            if process.poll() is not None:
                raise RuntimeError(f"{command[0]} exited with {process.returncode}")
            time.sleep(0.05)
        yield process
    finally:
        process.terminate()
        process.wait()


@contextlib.contextmanager
def real_mcpo(config: Path, servers: Json, *flags: str) -> Iterator[str]:
    """Writes the config, runs plain mcpo on it, and gives its URL."""
    config.write_text(json.dumps({"mcpServers": servers}))
    port, mcpo = free_port(), Path(sys.executable).with_name("mcpo")
    command = [mcpo, "--host", "127.0.0.1", "--port", port, "--config", config, *flags]
    with listening(command, port, environment(LOG_LEVEL="WARNING")):
        yield f"http://127.0.0.1:{port}"


@contextlib.contextmanager
def postgres() -> Iterator[dict[str, str]]:
    """Runs Debian's PostgreSQL, and gives the settings for its database."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    # It refuses to run as root.
    account = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if os.geteuid() == 0 else []
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        if account:
            os.chown(folder, 65534, -1)
        creating: list[Any] = [*account, programs / "initdb", "--auth=trust", "--username=tester", folder]
        subprocess.run(creating, check=True, capture_output=True)
        with listening([*account, programs / "postgres", "-D", folder, "-h", "127.0.0.1", "-p", port, "-k", ""], port):
            url = f"postgres://tester@127.0.0.1:{port}/postgres"
            subprocess.run(
                ["timeout", "30", "sh", "-c", 'until pg_isready -qd "$0"; do sleep 0.1; done', url], check=True
            )
            yield {"MCPO_STORE_URL": url, "MCPO_STORE_KEY": "a made-up key for one run"}


class Serve:
    """`mcpo-tools serve` over stdio. It adds less time of its own than an SDK's client."""

    def __init__(self, binary: Path, env: dict[str, str], *flags: str) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            [binary, "serve", *flags], env=env, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )
        assert self.process.stdin and self.process.stdout
        self.requests, self.replies, self.last_id = self.process.stdin, self.process.stdout, 0
        client = {"name": "bench", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        self.send("initialize", hello)
        self.replies.readline()
        self.requests.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')

    def send(self, method: str, params: Json) -> None:
        self.last_id += 1
        message = {"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}
        self.requests.write(json.dumps(message).encode() + b"\n")
        self.requests.flush()

    def at_once(self, count: int, tool: str, /, **arguments: Json) -> list[str]:
        """Makes the same call several times before reading any result."""
        for _ in range(count):
            self.send("tools/call", {"name": tool, "arguments": arguments})
        results = [json.loads(self.replies.readline())["result"] for _ in range(count)]
        if failures := [result for result in results if result.get("isError")]:
            raise RuntimeError(failures[0])
        return [result["content"][0]["text"] for result in results]

    def call(self, tool: str, /, **arguments: Json) -> str:
        return self.at_once(1, tool, **arguments)[0]

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    def close(self) -> None:
        self.requests.close()
        self.process.wait()


def mebibytes(pid: int, field: str) -> float:
    """A memory figure of a Linux process, such as VmHWM or Pss."""
    text = "".join(Path(f"/proc/{pid}/{name}").read_text() for name in ("status", "smaps_rollup"))
    line = next(line for line in text.splitlines() if line.startswith(f"{field}:"))
    return int(line.split()[1]) / 1024


@contextlib.contextmanager
def canned_gateway(replies: dict[str, bytes]) -> Iterator[str]:
    """Serves fixed bodies by path, for catalogues and sizes that no real server here has."""

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError), contextlib.closing(writer):
            while head := (await reader.readuntil(b"\r\n\r\n")).decode():
                await reader.readexactly(int(head.lower().partition("content-length:")[2].split("\r")[0] or 0))
                body = replies[unquote(head.split()[1])]
                writer.write(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body))
                await writer.drain()

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(answer, "127.0.0.1", 0, backlog=1024))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        loop.call_soon_threadsafe(server.close)


def inline(schema: Json, components: Json) -> Json:
    """A schema with its references followed and its titles dropped."""
    if isinstance(schema, list):
        return [inline(item, components) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        return inline(components[schema["$ref"].rsplit("/", 1)[1]], components)
    inlined = {}
    for key, value in schema.items():
        if key == "properties":
            inlined[key] = {name: inline(inner, components) for name, inner in value.items()}
        elif key != "title" and (key, value) != ("description", ""):
            inlined[key] = value if key == "default" else inline(value, components)
    return inlined


def tools_of(spec: Json) -> list[Json]:
    """What mcpo_list_tools gives, as plain Python would work it out."""

    def schema(body: Json) -> Json:
        found = body and inline(body["content"]["application/json"]["schema"], spec["components"]["schemas"])
        return found["anyOf"][0] if found and {} in found.get("anyOf", []) else found or None

    return [
        {
            "name": path[1:],
            "summary": item["post"]["summary"],
            "description": item["post"].get("description", ""),
            "request_schema": schema(item["post"].get("requestBody")),
            "response_schema_200": schema(item["post"]["responses"]["200"]),
        }
        for path, item in spec["paths"].items()
    ]
