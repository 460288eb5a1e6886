"""Runs one tool through the `mcpo-tools` binary, which holds all of the logic."""

import asyncio
import json
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from ._worker import WorkerEndedError, running, start

PRIVILEGE = "UNSANDBOXED_EXEC"
PRIVILEGES = (PRIVILEGE, "CONFINED_EXEC")
CONFIG_KEYS = ("mcpo_base_url", "mcpo_api_key", "mcpo_config_path")
# Parameters that are longer than this are encoded on another thread.
SHORT_CHARS = 4096


@dataclass
class ToolContext:
    """The gateway and the privileges of one call. Any object with these two attributes will do."""

    config: Mapping[str, Any] = field(default_factory=dict, repr=False)
    privileges: Collection[str] = frozenset()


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
    try:
        variables = _environment(ctx)
        worker = running(variables) or await asyncio.to_thread(start, variables)
        if sum(len(value) for value in parameters.values() if isinstance(value, str)) <= SHORT_CHARS:
            request = json.dumps(parameters)
        else:
            request = await asyncio.to_thread(json.dumps, parameters)
    except (TypeError, ValueError) as error:
        return _failure("invalid_parameters", str(error))
    try:
        return await worker.call(tool, request)
    except WorkerEndedError as error:
        return _failure("bad_request", str(error))
