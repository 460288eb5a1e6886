"""Official clients get the same from a server through us as from that server itself."""

import asyncio
import json
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from direct import as_sent, session_with
from gateway import BINARY, HERE, KEY, built_in, home_with
from harness import free_port, listening
from mcp import McpError, types
from servers import STAY_LOCAL, make_files, node_listening, npm_server
from test_conformance import suite

DOCUMENT = {"uri": "demo://resource/static/document/features.md"}
COMPLETABLE = {"type": "ref/prompt", "name": "completable-prompt"}
REQUESTS = [
    *([method, {}] for method in ["ping", "tools/list", "prompts/list", "resources/list", "resources/templates/list"]),
    *([f"resources/{verb}", DOCUMENT] for verb in ["read", "subscribe", "unsubscribe"]),
    ["logging/setLevel", {"level": "error"}],
    ["prompts/get", {"name": "args-prompt", "arguments": {"city": "Oslo"}}],
    ["completion/complete", {"ref": COMPLETABLE, "argument": {"name": "department", "value": "E"}}],
    ["tools/call", {"name": "get-tiny-image", "arguments": {}}],
    ["tools/call", {"name": "get-structured-content", "arguments": {"location": "Chicago"}}],
    ["tools/call", {"name": "get-sum", "arguments": {"a": "no number"}}],
    ["tools/call", {"name": "read_text_file", "arguments": {"path": "plain.txt"}}],
    ["tools/call", {"name": "read_graph", "arguments": {}}],
]


def typescript(entry, requests=REQUESTS, revision="2025-11-25"):
    words = ["node", HERE / "requests.mjs", json.dumps(entry), revision, json.dumps(requests)]
    return json.loads(subprocess.check_output(words, timeout=120))


def python(entry):
    async def reply(session, method, params):
        request = types.ClientRequest.model_validate({"method": method, "params": params})
        try:
            return as_sent(await session.send_request(request, types.Result))
        except McpError as error:
            return as_sent(error.error)

    async def run():
        async with session_with(entry) as session:
            return [await reply(session, *request) for request in REQUESTS]

    return asyncio.run(run())


# These judge the HTTP endpoint, which is ours: it checks the Host, and answers a quiet call with plain JSON.
OF_TRANSPORT = {
    "incoming-sse-event",
    "localhost-host-rebinding-rejected",
    "server-sse-priming-event",
    "server-sse-retry-field",
    "server-sse-streams-functional",
}


def failures(found):
    return {name for name, status in found if status == "FAILURE"}


def wrapped(home, name):
    return {"command": BINARY, "args": ["serve", "--up", "--server", name], "env": home.env}


def checks(url, revision):
    """The status of each check of each server scenario."""
    with tempfile.TemporaryDirectory() as folder:
        suite("server", "--url", url, "--suite", "all", "--spec-version", revision, "-o", folder)
        found = (check for file in Path(folder).rglob("checks.json") for check in json.loads(file.read_text()))
        return {(check["id"], check["status"]) for check in found if check["status"] != "INFO"}


class DirectUse(unittest.TestCase):
    maxDiff = None

    def test_both_official_clients_get_equal_replies(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        servers = {
            "everything": npm_server("everything", "stdio", **STAY_LOCAL),
            "files": npm_server("filesystem", make_files(folder / "files")),
            "memory": npm_server("memory", MEMORY_FILE_PATH=str(folder / "memory.jsonl")),
        }
        home = self.enterContext(home_with({name: entry | {"per": "client"} for name, entry in servers.items()}))
        for name, entry in servers.items():
            for client in [typescript, python]:
                with self.subTest(name, client=client.__name__):
                    self.assertEqual(client(wrapped(home, name)), client(entry))

    def test_a_client_of_either_era_uses_a_server_of_either_era(self):
        modern = {"command": "node", "args": [str(HERE / "modern_server.mjs")], "env": {"PORT": ""}}
        home = self.enterContext(home_with({"old": npm_server("everything", "stdio"), "new": modern}))
        call = [["tools/call", {"name": "echo", "arguments": {"message": "hello", "text": "hello"}}]]
        for name in ["old", "new"]:
            for revision in ["2025-11-25", "2026-07-28"]:
                with self.subTest(name, revision=revision):
                    _, result = typescript(wrapped(home, name), call, revision)
                    self.assertIn("hello", result["content"][0]["text"])

    def test_each_pair_of_protocol_versions(self):
        versions = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"]
        servers = {
            f"v{one}": {"command": sys.executable, "args": [str(HERE / "pinned_server.py"), one]} for one in versions
        }
        servers["v2026-07-28"] = {"command": "node", "args": [str(HERE / "modern_server.mjs")], "env": {"PORT": ""}}
        home = self.enterContext(home_with(servers))
        self.enterContext(home.up())
        requests = [["tools/list", {}], ["tools/call", {"name": "numbers", "arguments": {}}]]
        for server in versions:
            for client in versions:
                # A client that is pinned to one session-based version refuses an older server, with or without us.
                if server < client < "2026-07-28":
                    continue
                with self.subTest(server=server, client=client):
                    _, listed, result = typescript(wrapped(home, f"v{server}"), requests, client)
                    self.assertIn("numbers", [tool["name"] for tool in listed["tools"]])
                    is_bare = server == client == "2026-07-28"
                    self.assertEqual(result["structuredContent"], [1, 2] if is_bare else {"result": [1, 2]})

        async def with_python(name):
            async with session_with(wrapped(home, name)) as session:
                # This client checks the result against the listed schema.
                return (await session.call_tool("numbers", {})).structuredContent

        for name in servers:
            self.assertEqual(asyncio.run(with_python(name)), {"result": [1, 2]})

    def conform(self, url, revision, at_least):
        with (
            built_in({"s": {"type": "streamable-http", "url": url, "per": "client"}}) as gateway,
            node_listening(HERE / "add_key.mjs", gateway.base_url.port, KEY) as proxy,
            ThreadPoolExecutor() as pool,
        ):
            direct, ours = pool.map(checks, [url, f"{proxy}/@mcp/s"], [revision] * 2)
        self.assertEqual(*({check for check in found if check[0] not in OF_TRANSPORT} for found in [ours, direct]))
        self.assertLessEqual(failures(ours), failures(direct))
        self.assertGreaterEqual(sum(status == "SUCCESS" for _, status in ours), at_least)

    def test_the_conformance_suite_finds_the_same_with_sessions(self):
        port = free_port()
        with listening([sys.executable, HERE / "conformance_server.py", port], port):
            self.conform(f"http://127.0.0.1:{port}/mcp", "2025-11-25", at_least=28)

    def test_the_conformance_suite_finds_the_same_without_them(self):
        with node_listening(HERE / "modern_server.mjs") as origin:
            self.conform(f"{origin}/mcp", "2026-07-28", at_least=20)
