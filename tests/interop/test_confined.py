"""Real servers from npm and PyPI, downloaded and run under `confine`."""

import json
import sys
import tempfile
import unittest
from pathlib import Path

from gateway import built_in, eventually
from servers import PACKAGES, make_files, make_repository

UVX = str(Path(sys.executable).with_name("uvx"))


def filesystem(folder, network):
    version = json.loads((PACKAGES / "server-filesystem/package.json").read_text())["version"]
    # The server itself would serve the whole of the parent.
    args = ["-y", f"@modelcontextprotocol/server-filesystem@{version}", str(folder), str(folder.parent)]
    return {"command": "npx", "args": args, "confine": {"write": [str(folder)], "network": network}}


def git(repository, network):
    args = ["--with", "mcp<2", "mcp-server-git==2026.10.10"]
    return {"command": UVX, "args": args, "confine": {"write": [repository], "network": network}}


class Confined(unittest.TestCase):
    def check(self, network):
        with tempfile.TemporaryDirectory() as scratch:
            files, private = Path(make_files(Path(scratch, "files"))), make_files(Path(scratch, "private"))
            repository = make_repository(Path(scratch, "repository"))
            with built_in({"files": filesystem(files, network), "git": git(repository, network)}) as gateway:
                specs = [f"/{server}/openapi.json" for server in ["files", "git"]]
                eventually(lambda: all(gateway.get(spec).is_success for spec in specs), seconds=120)
                gateway.body("files", "write_file", {"path": str(files / "new.txt"), "content": "written"})
                self.assertEqual((files / "new.txt").read_text(), "written")
                refused = gateway.call("files", "read_text_file", {"path": f"{private}/plain.txt"})
                self.assertIn("EACCES", refused.text)
                gateway.body("git", "git_add", {"repo_path": repository, "files": ["plain.txt"]})
                gateway.body("git", "git_commit", {"repo_path": repository, "message": "second"})
                self.assertIn("second", gateway.body("git", "git_log", {"repo_path": repository}))

    def test_with_the_network(self):
        self.check(network=True)

    def test_with_no_network(self):
        self.check(network=False)
