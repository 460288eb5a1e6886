"""Runs the built-in gateway beside the real mcpo, on a server that answers at once. Linux only; needs wrk.

Usage: gateway.py BINARY
"""

import contextlib
import json
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import Serve, environment, free_port, listening, mebibytes, real_mcpo
from measure import Direct, children, compare, medians, parameters, row, run

BINARY, KEY = Path(sys.argv[1]).resolve(), "bench-key"
COMMAND = [sys.executable, "-S", str(Path(__file__).resolve().with_name("instant_server.py"))]
INSTANT = {"command": COMMAND[0], "args": COMMAND[1:]}
ECHO = ("s0", "echo", {"text": "hello"})


@dataclass
class Up:
    url: str
    pid: int
    env: dict[str, str]
    seconds_to_ready: float

    def memory(self) -> float:
        """Of the gateway and its keepers, without the servers."""
        return sum(mebibytes(pid, "Pss") for pid in [self.pid, *children(self.pid)])


def settings(home: Path, servers: int) -> dict[str, str]:
    (home / "config.json").write_text(json.dumps({"mcpServers": {f"s{index}": INSTANT for index in range(servers)}}))
    return environment(MCPO_TOOLS_HOME=home, MCPO_API_KEY=KEY, MCPO_PRIVILEGES="UNSANDBOXED_EXEC")


@contextlib.contextmanager
def up(home: Path, servers: int) -> Iterator[Up]:
    env, port, start = settings(home, servers), free_port(), time.perf_counter()
    with listening([BINARY, "up", "--port", port], port, env) as process:
        direct = Direct(url := f"http://127.0.0.1:{port}", KEY)
        for index in range(servers):
            direct.send("GET", f"/s{index}/openapi.json")
        yield Up(url, process.pid, env, time.perf_counter() - start)


def rate(url: str, script: Path) -> float:
    command = ["wrk", "-t1", "-c64", "-d3s", "-s", str(script), f"{url}/{ECHO[0]}/{ECHO[1]}"]
    report = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert "Non-2xx" not in report, report
    return float(re.findall(r"Requests/sec:\s*(\S+)", report)[0])


def calls(home: Path, ours: Up, mcpo: str) -> None:
    a, b = Direct(ours.url, KEY), Direct(mcpo, KEY)
    compare("time of a call, kept alive, against mcpo", "≤ 0.6 ×", 2000, lambda: a.call(ECHO), lambda: b.call(ECHO))
    script = home / "post.lua"
    headers = f'{{["Authorization"] = "Bearer {KEY}", ["Content-Type"] = "application/json"}}'
    script.write_text(f"wrk.method = 'POST'\nwrk.body = '{json.dumps(ECHO[2])}'\nwrk.headers = {headers}\n")
    rounds = [(rate(ours.url, script), rate(mcpo, script)) for _ in range(3)]
    fast, slow = (statistics.median(rates) for rates in zip(*rounds, strict=True))
    row("calls a second, 64 at once, against mcpo", f"{fast / slow:.1f} × ({fast:.0f} against {slow:.0f})", "≥ 5 ×")


def named_keys(home: Path, ours: Up) -> None:
    def add(name: str) -> Direct:
        command = [str(BINARY), "key", "add", name, "--deny-tools", "s1/*"]
        return Direct(
            ours.url, subprocess.run(command, env=ours.env, check=True, capture_output=True).stdout.decode().strip()
        )

    person, owner = add("first"), Direct(ours.url, KEY)
    works = [partial(direct.call, ECHO) for direct in (person, owner)]
    compare("a call with a named key that has a policy, against the owner's", "≤ 1.1 ×", 2000, *works)
    stored = json.loads((home / "keys.json").read_text())
    stored["keys"] += [stored["keys"][0] | {"name": f"p{n}", "hash": os.urandom(32).hex()} for n in range(999)]
    (home / "keys.json").write_text(json.dumps(stored))
    compare("the same among 1,000 keys", "≤ 1.1 ×", 2000, *works)


def adding(ours: Up) -> None:
    names = iter(range(1000))
    hello = b'{"id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18"}}\n'

    def alone() -> None:
        subprocess.run(COMMAND, input=hello, check=True, stdout=subprocess.DEVNULL)

    added, own = medians(20, lambda: run([str(BINARY), "add", f"n{next(names)}", "--", *COMMAND], ours.env)(), alone)
    row("from `add` to ready, beyond the server's own start", f"{(added - own) * 1000:.0f} ms", "≤ 50 ms")

    def add(*flags: str) -> None:
        run([str(BINARY), "add", f"n{next(names)}", *flags, "--", *COMMAND], ours.env)()

    confined, free = medians(20, lambda: add("--confine"), add)
    row("what `--confine` adds to that", f"{(confined - free) * 1000:.0f} ms", "≤ 20 ms")


