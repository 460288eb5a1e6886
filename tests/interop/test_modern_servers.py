"""Servers on the official TypeScript SDK that refuse every revision but 2026-07-28."""

import unittest

import httpx
import specs
from gateway import HERE, built_in, eventually
from servers import node_listening

SCRIPT = str(HERE / "modern_server.mjs")


class Checks:
    """What holds on every transport. A subclass gives the server's entry."""

    @classmethod
    def setUpClass(cls):
        cls.gateway = cls.enterClassContext(built_in({"modern": cls.entry()}))

    def call(self, tool, **arguments):
        return self.gateway.body("modern", tool, arguments)

    def test_list_and_call(self):
        self.assertLessEqual({"echo", "route", "wait", "waits", "add_tool"}, self.gateway.tools("modern"))
        specs.assert_valid(self, self.gateway.spec("modern"))
        self.assertEqual(self.call("echo", text="hé"), {"text": "hé"})

    def test_arguments_that_are_mirrored_in_headers(self):
        # Over HTTP the SDK refuses a call whose headers do not match its arguments.
        for region, header in [("eu", "eu"), ("東京", "=?base64?5p2x5Lqs?=")]:
            arguments = {"region": region, "shard": 7}
            seen = {"args": arguments, "header": header if self.has_headers else None}
            self.assertEqual(self.call("route", **arguments), seen)
        self.assertEqual(self.call("route"), {"args": {}, "header": None})

    def test_a_callers_time_out_cancels_the_call(self):
        self.assertEqual(self.call("waits"), {"begun": 0, "cancelled": 0})
        with self.assertRaises(httpx.ReadTimeout):
            self.gateway.call("modern", "wait", {}, timeout=1)
        eventually(lambda: self.call("waits")["cancelled"])
        self.assertEqual(self.call("waits"), {"begun": 1, "cancelled": 1})

    def test_a_changed_list_arrives(self):
        # Twice, since a subscription has to outlast its first event.
        for name in ["new", "新しい"]:
            self.call("add_tool", name=name)
            self.assertTrue(eventually(lambda name=name: name in self.gateway.tools("modern")), name)
            self.assertEqual(self.call(name), name)


class OverStdio(Checks, unittest.TestCase):
    has_headers = False

    @classmethod
    def entry(cls):
        # A PORT in the caller's environment would choose HTTP.
        return {"command": "node", "args": [SCRIPT], "env": {"PORT": ""}}


class OverHttp(Checks, unittest.TestCase):
    has_headers = True
    transport = "streamable-http"

    @classmethod
    def entry(cls):
        return {"type": cls.transport, "url": f"{cls.enterClassContext(node_listening(SCRIPT))}/mcp"}


class OverHttpMistakenForSse(OverHttp):
    transport = "sse"
