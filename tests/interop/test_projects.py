"""Two clients of the official SDK, each in its own repository, use real servers through one gateway."""

import asyncio
import contextlib
import json
import subprocess
import tempfile
import unittest
from pathlib import Path

from gateway import BINARY, home_with
from mcp import ClientSession, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from servers import make_repository, npm_server, python_server


@contextlib.asynccontextmanager
async def editor(home, cwd, root=None):
    async def roots(_context):
        return types.ListRootsResult(roots=[types.Root(uri=root.as_uri())])

    entry = StdioServerParameters(command=BINARY, args=["serve", "--up"], env=home.env, cwd=cwd)
    async with stdio_client(entry) as streams, ClientSession(*streams, list_roots_callback=root and roots) as session:
        await session.initialize()
        yield session


async def call(session, server, tool, **arguments):
    parameters = {"server_name": server, "tool_name": tool, "arguments_json": arguments}
    return json.loads((await session.call_tool("mcpo_call_tool", parameters)).content[0].text)


class Projects(unittest.TestCase):
    def test_each_clients_work_lands_in_its_own_repository(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        first, second = (Path(make_repository(folder / name)) for name in ["first", "second"])
        servers = {
            "git": python_server("git", "--repository", "."),
            "files": npm_server("filesystem") | {"per": "project"},
        }
        home = self.enterContext(home_with(servers))

        async def work(session, own, other):
            results = [
                await call(session, "files", "write_file", path=str(own / "new.txt"), content=own.name),
                await call(session, "git", "git_add", repo_path=".", files=["new.txt"]),
                await call(session, "git", "git_commit", repo_path=".", message=f"work in {own.name}"),
                await call(session, "files", "read_text_file", path=str(other / "plain.txt")),
            ]
            self.assertEqual([result.get("status_code") for result in results], [200, 200, 200, 500], results)

        async def run():
            # One client says where it is with its working folder, and the other with a root.
            async with editor(home, first) as one, editor(home, folder, second) as two:
                await asyncio.gather(work(one, first, second), work(two, second, first))

        asyncio.run(run())
        for repository in [first, second]:
            log = subprocess.check_output(["git", "-C", repository, "log", "--format=%s"], text=True)
            self.assertEqual(log.splitlines(), [f"work in {repository.name}", "first"])
