"""What the built-in gateway's features cost, on a server that answers at once. Linux only.

Usage: gateway.py BINARY
"""

import contextlib
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from harness import Serve
from instant_gateway import COMMAND, ECHO, INSTANT, KEY, Up, settings, up
from jwt.algorithms import RSAAlgorithm
from measure import Direct, compare, medians, parameters, row, run

BINARY = Path(sys.argv[1]).resolve()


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


def tokens(home: Path, ours: Up) -> None:
    private = rsa.generate_private_key(65537, 2048)

    class Issuer(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.end_headers()
            keys = [RSAAlgorithm.to_jwk(private.public_key(), as_dict=True)]
            self.wfile.write(json.dumps({"jwks_uri": issuer, "keys": keys}).encode())

    def person(number: int) -> Direct:
        claims = {"iss": issuer, "aud": ours.url, "sub": str(number), "email": f"p{number}@example.com"}
        return Direct(ours.url, jwt.encode(claims | {"exp": time.time() + 3600}, private, "RS256"))

    before = (home / "config.json").read_text()
    with HTTPServer(("127.0.0.1", 0), Issuer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        issuer = f"http://127.0.0.1:{server.server_port}"
        gateway = {"publicUrl": ours.url, "identity": [{"issuer": issuer}]}
        groups = {"all": {"members": ["*@example.com"], "allowTools": ["s0/*"]}}
        (home / "config.json").write_text(json.dumps(json.loads(before) | {"gateway": gateway, "groups": groups}))
        for title, count in [
            ("a call with an access token and a group, against the owner's", 1),
            ("the same among 1,000 people", 1000),
        ]:
            for number in range(count):
                person(number).send("GET", "/openapi.json")
            compare(
                title, "≤ 1.1 ×", 2000, *(partial(direct.call, ECHO) for direct in (person(0), Direct(ours.url, KEY)))
            )
        server.shutdown()
    (home / "config.json").write_text(before)


def adding(ours: Up) -> None:
    names = iter(range(1000))
    hello = b'{"id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18"}}\n'

    def alone() -> None:
        subprocess.run(COMMAND, input=hello, check=True, stdout=subprocess.DEVNULL)

    added, own = medians(20, lambda: run([str(BINARY), "add", f"n{next(names)}", "--", *COMMAND], ours.env)(), alone)
    row("from `add` to ready, beyond the server's own start", f"{(added - own) * 1000:.0f} ms", "≤ 50 ms")


def host_list(home: Path, ours: Up) -> None:
    with socket.create_server(("127.0.0.1", 0), backlog=4096) as listener:
        port = listener.getsockname()[1]
        listed = INSTANT | {"confine": {"network": [f"127.0.0.1:{port}"]}}
        (home / "config.json").write_text(json.dumps({"mcpServers": {"s0": INSTANT, "listed": listed}}))
        direct = Direct(ours.url, KEY)
        works = [partial(direct.call, (server, "connect", {"port": port})) for server in ("listed", "s0")]
        confined, free = medians(1000, *works)
    row("what a list of hosts adds to a connection", f"{(confined - free) * 1000:.2f} ms", "≤ 1 ms")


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


def masking(home: Path, ours: Up) -> None:
    secret = "a-s3cret/of-the-bench"
    keyed = INSTANT | {"env": {"API_TOKEN": secret}}
    (home / "config.json").write_text(json.dumps({"mcpServers": {"s0": INSTANT, "keyed": keyed}}))
    direct, label = Direct(ours.url, KEY), "a call to a server that has a secret, against one that has none"
    compare(label, "≤ 1.05 ×", 2000, lambda: direct.call(("keyed", *ECHO[1:])), lambda: direct.call(ECHO))
    line = 'a log line with a "quote", a C:\\path and an é. ' * 20 + secret + "\n"

    def repeat(server: str, megabytes: int) -> None:
        times = megabytes * 10**6 // len(json.dumps(line))
        body = direct.send("POST", f"/{server}/echo", {"text": line, "times": times})
        assert (b"[secret API_TOKEN]" in body[:2000]) == (server == "keyed")

    works = [partial(repeat, server, megabytes) for megabytes in (5, 50) for server in ("keyed", "s0")]
    small, small_bare, large, large_bare = medians(5, *works)
    added = f"{(small - small_bare) * 1000:.0f} ms and {(large - large_bare) * 1000:.0f} ms"
    row("what masking adds to results of 5 MB and 50 MB, full of escapes and secrets", added, "linear")


def per_project(home: Path, ours: Up) -> None:
    (home / "config.json").write_text(json.dumps({"mcpServers": {"s0": INSTANT, "own": INSTANT | {"per": "project"}}}))
    direct, label = Direct(ours.url, KEY), "a call to a per-project server, against a shared one"
    direct.headers["Mcpo-Project"] = str(home)
    compare(label, "≤ 1.1 ×", 2000, lambda: direct.call(("own", *ECHO[1:])), lambda: direct.call(ECHO))


def many_servers(home: Path) -> None:
    figures = []
    for servers in (30, 300):
        with up(BINARY, home, servers) as ours:
            direct = Direct(ours.url, KEY)
            (call,) = medians(1000, lambda direct=direct: direct.call(ECHO))  # type: ignore[misc]
            figures.append((ours.memory(), ours.seconds_to_ready, call))
    memory, start, call = (many / few for few, many in zip(*figures, strict=True))
    measured = f"{memory:.1f} × memory, {start:.1f} × time to ready, {call:.1f} × time of a call"
    row("300 servers, against 30", measured, "≤ 10 ×")


def lazy_start(home: Path) -> None:
    """A client's gateway lets servers ask questions, which can change their tools. So one of those runs first."""
    env, times = settings(home, 30), []
    with contextlib.closing(Serve(BINARY, env, "--up")) as serve:
        for index in range(30):
            serve.call("mcpo_get_server", server_name=f"s{index}", wait_seconds=30)
    run([str(BINARY), "down"], env)()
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
        with up(BINARY, home, 2) as ours:
            named_keys(home, ours)
            tokens(home, ours)
            adding(ours)
            large_result(ours)
            masking(home, ours)
            per_project(home, ours)
            host_list(home, ours)
        many_servers(home)
        lazy_start(home)


main()
