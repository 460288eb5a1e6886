"""Runs each pair in turn against the real mcpo, and prints ratios. Linux only.

Usage: speed.py BINARY CORPUS_FOLDER
"""

import asyncio
import contextlib
import json
import sys
import tempfile
from pathlib import Path

import httpx
from harness import Json, Serve, canned_gateway, environment, free_port, listening, mebibytes, real_mcpo, tools_of
from measure import Direct, children, compare, medians, parameters, peak_mebibytes, row, run

BINARY, CORPUS = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()
TIME_SERVER = {"command": sys.executable, "args": ["-m", "mcp_server_time", "--local-timezone", "UTC"]}
SMALL = ("time", "get_current_time", {"timezone": "UTC"})
LARGE = ("atlassian", "jira_get_issue", {"issue_key": "A-1"})


def warm(url: str, serve: Serve, names: list[str]) -> None:
    direct = Direct(url)
    for label, call in [("2 tools", SMALL), ("98 tools", LARGE)]:
        ours = lambda call=call: serve.call("mcpo_call_tool", **parameters(call))  # noqa: E731
        theirs = lambda call=call: direct.call(call)  # noqa: E731
        compare(f"call through `serve`, {label}, against a kept-alive POST", "≤ 1.25 ×", 1000, ours, theirs)
    with httpx.Client() as client:
        compare(
            "`mcpo_list_tools`, 98 tools, against Python with httpx",
            "≤ 0.5 ×",
            200,
            lambda: serve.call("mcpo_list_tools", server_name=LARGE[0], max_total_chars=120_000),
            lambda: json.dumps(tools_of(client.get(f"{url}/{LARGE[0]}/openapi.json").json())),
        )
    direct = Direct(url)
    compare(
        f"search of {len(names)} servers, against fetching their specs in turn",
        "≤ 1.0 ×",
        200,
        lambda: serve.call("mcpo_search_tools", query="create a pull request for a branch"),
        lambda: [direct.send("GET", f"/{name}/openapi.json") for name in names],
    )


