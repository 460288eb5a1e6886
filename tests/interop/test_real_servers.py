"""The built-in gateway on real servers, beside the real mcpo and beside the official Python SDK."""

import asyncio
import json
import tempfile
import unittest
from pathlib import Path

import calls
import direct
import specs
from gateway import ADDED_TOOLS, KEY, RAW, Gateway, built_in, exact
from harness import real_mcpo
from servers import real_servers


class RealServers(unittest.TestCase):
    maxDiff = 4000

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory())).resolve()
        cls.servers = cls.enterClassContext(real_servers(cls.folder))
        cls.ours = cls.enterClassContext(built_in(cls.servers))
        cls.calls = calls.by_server(cls.folder)

    def about(self, server, call):
        return self.subTest(server=server, tool=call.tool, arguments=json.dumps(call.arguments)[:200])

    def test_replies_are_those_of_mcpo_unless_it_loses_data(self):
        url = self.enterContext(real_mcpo(self.folder / "mcpo.json", self.servers, "--api-key", KEY))
        mcpo = self.enterContext(Gateway(url))
        # mcpo drops a kept-alive connection after some of its failures.
        mcpo.headers["Connection"] = "close"
        for server, wanted in self.calls.items():
            with self.subTest(server=server):
                self.assertEqual(self.ours.tools(server) - ADDED_TOOLS, mcpo.tools(server))
            their_replies = [mcpo.call(server, call.tool, call.arguments) for call in wanted]
            for call, theirs in zip(wanted, their_replies, strict=True):
                with self.about(server, call):
                    ours = self.ours.call(server, call.tool, call.arguments)
                    self.assertEqual(ours.status_code, call.status, ours.text)
                    if call.unknown:
                        refusal = ours.json()["detail"][-1]
                        self.assertEqual((refusal["type"], refusal["loc"][-1]), ("extra_forbidden", call.unknown))
                        self.assertNotIn("extra_forbidden", theirs.text)
                    elif call.right:
                        self.assertEqual(exact(ours.text), exact(call.right))
                        is_same = theirs.status_code == 200 and exact(theirs.text) == exact(call.right)
                        self.assertFalse(is_same, "mcpo loses nothing here, so this is no exception")
                    else:
                        self.assertEqual((ours.status_code, exact(ours.text)), (theirs.status_code, exact(theirs.text)))

    def test_nothing_that_the_sdk_sees_is_lost(self):
        for server, entry in self.servers.items():
            wanted = [call for call in self.calls[server] if call.reaches_server]
            results, tools = asyncio.run(direct.ask(entry, wanted))
            for call, result in zip(wanted, results, strict=True):
                with self.about(server, call):
                    reply = self.ours.call(server, call.tool, call.arguments, headers=RAW)
                    # By value, since the SDK itself turns a `priority` of 1 into 1.0.
                    self.assertEqual((reply.status_code, reply.json()), (200, result))
                    self.assertEqual(reply.headers["Preference-Applied"], "return=mcp")
            with self.subTest(server=server):
                specs.assert_holds(self, self.ours.spec(server), tools)

    def test_only_what_a_server_offers_gets_added_tools(self):
        for server, added in [("everything", ADDED_TOOLS), ("sse", ADDED_TOOLS), ("time", set())]:
            with self.subTest(server=server):
                self.assertEqual(self.ours.tools(server) & ADDED_TOOLS, added)

    def test_specs_are_valid(self):
        specs.assert_valid(self, self.ours.get("/openapi.json").json())
        for server in self.servers:
            with self.subTest(server=server):
                specs.assert_valid(self, self.ours.spec(server))

    def test_an_entry_that_names_the_wrong_transport_connects(self):
        swapped = {
            "streamable": self.servers["streamable"] | {"type": "sse"},
            "sse": self.servers["sse"] | {"type": "streamable-http"},
        }
        gateway = self.enterContext(built_in(swapped))
        for server in swapped:
            with self.subTest(server=server):
                self.assertEqual(gateway.body(server, "echo", {"message": "hi"}), "Echo: hi")
