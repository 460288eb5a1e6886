"""Keeps one `mcpo-tools worker` for each set of variables. Its threads serve any event loop."""

import asyncio
import contextlib
import itertools
import os
import subprocess
import tempfile
import threading
from collections.abc import Mapping
from concurrent.futures import Future, InvalidStateError
from functools import cache
from importlib.metadata import distribution
from queue import SimpleQueue
from typing import IO

MAX_IDLE_WORKERS = 8


class WorkerEndedError(Exception):
    """It has what the process wrote to stderr."""


@cache
def _binary() -> str:
    """The one from this package's own wheel, whatever PATH has."""
    files = distribution("mcpo-tools").files or []
    return str(next(file for file in files if file.name in ("mcpo-tools", "mcpo-tools.exe")).locate())


class Worker:
    """The process ends when its stdin does, and so at the latest with this one."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self.variables, self.place = variables, (os.getpid(), os.getcwd())
        self.ending: str | None = None
        self.calls: dict[int, Future[str]] = {}
        self.was_used = False
        self._ids = itertools.count()
        self._lines: SimpleQueue[str | None] = SimpleQueue()
        pipe, errors = subprocess.PIPE, tempfile.TemporaryFile()  # noqa: SIM115
        process = subprocess.Popen([_binary(), "worker"], stdin=pipe, stdout=pipe, stderr=errors, env=variables)
        threading.Thread(target=self._write, args=[process.stdin], daemon=True).start()
        threading.Thread(target=self._read, args=[process, errors], daemon=True).start()

    async def call(self, tool: str, parameters: str) -> str:
        number = next(self._ids)
        result = self.calls[number] = Future()
        self.was_used = True
        try:
            if self.ending is not None:
                raise WorkerEndedError(self.ending)
            self._lines.put(f"{number} {tool} {parameters}\n")
            return await asyncio.wrap_future(result)
        except asyncio.CancelledError:
            self._lines.put(f"{number}\n")
            raise
        finally:
            del self.calls[number]

    def close(self) -> None:
        self._lines.put(None)

    def _write(self, stdin: IO[bytes]) -> None:
        with contextlib.suppress(OSError), stdin:
            while line := self._lines.get():
                stdin.write(line.encode())
                stdin.flush()

    def _read(self, process: "subprocess.Popen[bytes]", errors: IO[bytes]) -> None:
        assert process.stdout
        with process.stdout, errors:
            for line in process.stdout:
                number, _, result = line.decode().rstrip("\n").partition(" ")
                with contextlib.suppress(KeyError, InvalidStateError):
                    self.calls[int(number)].set_result(result)
            process.wait()
            errors.seek(0)
            self.ending = errors.read().decode(errors="replace").strip() or "mcpo-tools has ended"
        self.close()
        for call in list(self.calls.values()):
            with contextlib.suppress(InvalidStateError):
                call.set_exception(WorkerEndedError(self.ending))


_workers: list[Worker] = []
_starting = threading.Lock()


def running(variables: Mapping[str, str]) -> Worker | None:
    """A process that has forked, or changed its folder, needs another."""
    place = os.getpid(), os.getcwd()
    fitting = (worker for worker in _workers if worker.place == place and worker.variables == variables)
    return next((worker for worker in fitting if worker.ending is None), None)


def start(variables: Mapping[str, str]) -> Worker:
    with _starting:
        if worker := running(variables):
            return worker
        # One that has had no call yet is about to get its first.
        for idle in [worker for worker in _workers if worker.was_used and not worker.calls][:-MAX_IDLE_WORKERS]:
            _workers.remove(idle)
            idle.close()
        _workers.append(Worker(variables))
        return _workers[-1]
