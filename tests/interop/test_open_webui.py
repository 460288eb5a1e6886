"""Our specs as Open WebUI reads them, with two functions from its own package."""

import ast
import copy
import json
import os
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path

from gateway import built_in
from harness import ROOT, tools_of

WHEELS = ROOT / "target/open-webui"
TEXT = {"type": "string", "maxLength": 7}
DEFINED = {"$ref": "#/$defs/text"}
AWKWARD = {
    "anything": True,
    "first": {"anyOf": [TEXT, {"type": "null"}]},
    "second": {"$ref": "#/properties/first/anyOf/0"},
    "map": {"type": "object", "additionalProperties": DEFINED},
    "pair": {"type": "array", "items": [DEFINED, {"type": "integer"}], "additionalItems": False},
}


def converter():
    """The rest of that module needs all of Open WebUI."""
    if not any(WHEELS.glob("*.whl")):
        subprocess.run(
            [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", WHEELS, "open-webui==0.12.4"], check=True
        )
    module = ast.parse(zipfile.ZipFile(next(WHEELS.glob("*.whl"))).read("open_webui/utils/tools.py"))
    module.body = [
        part
        for part in module.body
        if getattr(part, "name", "") in {"resolve_schema", "convert_openapi_to_tool_payload"}
    ]
    names = {"copy": copy, "OPENAPI_HTTP_METHODS": {"post"}}
    exec(compile(module, "open_webui", "exec"), names)
    return names["convert_openapi_to_tool_payload"]


def loaded(tools, folder):
    (file := Path(folder, "tools.json")).write_text(json.dumps(tools))
    options = json.dumps({"tools_file": str(file)})
    with built_in(
        {"s": {"command": sys.executable, "args": [str(ROOT / "tests/fixtures/scripted.py"), options]}}
    ) as gateway:
        return converter()(gateway.spec("s"))


class OpenWebUi(unittest.TestCase):
    def setUp(self):
        self.folder = self.enterContext(tempfile.TemporaryDirectory())

    def test_awkward_schemas_keep_their_meaning(self):
        [tool] = loaded([{"name": "t", "inputSchema": {"properties": AWKWARD, "$defs": {"text": TEXT}}}], self.folder)
        pair = {"type": "array", "prefixItems": [TEXT, {"type": "integer"}], "items": {"not": {}}}
        expected = {
            "anything": {},
            "second": TEXT,
            "map": {"type": "object", "additionalProperties": TEXT},
            "pair": pair,
        }
        self.assertEqual(tool["parameters"]["properties"], AWKWARD | expected)

    def test_every_tool_of_the_corpus_and_the_cases_loads(self):
        data = Path(os.environ.get("MCPO_TOOLS_DATA", "no data"))
        if not data.is_dir():
            self.skipTest("MCPO_TOOLS_DATA names no folder")
        corpus = [
            tool for file in data.glob("corpus/*.openapi.json") for tool in tools_of(json.loads(file.read_text()))
        ]
        schemas = [tool["request_schema"] or {} for tool in corpus]
        for file in data.glob("cases/*.json"):
            json.loads(
                file.read_text(),
                object_hook=lambda part: schemas.append(part["inputSchema"]) or part if "inputSchema" in part else part,
            )
        tools = [{"name": f"t{number}", "inputSchema": schema} for number, schema in enumerate(schemas)]
        self.assertEqual(len(loaded(tools, self.folder)), len(tools))
