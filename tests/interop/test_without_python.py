"""The way that most people start: an MCP client runs `serve --up`, on a machine that has only Node."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path

from gateway import BINARY, HERE, eventually, home_with
from servers import STAY_LOCAL, make_files, npm_server


class WithoutPython(unittest.TestCase):
    def check(self, revision):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        # The `node` on PATH may be a version manager's script, which would need a shell.
        node = subprocess.check_output(["node", "-p", "process.execPath"], text=True).strip()
        (folder / "bin").mkdir()
        (folder / "bin/node").symlink_to(node)
        servers = {
            "everything": npm_server("everything", "stdio", **STAY_LOCAL),
            "files": npm_server("filesystem", make_files(folder / "files")),
            "memory": npm_server("memory", MEMORY_FILE_PATH=str(folder / "memory.jsonl")),
        }
        home = self.enterContext(home_with(servers))
        settings = {name: value for name, value in home.env.items() if "MCPO_" in name}
        ada = {"name": "Ada", "entityType": "person", "observations": []}
        tasks = [
            ("sum of two numbers", {"a": 2, "b": 3}),
            ("read_text_file", {"path": str(folder / "files/keys.json")}),
            ("create entities in the knowledge graph", {"entities": [ada]}),
        ]
        done = [
            ["everything/get-sum", "The sum of 2 and 3 is 5."],
            ["files/read_text_file", {"content": "hi", "other": 1}],
            ["memory/create_entities", [ada]],
        ]
        run = subprocess.run(
            [node, HERE / "agent.mjs", BINARY, revision, json.dumps(tasks)],
            env=settings | {"PATH": str(folder / "bin"), "HOME": str(folder)},
            capture_output=True,
            text=True,
            timeout=120,
        )
        self.assertEqual(run.returncode, 0, run.stderr)
        self.assertEqual(json.loads(run.stdout), {"revision": revision, "done": done})
        self.assertTrue(eventually(lambda: not home.has_gateway(), 30), "the gateway outlives its last client")

    def test_a_client_that_initializes(self):
        self.check("2025-11-25")

    def test_a_stateless_client(self):
        self.check("2026-07-28")
