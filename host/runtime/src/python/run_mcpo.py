"""Runs mcpo for one server, and leaves no process behind however its parent ends.

The first line of stdin is {"port", "key", "config", "local"}, so that no secret is in a command
line, an environment or a named file. The end of stdin is the signal to stop. A line on stdout says
that mcpo or its server is gone.

An MCP server gets a session of its own, so no signal to a group reaches it. This process therefore
stays behind as a small keeper that adopts orphans, and mcpo runs in a fork. Each watches the other.
"""

import contextlib
import json
import os
import select
import signal
import socket
import sys
import time
from typing import Any, NoReturn

GRACE_SECONDS = 2.0
PR_SET_CHILD_SUBREAPER = 36
# What mcpo goes on to say after "Failed to connect to MCP server".
REPETITIONS = ("Failed to establish connection", "Failed to connect to:", "No MCP servers", "  ")


def descendants() -> list[int]:
    """The living processes below this one. Empty where there is no /proc."""
    children: dict[int, list[int]] = {}
    zombies = set()
    for name in os.listdir("/proc") if os.path.isdir("/proc") else []:
        with contextlib.suppress(OSError, ValueError), open(f"/proc/{name}/stat", "rb") as stat:
            state, parent = stat.read().rpartition(b")")[2].split()[:2]
            children.setdefault(int(parent), []).append(int(name))
            if state == b"Z":
                zombies.add(int(name))
    # A zombie keeps its children until its last thread has ended.
    found = [os.getpid()]
    for pid in found:
        found.extend(children.get(pid, []))
    return [pid for pid in found[1:] if pid not in zombies]


def send(pids: list[int], number: signal.Signals) -> None:
    for pid in pids:
        with contextlib.suppress(OSError):
            os.kill(pid, number)


def adopt_orphans() -> None:
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def sweep() -> NoReturn:
    """Ends every descendant, politely at first, and then this process."""
    adopt_orphans()
    send(descendants(), signal.SIGTERM)
    deadline = time.monotonic() + GRACE_SECONDS
    while (left := descendants()) and time.monotonic() < deadline + GRACE_SECONDS:
        if time.monotonic() > deadline:
            send(left, signal.SIGKILL)
        time.sleep(0.02)
    reap()
    os._exit(0)


def reap() -> None:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def say_gone(report: int) -> None:
    with contextlib.suppress(OSError):
        os.write(report, b"gone\n")


def keep(mcpo: int, lifeline: int, report: int) -> NoReturn:
    """Waits for stdin to end, for mcpo to end or for SIGTERM."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        while not (ended := select.select([0, lifeline], [], [], 5)[0]):
            reap()
        if ended == [0]:
            # mcpo's own shutdown would respawn a server that a call is waiting on.
            send([mcpo], signal.SIGKILL)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    say_gone(report)
    sweep()


def has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def watch(lifeline: int, report: int, stdio: bool) -> NoReturn:
    """In mcpo's process: notices the end of the keeper, and of a stdio server, which mcpo does not."""
    had_server = False
    while not select.select([lifeline], [], [], 0.1)[0]:
        has_server = stdio and hasattr(os, "waitid") and has_children()
        if had_server and not has_server:
            say_gone(report)
        had_server = has_server
    sweep()


def causes(error: BaseException) -> list[str]:
    if isinstance(error, BaseExceptionGroup):
        return [line for inner in error.exceptions for line in causes(inner)]
    return [f"{type(error).__name__}: {error}"]


def run_mcpo(launch: dict[str, Any], lifeline: int, report: int) -> None:
    import asyncio
    import logging
    import tempfile
    import threading

    def terse(record: logging.LogRecord) -> bool:
        """mcpo's tracebacks and summaries would bury the server's own words."""
        message, error = record.getMessage(), record.exc_info and record.exc_info[1]
        unsaid = [cause for cause in causes(error) if cause not in message] if error else []
        record.msg, record.args, record.exc_info = "\n".join([message, *unsaid]), (), None
        return not message.startswith(REPETITIONS)

    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("mcpo: %(message)s"))
    handler.addFilter(terse)
    logging.basicConfig(handlers=[handler])
    # At this level mcpo logs every call's arguments.
    logging.disable(logging.INFO)

    threading.Thread(target=watch, args=(lifeline, report, launch["local"]), daemon=True).start()

    from mcpo.main import run  # type: ignore[import-untyped]

    with tempfile.TemporaryFile("w+", encoding="utf-8") as config:
        config.write(launch["config"])
        config.seek(0)
        path = f"/dev/fd/{config.fileno()}"
        asyncio.run(run("127.0.0.1", launch["port"], api_key=launch["key"], config_path=path))


def main() -> None:
    launch = json.loads(sys.stdin.buffer.readline())
    report = os.dup(1)
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 1)
    adopt_orphans()
    keepers_end, mcpos_end = (end.detach() for end in socket.socketpair())
    if mcpo := os.fork():
        os.close(mcpos_end)
        keep(mcpo, keepers_end, report)
    os.close(keepers_end)
    os.dup2(nowhere, 0)
    run_mcpo(launch, mcpos_end, report)


if __name__ == "__main__":
    main()