def host_list(home: Path, ours: Up) -> None:
    with socket.create_server(("127.0.0.1", 0), backlog=4096) as listener:
        port = listener.getsockname()[1]
        listed = INSTANT | {"confine": {"network": [f"127.0.0.1:{port}"]}}
        (home / "config.json").write_text(json.dumps({"mcpServers": {"s0": INSTANT, "listed": listed}}))
        direct = Direct(ours.url, KEY)
        works = [partial(direct.call, (server, "connect", {"port": port})) for server in ("listed", "s0")]
        confined, free = medians(1000, *works)
    row("what a list of hosts adds to a connection", f"{(confined - free) * 1000:.2f} ms", "≤ 1 ms")


def through_serve(home: Path, mcpo: str) -> None:
    with contextlib.closing(Serve(BINARY, settings(home, 1), "--up")) as serve:
        direct, label = Direct(mcpo, KEY), "a call through `serve --up`, against a kept-alive POST to mcpo"
        arguments = parameters(ECHO)
        compare(label, "≤ 1.0 ×", 2000, lambda: serve.call("mcpo_call_tool", **arguments), lambda: direct.call(ECHO))
    run([str(BINARY), "down"], settings(home, 1))()


def large_result(ours: Up) -> None:
    def fill(megabytes: int) -> None:
        call = parameters(("s1", "fill", {"bytes": megabytes * 10**6}))
        run([str(BINARY), "invoke", "mcpo_call_tool", json.dumps(call)], ours.env)()

    small, large = medians(5, lambda: fill(5), lambda: fill(50))
    row("a 50 MB result through `mcpo_call_tool`", f"{large:.2f} s, {large / small:.1f} × the time of 5 MB", "≤ 2 s")
    direct, waits = Direct(ours.url, KEY), []
    with ThreadPoolExecutor() as pool:
        filling = pool.submit(fill, 50)
        while not filling.done():
            start = time.perf_counter()
            direct.call(ECHO)
            waits.append(time.perf_counter() - start)
        filling.result()
    row("other calls meanwhile", f"median {statistics.median(waits) * 1000:.1f} ms, worst {max(waits) * 1000:.0f} ms")


def per_project(home: Path, ours: Up) -> None:
    (home / "config.json").write_text(json.dumps({"mcpServers": {"s0": INSTANT, "own": INSTANT | {"per": "project"}}}))
    direct, label = Direct(ours.url, KEY), "a call to a per-project server, against a shared one"
    direct.headers["Mcpo-Project"] = str(home)
    compare(label, "≤ 1.1 ×", 2000, lambda: direct.call(("own", *ECHO[1:])), lambda: direct.call(ECHO))


def many_servers(home: Path) -> None:
    figures = []
    for servers in (30, 300):
        with up(home, servers) as ours:
            direct = Direct(ours.url, KEY)
            (call,) = medians(1000, lambda direct=direct: direct.call(ECHO))  # type: ignore[misc]
            figures.append((ours.memory(), ours.seconds_to_ready, call))
    row("our memory (PSS) with 30 servers, all our processes", f"{figures[0][0]:.0f} MiB", "≤ 80 MiB")
    memory, start, call = (many / few for few, many in zip(*figures, strict=True))
    measured = f"{memory:.1f} × memory, {start:.1f} × time to ready, {call:.1f} × time of a call"
    row("300 servers, against 30", measured, "≤ 10 ×")


def lazy_start(home: Path) -> None:
    with up(home, 30) as ours:
        env, times = ours.env, []
    for _ in range(5):
        start = time.perf_counter()
        with contextlib.closing(Serve(BINARY, env, "--up", "--lazy")) as serve:
            found = json.loads(serve.call("mcpo_search_tools", query="echo"))
            times.append(time.perf_counter() - start)
            states = {server["state"] for server in json.loads(serve.call("mcpo_list_servers"))["servers"]}
            assert (found["unavailable"], states) == ([], {"idle"})
        run([str(BINARY), "down"], env)()
    label = "from starting `serve --up --lazy` to a search of 30 remembered servers"
    row(label, f"{statistics.median(times) * 1000:.0f} ms", "≤ 300 ms")


def main() -> None:
    print("| work | measured | target |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        with real_mcpo(home / "plain.json", {"s0": INSTANT}, "--api-key", KEY) as mcpo:
            with up(home, 2) as ours:
                calls(home, ours, mcpo)
                named_keys(home, ours)
                adding(ours)
                large_result(ours)
                per_project(home, ours)
                host_list(home, ours)
            through_serve(home, mcpo)
        many_servers(home)
        lazy_start(home)


main()
