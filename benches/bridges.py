"""Runs /@mcp/NAME beside mcp-proxy and supergateway, on a server that answers at once. Linux only.

Usage: bridges.py BINARY FOLDER, where scripts/bench has installed those two in the folder.
"""

import contextlib
import json
import shlex
import sys
import tempfile
from pathlib import Path

from harness import ROOT, Serve, environment, free_port, listening, mebibytes
from measure import McpOverHttp, compare, row

BINARY, FOLDER, KEY = Path(sys.argv[1]).resolve(), Path(sys.argv[2]), "bench-key"
COMMAND = [sys.executable, "-S", str(ROOT / "benches/instant_server.py")]


def rivals(port: int) -> list[tuple[str, str, list[object]]]:
    node = ["node", "--import", (ROOT / "tests/interop/loopback.mjs").as_uri()]
    flags = ["--outputTransport", "streamableHttp", "--stateful", "--logLevel", "none", "--stdio", shlex.join(COMMAND)]
    return [
        ("mcp-proxy", "≤ 0.3 ×", [FOLDER / "bin/mcp-proxy", "--port", port, "--log-level", "ERROR", "--", *COMMAND]),
        ("supergateway", "", [*node, FOLDER / "node_modules/.bin/supergateway", "--port", port, *flags]),
    ]


def main() -> None:
    print("| work | measured | target |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as home:
        servers = {"s": {"command": COMMAND[0], "args": COMMAND[1:]}}
        Path(home, "config.json").write_text(json.dumps({"mcpServers": servers}))
        port, other, env = free_port(), free_port(), environment(MCPO_TOOLS_HOME=home, MCPO_API_KEY=KEY)
        with listening([BINARY, "up", "--port", port], port, env):
            ours = McpOverHttp(f"http://127.0.0.1:{port}", "/@mcp/s", KEY)
            for name, target, command in rivals(other):
                with listening(command, other):
                    theirs = McpOverHttp(f"http://127.0.0.1:{other}", "/mcp")
                    compare(f"a call through `/@mcp/NAME`, against {name}", target, 1000, ours.echo, theirs.echo)
            with contextlib.closing(Serve(BINARY, env, "--server", "s")) as bridge:
                for _ in range(1000):
                    bridge.call("echo", text="hello")
                own = mebibytes(bridge.process.pid, "Private_Dirty")
                row("the private memory of `serve --server`, after 1,000 calls", f"{own:.1f} MiB", "≤ 10 MiB")


main()
