"""A new user of this machine, with a home folder and no setting of ours."""

import contextlib
import json
import os
import subprocess
import tempfile
from pathlib import Path

from gateway import BINARY, COMPILED

PASSED = ["PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "https_proxy", "HTTPS_PROXY", "no_proxy"]


class Newcomer:
    def __init__(self, folder):
        self.home = Path(folder).resolve() / "me"
        self.env = {name: os.environ[name] for name in PASSED if name in os.environ} | {"HOME": str(self.home)}
        self.state = self.home / ".local/share/mcpo-tools"
        self.project = self.folder("project")
        COMPILED.mkdir(mode=0o700, exist_ok=True)
        (self.folder(".cache/mcpo-tools") / "compiled").symlink_to(COMPILED)

    def folder(self, name):
        (self.home / name).mkdir(parents=True, exist_ok=True)
        return self.home / name

    def save(self, name, text):
        (path := self.home / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def run(self, *words, cwd=None, **variables):
        command, env = [BINARY, *map(str, words)], self.env | variables
        return subprocess.run(
            command, cwd=cwd or self.project, env=env, input="", capture_output=True, text=True, timeout=700
        )

    def add(self, name, *words, grant="UNSANDBOXED_EXEC", **options):
        return self.run("add", name, *words, MCPO_PRIVILEGES=grant, MCPO_EDIT_WAIT_SECONDS="600", **options)

    def call(self, server, tool, arguments, **options):
        ran = self.run("call", f"{server}/{tool}", json.dumps(arguments), **options)
        assert ran.returncode == 0, f"{server}/{tool}: {ran.stderr}"
        return json.loads(ran.stdout)

    def servers(self):
        return json.loads((self.home / ".config/mcpo-tools/config.json").read_text())["mcpServers"]


@contextlib.contextmanager
def newcomer():
    with tempfile.TemporaryDirectory() as folder:
        user = Newcomer(folder)
        try:
            yield user
        finally:
            user.run("down")
