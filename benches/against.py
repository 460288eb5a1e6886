"""Compares two builds side by side. They take turns at each work, so that both meet the same machine. Linux only.

Usage: against.py NEW_BINARY OLD_BINARY CORPUS_FOLDER. It needs wrk and GNU time. A ratio above 1 is worse.
"""

import contextlib
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import Serve, canned_gateway, environment, free_port, listening, mebibytes, real_mcpo
from instant_gateway import ECHO, INSTANT, KEY, Up, up
from measure import Direct, McpOverHttp, Work, compare, parameters, peak_mebibytes, row, run

NEW, OLD, CORPUS = (Path(word).resolve() for word in sys.argv[1:4])
LARGE = parameters(("s0", "fill", {"bytes": 50 * 10**6}))


def works(binary: Path, mcpo: str, specs: str, root: Path, stack: contextlib.ExitStack) -> dict[str, tuple[int, Work]]:
    """Each work, and how often to time it. `mcpo` and `specs` are the URLs of a real and of a canned gateway."""
    home = Path(tempfile.mkdtemp(dir=root))
    ours = stack.enter_context(up(binary, home, 2))
    port = free_port()
    command = [binary, "serve", "--http", port]
    stack.enter_context(listening(command, port, ours.env | {"MCPO_SERVE_TOKEN": KEY}))
    over_http = McpOverHttp(f"http://127.0.0.1:{port}", "/mcp", KEY)
    add_key = [str(binary), "key", "add", "ann", "--deny-tools", "s1/*"]
    named_key = subprocess.run(add_key, env=ours.env, check=True, capture_output=True, text=True).stdout.strip()
    plain = environment(
        MCPO_TOOLS_HOME=home, MCPO_BASE_URL=mcpo, MCPO_API_KEY=KEY, MCPO_CONFIG_PATH=root / "plain.json"
    )
    canned = environment(MCPO_TOOLS_HOME=home, MCPO_BASE_URL=specs, MCPO_CONFIG_PATH=root / "many.json")
    serve, on_mcpo, many = (
        stack.enter_context(contextlib.closing(Serve(binary, env))) for env in (ours.env, plain, canned)
    )
    invoke = [str(binary), "invoke", "mcpo_call_tool", json.dumps(parameters(ECHO))]

    def first_run() -> None:
        run(invoke, plain | {"MCPO_TOOLS_HOME": tempfile.mkdtemp(dir=root)})()

    return {
        "a call over HTTP": (3000, partial(Direct(ours.url, KEY).call, ECHO)),
        "a call with a named key that has a policy": (3000, partial(Direct(ours.url, named_key).call, ECHO)),
        "a call through `/@mcp/NAME`": (3000, McpOverHttp(ours.url, "/@mcp/s0", KEY).echo),
        "a call through `serve`": (3000, partial(serve.call, "mcpo_call_tool", **parameters(ECHO))),
        "a call through `serve --http`": (2000, partial(over_http.call_tool, "mcpo_call_tool", parameters(ECHO))),
        "a call through `serve` to the real mcpo": (1000, partial(on_mcpo.call, "mcpo_call_tool", **parameters(ECHO))),
        "a checked one-shot call": (300, run(invoke, plain)),
        "the very first run": (50, first_run),
        "an empty script": (1000, partial(serve.call, "mcpo_run_script", script="")),
        "a warm search of 2,100 tools": (500, partial(many.call, "mcpo_search_tools", query="download a web page")),
        "a listing of 98 tools": (200, partial(many.call, "mcpo_list_tools", server_name="atlassian0")),
        "a 50 MB result through `serve`": (5, partial(serve.call, "mcpo_call_tool", **LARGE)),
    }


def seconds_per_call(ours: Up, script: Path) -> float:
    command = ["wrk", "-t1", "-c64", "-d2s", "-s", str(script), f"{ours.url}/{ECHO[0]}/{ECHO[1]}"]
    report = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert "Non-2xx" not in report, report
    return 1 / float(re.findall(r"Requests/sec:\s*(\S+)", report)[0])


def figures(binary: Path, root: Path) -> dict[str, float]:
    """What needs a gateway of its own."""
    script = root / "post.lua"
    headers = f'{{["Authorization"] = "Bearer {KEY}", ["Content-Type"] = "application/json"}}'
    script.write_text(f"wrk.method = 'POST'\nwrk.body = '{json.dumps(ECHO[2])}'\nwrk.headers = {headers}\n")
    start = time.perf_counter()
    with up(binary, Path(tempfile.mkdtemp(dir=root)), 30) as ours:
        found = {"seconds until 30 servers are ready": time.perf_counter() - start}
        found["MiB with 30 servers"] = ours.memory()
        invoke = [str(binary), "invoke", "mcpo_call_tool", json.dumps(LARGE)]
        found["peak MiB of the command for a 50 MB result"] = peak_mebibytes(invoke, ours.env)
        found["peak MiB of the gateway for a 50 MB result"] = mebibytes(ours.pid, "VmHWM")
        found["ms for each call, 64 at once"] = seconds_per_call(ours, script) * 1000
    return found


def compare_figures(rounds: int, measure: Callable[[Path], dict[str, float]]) -> None:
    pairs = [(measure(NEW), measure(OLD)) for _ in range(rounds)]
    for name in pairs[0][0]:
        new, old = (statistics.median(found[name] for found in side) for side in zip(*pairs, strict=True))
        row(name, f"{new / old:.2f} × ({new:.2f} against {old:.2f})")


def main() -> None:
    print("| work | new against old | |\n|---|---|---|")
    specs = {f"{path.name.split('.')[0]}{copy}": path for path in CORPUS.glob("*.openapi.json") for copy in range(10)}
    routes = {f"/{name}/openapi.json": path.read_bytes() for name, path in specs.items()}
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "many.json").write_text(json.dumps({"mcpServers": {name: {} for name in specs}}))
        with contextlib.ExitStack() as stack:
            mcpo = stack.enter_context(real_mcpo(root / "plain.json", {"s0": INSTANT}, "--api-key", KEY))
            canned = stack.enter_context(canned_gateway(routes))
            new, old = (works(binary, mcpo, canned, root, stack) for binary in (NEW, OLD))
            for name, (rounds, work) in new.items():
                compare(name, "", rounds, work, old[name][1])
        compare_figures(3, lambda binary: figures(binary, root))


main()
