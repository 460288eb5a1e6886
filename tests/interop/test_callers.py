"""Two clients of the official SDK share a gateway, and each gets its own repository and its own variables."""

import asyncio
import contextlib
import json
import subprocess
import tempfile
import unittest
from pathlib import Path

from gateway import BINARY, home_with
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from servers import make_repository, npm_server, python_server
from test_projects import call

NAMES = ["first", "second"]


@contextlib.asynccontextmanager
async def editor(home, repository):
    env = home.env | {"AUTHOR": f"author-of-{repository.name}", "CANARY": f"canary-of-{repository.name}"}
    entry = StdioServerParameters(command=BINARY, args=["serve", "--up"], env=env, cwd=repository)
    async with stdio_client(entry) as streams, ClientSession(*streams) as session:
        await session.initialize()
        # The gateway runs once this is answered, so the order of the clients decides who starts it.
        await session.call_tool("mcpo_list_servers", {"probe_openapi": False})
        yield session


def environments_in(folder):
    """Those of the processes that work in a folder: its client's servers, and that client's `serve`."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cwd").readlink() == folder:
                found[(process / "cmdline").read_bytes()] = (process / "environ").read_bytes()
    return found


class Callers(unittest.TestCase):
    def check(self, order):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        repositories = [Path(make_repository(folder / name)) for name in order]
        elsewhere = make_repository(folder / "elsewhere")
        home = self.enterContext(home_with({}))
        git, files = python_server("git", "--repository", "."), npm_server("filesystem", ".")
        # `add` has to know that the config is not a plain mcpo's.
        with home.up():
            for name, entry, options in [("git", git, ["--env", "GIT_AUTHOR_NAME=${AUTHOR}"]), ("files", files, [])]:
                words = ["add", name, "--grant", "unsandboxed-exec", *options, "--", entry["command"], *entry["args"]]
                added = home.run(*words, AUTHOR="nobody", MCPO_PROJECT=elsewhere)
                self.assertEqual(added.returncode, 0, added.stderr)

        async def work(session, own, other):
            results = [
                await call(session, "files", "write_file", path=str(own / "notes.txt"), content=own.name),
                await call(session, "git", "git_add", repo_path=".", files=["notes.txt"]),
                await call(session, "git", "git_commit", repo_path=".", message="notes"),
                await call(session, "files", "read_text_file", path=str(other / "plain.txt")),
            ]
            self.assertEqual([result.get("status_code") for result in results], [200, 200, 200, 500], results)
            listing = await session.call_tool("mcpo_list_servers", {})
            self.assertNotIn(f"-of-{other.name}", json.dumps(results) + listing.content[0].text)

            environments = environments_in(own)
            for server in [b"mcp_server_git", b"server-filesystem"]:
                [environment] = [found for command, found in environments.items() if server in command]
                self.assertNotIn(b"canary-of-", environment)
            self.assertNotIn(f"-of-{other.name}".encode(), b"".join(environments.values()))

        async def run():
            one, two = repositories
            async with editor(home, one) as starter, editor(home, two) as joiner:
                await asyncio.gather(work(starter, one, two), work(joiner, two, one))

        asyncio.run(run())
        for repository in repositories:
            self.assertEqual((repository / "notes.txt").read_text(), repository.name)
            author = subprocess.check_output(["git", "-C", repository, "log", "-1", "--format=%an"], text=True)
            self.assertEqual(author.strip(), f"author-of-{repository.name}")
        home.run("down")
        for path in filter(Path.is_file, home.folder.rglob("*")):
            self.assertNotIn(b"canary-of-", path.read_bytes(), path)
            self.assertNotIn(b"author-of-", path.read_bytes(), path)

    def test_in_one_order(self):
        self.check(NAMES)

    def test_in_the_other_order(self):
        self.check(NAMES[::-1])
