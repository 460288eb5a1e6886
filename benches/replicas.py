"""What a database costs a call, and what a replica costs its database. Linux only.

Usage: replicas.py BINARY
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import postgres
from instant_gateway import ECHO, Up, up
from measure import Direct, compare, row

BINARY = Path(sys.argv[1]).resolve()
CALLS = 10_000


def person(gateway: Up) -> Direct:
    key = subprocess.check_output([BINARY, "key", "add", "first"], env=gateway.env, text=True)
    return Direct(gateway.url, key.strip())


def query(url: str, statement: str) -> list[int]:
    return [int(line) for line in subprocess.check_output(["psql", "-XAtc", statement, url]).split()]


def cpu_seconds(processes: list[int], work: Callable[[], object]) -> float:
    def used() -> int:
        threads = [path for pid in processes for path in Path(f"/proc/{pid}/task").glob("*/schedstat")]
        return sum(int(path.read_text().split()[0]) for path in threads)

    before = used()
    work()
    return (used() - before) / 1e9


def main() -> None:
    print("| work | measured | target |\n|---|---|---|")
    with (
        postgres() as database,
        tempfile.TemporaryDirectory() as one,
        tempfile.TemporaryDirectory() as other,
        up(BINARY, Path(one), 1, **database) as replica,
        up(BINARY, Path(other), 1) as with_files,
    ):
        call = partial(person(replica).call, ECHO)
        compare("a call with a database, against files", "≤ 1.1 ×", 3000, call, partial(person(with_files).call, ECHO))
        url = database["MCPO_STORE_URL"]
        processes = query(url, "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()")
        start = time.perf_counter()
        gateway: list[float] = []
        busy = cpu_seconds(
            processes, lambda: gateway.append(cpu_seconds([replica.pid], lambda: [call() for _ in range(CALLS)]))
        )
        seconds = time.perf_counter() - start
        idle = cpu_seconds(processes, lambda: time.sleep(5)) / 5
        [size] = query(url, "SELECT pg_total_relation_size('mcpo_history') / count(*) FROM mcpo_history")
        row("a call: the gateway's processor time", f"{gateway[0] / CALLS * 1000:.2f} ms")
        row(
            "a history row: the database's processor time and disk",
            f"{(busy - idle * seconds) / CALLS * 1e6:.0f} µs, {size} bytes",
        )
        row("an idle replica: its share of one of the database's cores", f"{idle:.2%}")


main()
