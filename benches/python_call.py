"""Times a call through the installed `mcpo_tools` against the same POST through a kept-alive httpx client.

Usage: python_call.py    The wheel has to be importable.
"""

import asyncio
import json
import os
import sys
import tempfile
from pathlib import Path

import httpx
import mcpo_tools
from harness import real_mcpo
from measure import compare

SERVER = {"command": sys.executable, "args": ["-m", "mcp_server_time", "--local-timezone", "UTC"]}
ARGUMENTS = {"timezone": "Asia/Tokyo"}


async def ours(url: str) -> None:
    context = mcpo_tools.ToolContext({"mcpo_base_url": url})
    result = await mcpo_tools.handle_call_tool("time", "get_current_time", json.dumps(ARGUMENTS), ctx=context)
    assert json.loads(result)["status_code"] == 200, result


async def theirs(client: httpx.AsyncClient, url: str) -> None:
    (await client.post(f"{url}/time/get_current_time", json=ARGUMENTS)).raise_for_status()


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as home,
        real_mcpo(Path(home, "config.json"), {"time": SERVER}) as url,
        asyncio.Runner() as loop,
    ):
        os.environ |= {"MCPO_TOOLS_HOME": home, "NO_PROXY": "127.0.0.1"}
        work, client = "a call from Python, against a kept-alive `httpx.AsyncClient`", httpx.AsyncClient()
        compare(work, "≤ 1.3 ×", 1000, lambda: loop.run(ours(url)), lambda: loop.run(theirs(client, url)))
        loop.run(client.aclose())


main()