def concurrent(url: str, serve: Serve) -> None:
    body = json.dumps(SMALL[2])
    head = f"POST /{SMALL[0]}/{SMALL[1]} HTTP/1.1\r\nhost: mcpo\r\ncontent-type: application/json\r\n"
    request = f"{head}content-length: {len(body)}\r\n\r\n{body}".encode()

    async def post(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.write(request)
        assert (await reader.readuntil(b"}")).startswith(b"HTTP/1.1 200")

    async def post_all() -> None:
        await asyncio.gather(*(post(*connection) for connection in connections))

    with asyncio.Runner() as runner:
        port = url.rsplit(":", 1)[1]
        connections = [runner.run(asyncio.open_connection("127.0.0.1", port)) for _ in range(200)]
        ours, theirs = medians(
            10, lambda: serve.at_once(200, "mcpo_call_tool", **parameters(SMALL)), lambda: runner.run(post_all())
        )
    rates = f"{theirs / ours:.2f} × ({200 / ours:.0f} against {200 / theirs:.0f} calls/s)"
    row("200 calls at once through `serve`, throughput against direct", rates, "≥ 0.9 ×")
    row("the same, peak memory", f"{mebibytes(serve.process.pid, 'VmHWM'):.0f} MiB", "≤ 100 MiB")


def endurance(serve: Serve) -> None:
    def after(calls: int) -> str:
        for _ in range(calls // 20):
            serve.at_once(20, "mcpo_call_tool", **parameters(LARGE))
        return f"{mebibytes(serve.process.pid, 'VmRSS'):.1f} MiB and {serve.descriptors()} descriptors"

    row("`serve` after 2,000 calls, and after 20,000 more", f"{after(2000)}; {after(20_000)}", "flat")


def managed(home: Path) -> None:
    """The inner mcpo's key is secret, so a plain mcpo with the same flags stands for it."""
    env = environment(MCPO_TOOLS_HOME=home, MCPO_PYTHON=sys.executable, MCPO_API_KEY="bench-key")
    env |= {"MCPO_PRIVILEGES": "UNSANDBOXED_EXEC"}
    port, added = free_port(), iter(range(100))
    with (
        real_mcpo(home / "alone.json", {"time": TIME_SERVER}, "--api-key", "bench-key") as url,
        listening([BINARY, "up", "--engine", "mcpo", "--port", port], port, env) as up,
    ):

        def add(name: str, entry: Json) -> None:
            run([str(BINARY), "add", name, "--", entry["command"], *entry["args"]], env)()

        add("time", TIME_SERVER)
        ours, theirs = Direct(f"http://127.0.0.1:{port}", "bench-key"), Direct(url, "bench-key")
        label = "call through `up --engine mcpo`, against mcpo alone"
        compare(label, "≤ 1.15 ×", 1000, lambda: ours.call(SMALL), lambda: theirs.call(SMALL))
        (start,) = medians(5, lambda: add(f"s{next(added)}", replay("time")))
        row("the same: from `add` to ready, for a server that starts at once", f"{start:.2f} s")
        keepers = children(up.pid)
        each = sum(mebibytes(pid, "Pss") for keeper in keepers for pid in [keeper, *children(keeper)]) / len(keepers)
        row("the same: memory (PSS) of mcpo and its keeper, per server", f"{each:.0f} MiB")
        row("the same: memory (PSS) of `up` itself", f"{mebibytes(up.pid, 'Pss'):.0f} MiB")


def scaling(home: Path) -> None:
    spec = json.loads((CORPUS / f"{LARGE[0]}.openapi.json").read_text())

    def measure(servers: int, copies: int, rows: int, tool: str, arguments: Json) -> tuple[float, float]:
        paths = {f"{path}{copy}": item for copy in range(copies) for path, item in spec["paths"].items()}
        document = json.dumps(spec | {"paths": paths}).encode()
        replies = {f"/s{index}/openapi.json": document for index in range(servers)}
        replies["/s0/t"] = json.dumps([{"id": index, "text": "x" * 80} for index in range(rows)]).encode()
        config = home / "scaled.json"
        config.write_text(json.dumps({"mcpServers": {f"s{index}": {} for index in range(servers)}}))
        with canned_gateway(replies) as url:
            env = environment(MCPO_TOOLS_HOME=home, MCPO_BASE_URL=url, MCPO_CONFIG_PATH=config)
            command = [str(BINARY), "invoke", tool, json.dumps(arguments)]
            return medians(9, run(command, env))[0], peak_mebibytes(command, env)

    everything = {"server_name": "s0", "max_total_chars": 10**8}
    for label, usual, tenfold, tool, arguments in [
        ("servers (120, in a search)", (12, 1, 0), (120, 1, 0), "mcpo_search_tools", {"query": "create an issue"}),
        ("tools (980, listed)", (1, 1, 0), (1, 10, 0), "mcpo_list_tools", everything),
        ("body (20 MB)", (1, 1, 20_000), (1, 1, 200_000), "mcpo_call_tool", parameters(("s0", "t", {}))),
    ]:
        (time_1, memory_1), (time_10, memory_10) = (measure(*size, tool, arguments) for size in (usual, tenfold))
        row(f"ten times the {label}", f"{time_10 / time_1:.1f} × time, {memory_10 / memory_1:.1f} × memory", "≤ 12 ×")


def replay(name: str) -> Json:
    script = Path(__file__).resolve().with_name("replay_server.py")
    return {"command": sys.executable, "args": [str(script), str(CORPUS / f"{name}.openapi.json")]}


def main() -> None:
    names = sorted(path.name.removesuffix(".openapi.json") for path in CORPUS.glob("*.openapi.json"))
    servers = {name: replay(name) for name in names} | {"time": TIME_SERVER}
    print("| work | measured | target |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        home = Path(folder)
        with real_mcpo(home / "plain.json", servers) as url:
            env = environment(MCPO_TOOLS_HOME=home, MCPO_BASE_URL=url, MCPO_CONFIG_PATH=home / "plain.json")
            with contextlib.closing(Serve(BINARY, env)) as serve:
                warm(url, serve, names)
                concurrent(url, serve)
            with contextlib.closing(Serve(BINARY, env)) as serve:
                endurance(serve)
        managed(home)
        scaling(home)


main()
