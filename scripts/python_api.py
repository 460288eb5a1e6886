"""Prints host/python/mcpo_tools/__init__.py, from the tools as the WIT describes them.

Usage: python_api.py BINARY
"""

import json
import re
import subprocess
import sys
from typing import Any

TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}
HEAD = '''"""The tools of mcpo-tools, as async functions that return JSON text."""

# scripts/python_api.py writes this file from wit/world.wit.
# ruff: noqa: E501

from typing import Any

from ._call import ToolContext, call
'''


def parameter(name: str, schema: dict[str, str], is_required: bool) -> str:
    kind = TYPES[schema["type"]]
    if is_required:
        return f"{name}: {kind}"
    stated = re.search(r"Default (\S+)\.$", schema["description"])
    if not stated:
        return f"{name}: {kind} | None = None"
    default = stated[1] if kind == "str" else json.loads(stated[1])
    return f"{name}: {kind} = {float(default) if kind == 'float' else default!r}"


def handler_name(tool: dict[str, Any]) -> str:
    return f"handle_{tool['name'].removeprefix('mcpo_')}"


def handler(tool: dict[str, Any]) -> str:
    properties, required = tool["input_schema"]["properties"], tool["input_schema"]["required"]
    declared = ", ".join(parameter(name, schema, name in required) for name, schema in properties.items())
    passed = ", ".join(f"{name}={name}" for name in properties)
    return f'''async def {handler_name(tool)}({declared}, ctx: object = None) -> str:
    """{tool["description"]}"""
    return await call({tool["name"]!r}, ctx, {passed})
'''


def definition(tool: dict[str, Any]) -> str:
    known = {"name": tool["name"], "description": tool["description"], "parameters": tool["input_schema"]}
    return f"{repr(known).removesuffix('}')}, 'handler': {handler_name(tool)}}}"


def main() -> None:
    command = [sys.argv[1], "definitions", "--format", "anthropic", "--grant", "unsandboxed-exec"]
    tools = json.loads(subprocess.check_output(command))
    names = ["TOOLS", "ToolContext", *sorted(map(handler_name, tools))]
    table = f"TOOLS: list[dict[str, Any]] = [{', '.join(map(definition, tools))}]"
    source = "\n".join([HEAD, f"__all__ = {names!r}", *map(handler, tools), table])
    subprocess.run([sys.executable, "-m", "ruff", "format", "-"], input=source.encode(), check=True)


main()
