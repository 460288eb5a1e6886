"""What a call, a search and a start cost, beside mcpo, mcp-proxy and the server itself. Linux only; needs curl and wrk.

Usage: overhead.py BINARY BRIDGES_FOLDER CORPUS_FOLDER, where scripts/bench has installed mcp-proxy in the first folder.
"""

import contextlib
import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import Serve, canned_gateway, environment, free_port, listening, mebibytes, real_mcpo
from instant_gateway import COMMAND, ECHO, INSTANT, KEY, Up, up
from measure import Direct, McpOverHttp, Work, compare, medians, parameters, peak_mebibytes, row, run

BINARY, BRIDGES, CORPUS = (Path(word).resolve() for word in sys.argv[1:4])
LARGE_BYTES = 50 * 10**6


def one_call(ours: Up, mcpo: str) -> None:
    proxy, http = free_port(), free_port()
    line = json.dumps({"id": 1, "method": "tools/call", "params": {"name": ECHO[1], "arguments": ECHO[2]}}) + "\n"
    with (
        subprocess.Popen(COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as server,
        listening([BRIDGES / "bin/mcp-proxy", "--port", proxy, "--log-level", "ERROR", "--", *COMMAND], proxy),
        listening([BINARY, "serve", "--http", f"127.0.0.1:{http}"], http, ours.env | {"MCPO_SERVE_TOKEN": KEY}),
        contextlib.closing(Serve(BINARY, ours.env, "--up")) as serve,
    ):

        def alone() -> None:
            assert server.stdin and server.stdout
            server.stdin.write(line.encode())
            assert b"hello" in server.stdout.read(4096)

        over_http = McpOverHttp(f"http://127.0.0.1:{http}", "/mcp", KEY)
        works: dict[str, Work] = {
            "the server directly": alone,
            "our HTTP route": partial(Direct(ours.url, KEY).call, ECHO),
            "our `/@mcp/NAME`": McpOverHttp(ours.url, "/@mcp/s0", KEY).echo,
            "`serve --up`": partial(serve.call, "mcpo_call_tool", **parameters(ECHO)),
            "`serve --http`": partial(over_http.call_tool, "mcpo_call_tool", parameters(ECHO)),
            "mcpo": partial(Direct(mcpo, KEY).call, ECHO),
            "mcp-proxy": McpOverHttp(f"http://127.0.0.1:{proxy}", "/mcp").echo,
        }
        times = dict(zip(works, medians(2000, *works.values()), strict=True))
        print("| one call through | time | against mcpo |\n|---|---|---|")
        for name, time in times.items():
            row(name, f"{time * 1000:.2f} ms", f"{time / times['mcpo']:.2f} ×")
        print("\n| work | measured | target |\n|---|---|---|")
        for ours_by, theirs, target in [
            ("`serve --up`", "mcpo", "≤ 0.6 ×"),
            ("our `/@mcp/NAME`", "mcp-proxy", "≤ 0.3 ×"),
        ]:
            row(f"a call through {ours_by}, against {theirs}", f"{times[ours_by] / times[theirs]:.2f} ×", target)


def rate(url: str, script: Path) -> float:
    command = ["wrk", "-t1", "-c64", "-d3s", "-s", str(script), f"{url}/{ECHO[0]}/{ECHO[1]}"]
    report = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert "Non-2xx" not in report, report
    return float(re.findall(r"Requests/sec:\s*(\S+)", report)[0])


def throughput(home: Path, ours: Up, mcpo: str) -> None:
    script = home / "post.lua"
    headers = f'{{["Authorization"] = "Bearer {KEY}", ["Content-Type"] = "application/json"}}'
    script.write_text(f"wrk.method = 'POST'\nwrk.body = '{json.dumps(ECHO[2])}'\nwrk.headers = {headers}\n")
    rounds = [(rate(ours.url, script), rate(mcpo, script)) for _ in range(3)]
    fast, slow = (statistics.median(rates) for rates in zip(*rounds, strict=True))
    row("calls a second, 64 at once, against mcpo", f"{fast / slow:.1f} × ({fast:.0f} against {slow:.0f})", "≥ 12 ×")


def one_shot(home: Path, mcpo: str) -> None:
    env = environment(MCPO_TOOLS_HOME=home, MCPO_BASE_URL=mcpo, MCPO_API_KEY=KEY, MCPO_CONFIG_PATH=home / "plain.json")
    ours = [str(BINARY), "invoke", "mcpo_call_tool", json.dumps(parameters(ECHO))]
    curl = [shutil.which("curl") or "curl", "-sf", "--oauth2-bearer", KEY, "--json", json.dumps(ECHO[2])]
    compare(
        "a checked one-shot call, against curl", "≤ 0.9 ×", 300, run(ours, env), run([*curl, f"{mcpo}/s0/echo"], env)
    )

    def first() -> None:
        run(ours, env | {"MCPO_TOOLS_HOME": tempfile.mkdtemp(dir=home)})()

    compare("the very first run, against a later one", "≤ 3 ×", 10, first, run(ours, env))


def warm_search(home: Path, ours: Up) -> None:
    """Of ten copies of the corpus."""
    specs = {f"{path.name.split('.')[0]}{copy}": path for path in CORPUS.glob("*.openapi.json") for copy in range(10)}
    config = home / "many.json"
    config.write_text(json.dumps({"mcpServers": {name: {} for name in specs}}))
    with canned_gateway({f"/{name}/openapi.json": path.read_bytes() for name, path in specs.items()}) as url:
        env = environment(MCPO_TOOLS_HOME=home, MCPO_BASE_URL=url, MCPO_CONFIG_PATH=config)
        with contextlib.closing(Serve(BINARY, env)) as many, contextlib.closing(Serve(BINARY, ours.env)) as serve:
            search = partial(many.call, "mcpo_search_tools", query="download a web page")
            call = partial(serve.call, "mcpo_call_tool", **parameters(ECHO))
            compare("a warm search of 2,100 tools, against a call through `serve`", "≤ 4 ×", 500, search, call)


def large_result(ours: Up) -> None:
    call = parameters(("s0", "fill", {"bytes": LARGE_BYTES}))
    command = peak_mebibytes([str(BINARY), "invoke", "mcpo_call_tool", json.dumps(call)], ours.env)
    for name, peak in [("the command", command), ("the gateway", mebibytes(ours.pid, "VmHWM"))]:
        row(
            f"a 50 MB result: peak memory of {name}, against its size", f"{peak * 2**20 / LARGE_BYTES:.1f} ×", "≤ 2.2 ×"
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as fresh:
        home = Path(folder)
        with real_mcpo(home / "plain.json", {"s0": INSTANT}, "--api-key", KEY) as mcpo, up(BINARY, home, 1) as ours:
            one_call(ours, mcpo)
            throughput(home, ours, mcpo)
            one_shot(home, mcpo)
            warm_search(home, ours)
        with up(BINARY, Path(fresh), 30) as ours:
            row("our memory (PSS) with 30 servers, on the very first run", f"{ours.memory():.0f} MiB", "≤ 40 MiB")
            large_result(ours)


main()
