"""A Claude Desktop config of real servers, moved behind one entry that the official SDK's client then starts."""

import asyncio
import json
import tempfile
import unittest
from pathlib import Path

from direct import as_sent
from gateway import home_with
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from servers import make_files, npm_server, python_server


async def bodies(entry, calls):
    async with stdio_client(StdioServerParameters(**entry)) as streams, ClientSession(*streams) as session:
        await session.initialize()
        names = ["server_name", "tool_name", "arguments_json"]
        results = [await session.call_tool("mcpo_call_tool", dict(zip(names, call, strict=True))) for call in calls]
        return [json.loads(as_sent(result)["content"][0]["text"])["body"] for result in results]


class Connect(unittest.TestCase):
    def test_three_servers_move_behind_one_entry(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        home = self.enterContext(home_with({}))
        servers = {
            "files": npm_server("filesystem", make_files(folder / "files")),
            "memory": npm_server("memory", MEMORY_FILE_PATH=str(folder / "memory.jsonl")),
            "time": python_server("time", "--local-timezone", "UTC"),
        }
        config = folder / ".config/Claude/claude_desktop_config.json"
        config.parent.mkdir(parents=True)
        config.write_text(json.dumps({"mcpServers": servers}, indent=2))
        words = ["connect", "claude-desktop", "--import", "--grant", "unsandboxed-exec"]
        run = home.run(*words, HOME=str(folder), XDG_CONFIG_HOME="")
        self.assertEqual(run.returncode, 0, run.stderr)
        home.run("down")

        (entry,) = json.loads(config.read_text())["mcpServers"].values()
        calls = [
            ("files", "read_text_file", {"path": str(folder / "files/keys.json")}),
            ("memory", "read_graph", {}),
            ("time", "get_current_time", {"timezone": "UTC"}),
        ]
        file, graph, time = asyncio.run(bodies(entry, calls))
        self.assertEqual((file["other"], graph["entities"], time["timezone"]), (1, [], "UTC"))
