"""Specs stay valid and whole for schemas and names that OpenAPI has no easy place for."""

import json
import sys
import unittest

import specs
from gateway import HERE, built_in, operations
from harness import ROOT
from jsonschema import Draft202012Validator

CASES = [case for case in json.loads((ROOT / "tests/fixtures/calls.json").read_text()) if "input_schema" in case]
PAIR = {"type": "array", "items": [{"type": "integer"}, {"type": "string"}], "additionalItems": False}
MORE_SCHEMAS = {
    "with_id": {"$id": "urn:example:a", "properties": {"a": {"$ref": "#/$defs/A"}}, "$defs": {"A": {"type": "string"}}},
    "id_alone": {"$id": "urn:example:b", "properties": {"a": {"type": "string"}}},
    "closed_tuple": {"properties": {"pair": PAIR}},
    "draft_07_tuple": {"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"pair": PAIR}},
    "refers_to_its_root": {"properties": {"next": {"$ref": "#"}}},
    "keywords_as_names": {"properties": {"items": {"type": "string"}, "$id": {"type": "string"}, "default": True}},
}
NAMES = [
    "two words",
    "a/b",
    "get{x}",
    "{x}",
    "why?",
    "100%",
    "a%20b",
    "a b",
    "a#b",
    "天气",
    "时间",
    "a.b",
    "a-b",
    "a_b",
]


def tool_of(case):
    output = {"outputSchema": case["output_schema"]} if "output_schema" in case else {}
    return {"name": case["why"], "inputSchema": case["input_schema"], **output}


TOOLS = {
    "cases": [tool_of(case) for case in CASES],
    "schemas": [{"name": name, "inputSchema": {"type": "object"} | schema} for name, schema in MORE_SCHEMAS.items()],
    # Each has a schema of its own, so that two names that shared a model would show.
    "names": [{"name": name, "inputSchema": {"type": "object", "title": name}} for name in NAMES],
}


class AwkwardTools(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        script = str(HERE / "awkward_server.py")
        servers = {name: {"command": sys.executable, "args": [script, json.dumps(TOOLS[name])]} for name in TOOLS}
        cls.gateway = cls.enterClassContext(built_in(servers))

    def test_specs_are_valid_and_whole(self):
        for server, tools in TOOLS.items():
            with self.subTest(server=server):
                spec = self.gateway.spec(server)
                specs.assert_holds(self, spec, tools)
                specs.assert_valid(self, spec)

    def test_a_validator_can_follow_the_references_and_accepts_good_arguments(self):
        spec = self.gateway.spec("cases")
        for case in CASES:
            with self.subTest(case["why"]):
                request = specs.schema_of(operations(spec)[case["why"]]["requestBody"])
                arguments = json.loads(case.get("arrives", case["arguments"]))
                Draft202012Validator(request | {"components": spec["components"]}).validate(arguments)

    def test_each_name_reaches_its_own_tool(self):
        for name in NAMES:
            with self.subTest(name):
                self.assertEqual(self.gateway.body("names", name, {}), name)
