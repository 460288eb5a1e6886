"""The built-in gateway, in front of servers that answer at once."""

import contextlib
import json
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import environment, free_port, listening, mebibytes
from measure import Direct, children

KEY = "bench-key"
COMMAND = [sys.executable, "-S", str(Path(__file__).resolve().with_name("instant_server.py"))]
INSTANT = {"command": COMMAND[0], "args": COMMAND[1:], "confine": False}
ECHO = ("s0", "echo", {"text": "hello"})


@dataclass
class Up:
    url: str
    pid: int
    env: dict[str, str]
    seconds_to_ready: float

    def memory(self) -> float:
        """Of the gateway, its fork server and its keepers, without the servers."""
        return sum(mebibytes(pid, "Pss") for pid in of_one_program(self.pid))


def of_one_program(pid: int) -> list[int]:
    """The process, and those below it that run the same program."""
    same = [child for child in children(pid) if Path(f"/proc/{child}/exe").samefile(f"/proc/{pid}/exe")]
    return [pid, *(below for child in same for below in of_one_program(child))]


def settings(home: Path, servers: int) -> dict[str, str]:
    (home / "config.json").write_text(json.dumps({"mcpServers": {f"s{index}": INSTANT for index in range(servers)}}))
    return environment(MCPO_TOOLS_HOME=home, MCPO_API_KEY=KEY, MCPO_PRIVILEGES="UNSANDBOXED_EXEC")


@contextlib.contextmanager
def up(binary: Path, home: Path, servers: int, **variables: str) -> Iterator[Up]:
    env = settings(home, servers) | variables
    port = free_port()
    start = time.perf_counter()
    with listening([binary, "up", "--port", port], port, env) as process:
        direct = Direct(url := f"http://127.0.0.1:{port}", KEY)
        for index in range(servers):
            direct.send("GET", f"/s{index}/openapi.json")
        yield Up(url, process.pid, env, time.perf_counter() - start)
