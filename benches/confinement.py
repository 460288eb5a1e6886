"""Times what the default confinement adds to a server's start, and to a `git status` that the server runs. Linux only.

Usage: confinement.py BINARY
"""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import ROOT, environment
from measure import medians, row

BINARY = Path(sys.argv[1]).resolve()
FOLDERS, FILES_EACH = 100, 50
TIME_SERVER = {"command": "uvx", "args": ["mcp-server-time==2026.10.10"]}
MEMORY_SERVER = {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-memory@2026.8.31"]}
PROBER = {"command": sys.executable, "args": ["-S", str(ROOT / "tests/fixtures/scripted.py"), '{"also": ["try"]}']}
# Gives the seconds that it takes, from inside the server.
STATUS = "[t := __import__('time').perf_counter, a := t(), subprocess.check_output(['git', 'status']), t() - a][-1]"


def make_repository(project: Path) -> None:
    for number in range(FOLDERS * FILES_EACH):
        path = project / f"folder-{number % FOLDERS}" / f"file-{number}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(number))
    git = ["git", "-C", str(project), "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    for words in ["init -q", "add .", "commit -q -m first"]:
        subprocess.run([*git, *words.split()], check=True)


def measure(home: Path, project: Path) -> None:
    entries = {"script": PROBER, "time": TIME_SERVER, "memory": MEMORY_SERVER}
    default = {"confine": {"project": True, "network": True}}
    servers: dict[str, dict[str, object]] = {name: {**entry, "per": "folder"} for name, entry in entries.items()}
    servers |= {f"confined-{name}": entry | default for name, entry in servers.items()}
    (home / "config.json").write_text(json.dumps({"mcpServers": servers}))
    env = environment(MCPO_TOOLS_HOME=home, MCPO_EDIT_WAIT_SECONDS=600)

    def run(*words: str) -> bytes:
        return subprocess.check_output([BINARY, *words], env=env, cwd=project)

    def status(server: str) -> float:
        return float(json.loads(run("call", server, "try", f"code={STATUS}"))["gave"])

    try:
        status("script")
        for name, label in [
            ("script", "a Python script"),
            ("time", "`uvx mcp-server-time`"),
            ("memory", "the memory server"),
        ]:
            confined, free = medians(15, partial(run, "restart", f"confined-{name}"), partial(run, "restart", name))
            added = f"{(confined - free) * 1000:+.0f} ms ({confined * 1000:.0f} ms against {free * 1000:.0f} ms)"
            row(f"what the default confinement adds to a start of {label}", added, "≤ 20 ms")
        pairs = [(status("confined-script"), status("script")) for _ in range(101)]
        confined, free = (sorted(times)[len(times) // 2] for times in zip(*pairs, strict=True))
        ratio = f"{confined / free:.2f} × ({confined * 1000:.1f} ms against {free * 1000:.1f} ms)"
        row(f"`git status` of {FOLDERS * FILES_EACH:,} files in {FOLDERS} folders, confined", ratio, "≤ 1.1 ×")
    finally:
        run("down")


def main() -> None:
    print("| work | measured | target |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as project:
        make_repository(Path(project))
        measure(Path(home), Path(project))


main()
