"""Runs each `console` block of the manual at a terminal, and holds what it shows against what is printed."""

import contextlib
import os
import pty
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from gateway import BINARY, COMPILED
from harness import ROOT, free_port

TIME = '{"mcpServers": {"time": {"command": "uvx", "args": ["mcp-server-time"]}}}'
RUNNING = ["mcpo-tools up --detach", "mcpo-tools add time --grant unsandboxed-exec -- uvx mcp-server-time"]
CLAUDE = f"echo '{TIME}' >.claude.json"
# What a page takes for done, where that is not both of those.
BEFORE = {
    "README.md": [],
    "coding-agent.md": [CLAUDE],
    "confine.md": [],
    "clients.md": [CLAUDE],
    "getting-started.md": [],
    "mcpo.md": [f"echo '{TIME}' >config.json"],
    "replicas.md": [f"echo '{TIME}' >config.json"],
    "rest.md": [],
}
STOP = (
    "kill $(jobs -p) 2>/dev/null || true; for home in one two; do mcpo-tools down --home $home; done; mcpo-tools down"
)
MARK = "@@@"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def steps(page):
    """Each command, with the lines that are shown after it."""
    blocks = "".join(re.findall(r"^```console\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL))
    return [(step.splitlines()[0], step.splitlines()[1:]) for step in re.split(r"^\$ ", blocks, flags=re.MULTILINE)[1:]]


def pattern(line):
    """An ellipsis stands for anything, and no clock or port has to be the same."""
    varying = r"\d{4}\\-[\dT:+\\-]+|8[08]\d\d|[A-Z][a-z]+day|\\~"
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


def follow(case, page, *before, ports=None):
    """`ports` has the port that stands for each of the page's, where that is not just a free one."""
    lines = [f"trap '{STOP}' EXIT", *before, *BEFORE.get(page.name, RUNNING)]
    lines += [f"echo {MARK}; {command}" for command, _ in steps(page)]
    script = re.sub(r"up --detach$", "up --detach --port 8000", "\n".join(lines), flags=re.MULTILINE)
    ports = {port: free_port() for port in ["8000", "8001", "8002", "8100"]} | (ports or {})
    script = re.sub(rf"\b({'|'.join(ports)})\b", lambda port: str(ports[port[0]]), script)
    with tempfile.TemporaryDirectory() as folder:
        status, printed = at_terminal(script, Path(folder))
    case.assertEqual(status, 0, printed)
    for (_, shown), output in zip(steps(page), printed.split(MARK)[1:], strict=True):
        case.assertRegex(output, "(?s)" + r"\s+".join(pattern(line.strip()) for line in shown))
