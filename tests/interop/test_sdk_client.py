"""What the official Python client gets of server-everything through `serve`, beside what it gets directly."""

import asyncio
import json
import subprocess
import unittest

from direct import as_sent, session_with
from gateway import BINARY, home_with
from harness import free_port, listening
from servers import STAY_LOCAL, npm_server

EVERYTHING = npm_server("everything", "stdio", **STAY_LOCAL)
STEPS = 4


async def call(session, tool, arguments, **options):
    parameters = {"server_name": "everything", "tool_name": tool, "arguments_json": json.dumps(arguments)}
    result = await session.call_tool("mcpo_call_tool", parameters, **options)
    assert not result.isError, result
    return json.loads(result.content[0].text)["body"]


class Progress(unittest.TestCase):
    def setUp(self):
        self.home = self.enterContext(home_with({"everything": EVERYTHING}))

    def check(self, entry):
        seen = []

        async def note(progress, total, _message):
            seen.append((progress, total))

        async def run():
            async with session_with(entry) as session:
                arguments = {"duration": 2, "steps": STEPS}
                return await call(session, "trigger-long-running-operation", arguments, progress_callback=note)

        self.assertIn("completed", asyncio.run(run()))
        steps = [(step, STEPS) for step in range(1, STEPS + 1)]
        # The server sends the last step together with the result, which may overtake it.
        self.assertIn(seen, [steps, steps[:-1]])

    def test_over_stdio(self):
        self.check({"command": BINARY, "args": ["serve", "--up"], "env": self.home.env})

    def test_over_http(self):
        port = free_port()
        self.enterContext(self.home.up())
        self.enterContext(listening([BINARY, "serve", "--http", port], port, self.home.env))
        key = subprocess.check_output([BINARY, "key"], env=self.home.env, text=True).strip()
        headers = {"Authorization": f"Bearer {key}"}
        self.check({"type": "streamable-http", "url": f"http://127.0.0.1:{port}/mcp", "headers": headers})


class ResourcesAndPrompts(unittest.TestCase):
    maxDiff = 4000

    def compare(self, check):
        home = self.enterContext(home_with({"everything": EVERYTHING}))

        async def run():
            serve = {"command": BINARY, "args": ["serve", "--up"], "env": home.env}
            async with session_with(EVERYTHING) as direct, session_with(serve) as ours:
                pairs = await check(direct, ours)
                self.assertTrue(home.has_gateway())
                return pairs

        for got, wanted in asyncio.run(run()):
            self.assertTrue(wanted)
            self.assertEqual(got, wanted)

    def test_resources(self):
        async def pairs(direct, ours):
            listed = await call(ours, "resources/list", {})
            uri = listed["resources"][0]["uri"]
            [content] = as_sent(await direct.read_resource(uri))["contents"]
            return [
                (listed["resources"], as_sent(await direct.list_resources())["resources"]),
                (listed["resourceTemplates"], as_sent(await direct.list_resource_templates())["resourceTemplates"]),
                (await call(ours, "resources/read", {"uri": uri}), {"type": "resource", "resource": content}),
            ]

        self.compare(pairs)

    def test_prompts(self):
        async def pairs(direct, ours):
            asked = [{"name": "simple-prompt"}, {"name": "args-prompt", "arguments": {"city": "東京"}}]
            return [
                (await call(ours, "prompts/list", {}), as_sent(await direct.list_prompts())),
                *[(await call(ours, "prompts/get", one), as_sent(await direct.get_prompt(**one))) for one in asked],
            ]

        self.compare(pairs)
