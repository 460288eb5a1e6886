"""A tool loop. In place of a model, a small function searches for the task and then calls the best hit.

Usage: tool_loop.py TASK ARGUMENTS_JSON    A gateway has to be running, as after `mcpo-tools up --detach`.
"""

import asyncio
import json
import sys
from typing import Any

import mcpo_tools

HANDLERS = {tool["name"]: tool["handler"] for tool in mcpo_tools.TOOLS}


def model(task: str, arguments: str, results: list[str]) -> tuple[str, dict[str, Any]] | None:
    """Replace this with a request to your model, which gets each tool's name, description and parameters."""
    if not results:
        return "mcpo_search_tools", {"query": task}
    if hits := json.loads(results[-1]).get("results"):
        best = hits[0]
        return "mcpo_call_tool", {"server_name": best["server"], "tool_name": best["tool"], "arguments_json": arguments}
    return None


async def main(task: str, arguments: str) -> None:
    # With no privileges, a model that asks for a gated tool gets `forbidden`.
    ctx = mcpo_tools.ToolContext()
    results: list[str] = []
    while wanted := model(task, arguments, results):
        name, parameters = wanted
        results.append(await HANDLERS[name](**parameters, ctx=ctx))
    print(results[-1])


asyncio.run(main(*sys.argv[1:]))
