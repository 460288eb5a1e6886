"""Questions between the official SDKs' servers and clients, of both eras."""

import asyncio
import contextlib
import json
import os
import subprocess
import unittest

from gateway import ADDED_TOOLS, BINARY, HERE, home_with
from mcp import ClientSession, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from servers import STAY_LOCAL, npm_server

EVERYTHING = npm_server("everything", "stdio", **STAY_LOCAL)
MODERN = {"command": "node", "args": [str(HERE / "modern_server.mjs")], "env": {"PORT": ""}}
# For each tool that needs any: its arguments, and what its result must have.
CALLS = {
    "echo": ({"message": "hi"}, "hi"),
    "get-annotated-message": ({"messageType": "success"}, "completed"),
    "get-structured-content": ({"location": "Chicago"}, "temperature"),
    "get-sum": ({"a": 1, "b": 2}, "3"),
    "gzip-file-as-resource": ({"data": "data:text/plain,hi"}, "README"),
    "trigger-long-running-operation": ({"duration": 0.2, "steps": 1}, "completed"),
    "get-roots-list": ({}, "file:///tmp"),
    "trigger-elicitation-request": ({}, "Ada"),
    "trigger-url-elicitation": ({"url": "https://a.example/"}, "completed the URL"),
    "trigger-sampling-request": ({"prompt": "hi"}, "from the model"),
    "simulate-research-query": ({"topic": "python", "ambiguous": True}, "python (snake)"),
}


@contextlib.asynccontextmanager
async def capable_client(entry, logged):
    async def elicit(_context, params):
        fields = getattr(params, "requestedSchema", {}).get("properties", {})
        content = {name: value for name, value in [("name", "Ada"), ("interpretation", "snake")] if name in fields}
        return types.ElicitResult(action="accept", content=content or None)

    async def sample(_context, _params):
        content = types.TextContent(type="text", text="from the model")
        return types.CreateMessageResult(role="assistant", content=content, model="m")

    async def roots(_context):
        return types.ListRootsResult(roots=[types.Root(uri="file:///tmp")])

    async def log(params):
        logged.append(params.data)

    callbacks = {"elicitation_callback": elicit, "sampling_callback": sample, "list_roots_callback": roots}
    with open(os.devnull, "w") as quiet:
        async with (
            stdio_client(StdioServerParameters(**entry), quiet) as streams,
            ClientSession(*streams, logging_callback=log, **callbacks) as session,
        ):
            await session.initialize()
            yield session


class Questions(unittest.TestCase):
    def test_a_capable_client_has_all_of_the_everything_servers_tools(self):
        home = self.enterContext(home_with({"everything": EVERYTHING | {"per": "client"}}))
        serve, logged = {"command": BINARY, "args": ["serve", "--up"], "env": home.env}, []

        async def use(session, tool, **parameters):
            result = await session.call_tool(tool, {"server_name": "everything"} | parameters)
            self.assertFalse(result.isError, result)
            return result.content[0].text

        async def run():
            async with capable_client(EVERYTHING, []) as direct, capable_client(serve, logged) as ours:
                listed = {tool["name"] for tool in json.loads(await use(ours, "mcpo_list_tools"))["tools"]}
                names = {tool.name for tool in (await direct.list_tools()).tools}
                self.assertEqual(listed - ADDED_TOOLS, names)
                self.assertLessEqual(set(CALLS), names)
                for name in sorted(names):
                    arguments, expected = CALLS.get(name, ({}, "body"))
                    self.assertIn(expected, await use(ours, "mcpo_call_tool", tool_name=name, arguments_json=arguments))

        asyncio.run(run())
        self.assertTrue(logged)

    def test_each_era_of_client_answers_each_era_of_server_and_the_gateway(self):
        servers = {"old": EVERYTHING | {"askTools": ["trigger-*"]}, "new": MODERN}
        calls = json.dumps([["old", "trigger-elicitation-request"], ["new", "greet"]])
        for revision in ["2025-11-25", "2026-07-28"]:
            with self.subTest(revision), home_with(servers) as home:
                words = ["node", HERE / "person.mjs", BINARY, revision, calls]
                seen = json.loads(subprocess.check_output(words, env=home.env, timeout=120))
                starts = [" ".join(question.split()[:4]) for question in seen["questions"]]
                wanted = ["old/trigger-elicitation-request {} Run the", "The server old asks:", "The server new asks:"]
                self.assertEqual(starts, wanted)
                self.assertEqual(["Ada" in json.dumps(result["body"]) for result in seen["results"]], [True, True])
