"""Runs each `console` block of the manual at a terminal, and holds what it shows against what is printed."""

import contextlib
import os
import pty
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from gateway import BINARY, COMPILED
from harness import ROOT, free_port

TIME = '{"mcpServers": {"time": {"command": "uvx", "args": ["mcp-server-time"]}}}'
RUNNING = ["mcpo-tools up --detach", "mcpo-tools add time --grant unsandboxed-exec -- uvx mcp-server-time"]
CURSOR = f"mkdir .cursor; echo '{TIME}' >.cursor/mcp.json"
CLAUDE = f"echo '{TIME}' >.claude.json"
# What a page takes for done, where that is not both of those.
BEFORE = {
    "README.md": [],
    "editor.md": [CURSOR],
    "confine.md": [],
    "clients.md": [CLAUDE],
    "getting-started.md": [],
    "mcpo.md": [f"echo '{TIME}' >config.json"],
}
MARK = "@@@"


def steps(page):
    """Each command, with the lines that are shown after it."""
    blocks = "".join(re.findall(r"^```console\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL))
    return [(step.splitlines()[0], step.splitlines()[1:]) for step in re.split(r"^\$ ", blocks, flags=re.MULTILINE)[1:]]


def pattern(line):
    """An ellipsis stands for anything, and no clock or port has to be the same."""
    varying = r"\d{4}\\-[\dT:+\\-]+|8000|[A-Z][a-z]+day|\\~"
    return ".*".join(re.sub(varying, r"\\S+", re.escape(part)) for part in line.split("…"))


def at_terminal(script, folder):
    """Runs a script as a new user in `folder`. Returns its status and all that it printed."""
    # This runner has its packages installed already. Its first line lets a confined server read those.
    runner = (
        f"import os, sys\nif '=' not in sys.argv[1]: os.execv('{Path(sys.executable).parent}/' + sys.argv[1], ['s'])"
    )
    (folder / "uvx").write_text(f"#!{sys.executable}\n{runner}")
    (folder / "uvx").chmod(0o700)
    COMPILED.mkdir(mode=0o700, exist_ok=True)
    (folder / ".cache/mcpo-tools").mkdir(parents=True)
    (folder / ".cache/mcpo-tools/compiled").symlink_to(COMPILED)
    path = f"{folder}:{Path(BINARY).parent}:/usr/bin:/bin"
    env = {"HOME": str(folder), "PATH": path, "BROWSER": "true", "NO_COLOR": "1", "TERM": "dumb"}
    screen, terminal = pty.openpty()
    shell = subprocess.Popen(
        ["bash", "-ec", script], cwd=folder, env=env, stdin=terminal, stdout=terminal, stderr=terminal
    )
    os.close(terminal)
    printed = b""
    with contextlib.suppress(OSError):
        while chunk := os.read(screen, 4096):
            printed += chunk
            if printed.endswith(b"[y/N] "):
                os.write(screen, b"y\n")
    os.close(screen)
    return shell.wait(), printed.decode()


class Manual(unittest.TestCase):
    def check(self, page):
        lines = ["trap 'kill $(jobs -p) 2>/dev/null || true; mcpo-tools down' EXIT", *BEFORE.get(page.name, RUNNING)]
        lines += [f"echo {MARK}; {command}" for command, _ in steps(page)]
        script = re.sub(r"up --detach$", "up --detach --port 8000", "\n".join(lines), flags=re.MULTILINE)
        script = script.replace("8000", str(free_port())).replace("8100", str(free_port()))
        with tempfile.TemporaryDirectory() as folder:
            status, printed = at_terminal(script, Path(folder))
        self.assertEqual(status, 0, printed)
        for (_, shown), output in zip(steps(page), printed.split(MARK)[1:], strict=True):
            self.assertRegex(output, "(?s)" + r"\s+".join(pattern(line.strip()) for line in shown))

    def test_each_page(self):
        pages = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if steps(page)]
        self.assertLessEqual(set(BEFORE), {page.name for page in pages})
        for page in pages:
            with self.subTest(page.name):
                self.check(page)

    def test_a_first_call_takes_five_commands(self):
        before, _ = (ROOT / "docs/getting-started.md").read_text().split("$ mcpo-tools call")
        self.assertLessEqual(len(re.findall(r"^(\$|pip|python3|uv) |pipx |&&", before, re.MULTILINE)) + 1, 5)
