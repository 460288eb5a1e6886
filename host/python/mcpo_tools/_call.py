"""Runs one tool through the `mcpo-tools` binary, which holds all of the logic."""

import asyncio
import contextlib
import json
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import distribution
from typing import Any

PRIVILEGE = "UNSANDBOXED_EXEC"
PRIVILEGES = (PRIVILEGE, "CONFINED_EXEC")
CONFIG_KEYS = ("mcpo_base_url", "mcpo_api_key", "mcpo_config_path")


@dataclass
class ToolContext:
    """The gateway and the privileges of one call. Any object with these two attributes will do."""

    config: Mapping[str, Any] = field(default_factory=dict, repr=False)
    privileges: Collection[str] = frozenset()


@cache
def _binary() -> str:
    """The one from this package's own wheel, whatever PATH has."""
    files = distribution("mcpo-tools").files or []
    return str(next(file for file in files if file.name in ("mcpo-tools", "mcpo-tools.exe")).locate())


def _environment(ctx: object) -> dict[str, str]:
    variables = dict(os.environ)
    if ctx is None:
        return variables
    config: Any = getattr(ctx, "config", None)
    for key in CONFIG_KEYS:
        value = config.get(key) if hasattr(config, "get") else getattr(config, key, None)
        # A blank variable counts as unset.
        variables[key.upper()] = str(value or "")
    granted = getattr(ctx, "privileges", None) or ()
    variables["MCPO_PRIVILEGES"] = ",".join(privilege for privilege in PRIVILEGES if privilege in granted)
    return variables


def _failure(code: str, message: str) -> str:
    return json.dumps({"ok": False, "error": code, "message": message})


async def call(tool: str, ctx: object, **parameters: object) -> str:
    """Returns the tool's JSON text, for errors too."""
    pipe, binary = asyncio.subprocess.PIPE, await asyncio.to_thread(_binary)
    try:
        request = (await asyncio.to_thread(json.dumps, parameters)).encode()
        process = await asyncio.create_subprocess_exec(
            binary, "invoke", tool, "-", stdin=pipe, stdout=pipe, stderr=pipe, env=_environment(ctx)
        )
    except (TypeError, ValueError) as error:
        return _failure("invalid_parameters", str(error))
    try:
        result, complaint = await process.communicate(request)
    except asyncio.CancelledError:
        # On this signal it cancels the call, ends what it started, and removes its temporary files.
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
        await process.wait()
        raise
    return result.decode().rstrip("\n") or _failure("bad_request", complaint.decode(errors="replace").strip())
