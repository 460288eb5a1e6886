"""Runs each example against the real mcpo. scripts/check-examples sets up what it needs."""

import contextlib
import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from harness import ROOT, environment, free_port, listening, real_mcpo

BINARY, EXAMPLES, WASM = ROOT / "target/debug/mcpo-tools", ROOT / "examples", ROOT / "host/wasm/mcpo-tools.wasm"
FIXTURE = {"command": sys.executable, "args": [str(ROOT / "tests/fixtures/server.py")]}
ECHO = json.dumps({"server_name": "fx", "tool_name": "echo", "arguments_json": {"text": "hé", "times": 2}})
CLIENTS = [
    ([sys.executable, "mcp-clients/client.py"], "2025-11-25"),
    (["node", "mcp-clients/client.mjs"], "2026-07-28"),
]


class Examples(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.config = self.folder / "config.json"
        url = self.enterContext(real_mcpo(self.config, {"fx": FIXTURE}, "--api-key", "the-key", "--strict-auth"))
        self.env = environment(
            MCPO_BASE_URL=url, MCPO_API_KEY="the-key", MCPO_CONFIG_PATH=self.config, MCPO_TOOLS_HOME=self.folder
        )

    def output(self, command, **settings):
        return subprocess.check_output(command, cwd=EXAMPLES, env=self.env | settings, timeout=300, text=True)

    def check_host(self, host):
        def tool(export, *parameters, **settings):
            return json.loads(self.output([*host, WASM, export, json.dumps(parameters)], **settings))

        self.assertEqual(tool("mcpo-list-servers", None)["servers"][0]["state"], "ready")
        self.assertEqual(tool("mcpo-list-tools", "fx", False, None, None)["tools"][0]["name"], "echo")
        slow = tool("mcpo-call-tool", "fx", "sleep", '{"seconds": 11}', None)
        self.assertEqual(slow, {"status_code": 200, "body": {"tag": ""}})
        self.assertTrue(tool("mcpo-call-tool", "fx", "sleep", '{"seconds": 3}', 0.5)["timed_out"])

        stored = {"MCPO_RESULTS_DIR": tempfile.mkdtemp(dir=self.folder), "MCPO_MAX_RESULT_CHARS": "200"}
        cut = tool("mcpo-call-tool", "fx", "echo", json.dumps({"text": "x" * 100_000 + "end"}), None, **stored)
        self.assertEqual(tool("mcpo-read-result", cut["result_id"], None, 100_000, None, **stored)["value"], "end")

        upsert = ["mcpo-upsert-server", "new", '{"command": "npx notes"}']
        self.assertEqual(tool(*upsert)["error"], "forbidden")
        self.assertNotIn("new", self.config.read_text())
        self.assertTrue(tool(*upsert, MCPO_PRIVILEGES="UNSANDBOXED_EXEC")["ok"])
        servers = json.loads(self.config.read_text())["mcpServers"]
        self.assertEqual(servers, {"fx": FIXTURE, "new": {"command": "npx", "args": ["notes"]}})
        self.assertEqual(tool("mcpo-list-servers", None, MCPO_BASE_URL="", MCPO_CONFIG_PATH="")["error"], "no_config")

    def test_wasmtime_py(self):
        self.check_host([sys.executable, "wasmtime-py/run.py"])

    def test_jco(self):
        self.check_host(["node", "jco/run.mjs"])

    def check_clients(self, target):
        for client, protocol in CLIENTS:
            seen = json.loads(self.output([*client, target, "mcpo_call_tool", ECHO]))
            self.assertEqual((seen["protocol"], len(seen["tools"])), (protocol, 9))
            self.assertEqual(seen["result"], {"status_code": 200, "body": "héhé"})

    def test_official_clients_over_stdio(self):
        self.check_clients(BINARY)

    def test_official_clients_over_http_through_nginx_to_two_replicas(self):
        front, *replicas = ports = [free_port() for _ in range(3)]
        text = (EXAMPLES / "nginx.conf").read_text()
        for index, port in enumerate(ports):
            text = text.replace(f":810{index};", f":{port};")
        (self.folder / "nginx.conf").write_text(text)
        self.env["MCPO_SERVE_TOKEN"] = "the-token"
        with contextlib.ExitStack() as servers:
            for port in replicas:
                command = [BINARY, "serve", "--http", port, "--audit-log", self.folder / f"{port}.log"]
                servers.enter_context(listening([*command, "--max-result-chars", 100], port, self.env))
            servers.enter_context(listening(["nginx", "-p", self.folder, "-c", "nginx.conf"], front))
            url = f"http://127.0.0.1:{front}/mcp"
            self.check_clients(url)

            def call(tool, parameters):
                return json.loads(self.output([*CLIENTS[1][0], url, tool, json.dumps(parameters)]))["result"]

            # A result that one replica stored can be read through either.
            stored = call("mcpo_call_tool", {"server_name": "fx", "tool_name": "rows", "arguments_json": {"count": 50}})
            for _ in range(10):
                page = call("mcpo_read_result", {"result_id": stored["result_id"], "pointer": "/rows/49/id"})
                self.assertEqual(page["value"], 49)
        for port in replicas:
            self.assertIn("mcpo_read_result", (self.folder / f"{port}.log").read_text())

    def test_rust_agent(self):
        *_, found, refused = self.output([ROOT / "target/debug/examples/agent", "repeat", "text"]).splitlines()
        self.assertIn('"tool":"echo"', found)
        self.assertTrue(refused.startswith("forbidden"))

    def test_compose_file_is_valid(self):
        resolved = json.loads(self.output(["docker-compose", "config", "--format", "json"]))
        self.assertIn("--api-key=the-key", resolved["services"]["mcpo"]["command"])


unittest.main(verbosity=2)
