"""The memory server offers its whole graph as a resource too, so hiding its reading tools must hide that."""

import tempfile
import unittest
from pathlib import Path

from gateway import ADDED_TOOLS, home_with
from servers import npm_server
from test_direct_use import typescript, wrapped

READING_TOOLS = ["read_graph", "search_nodes", "open_nodes"]
ENTITY = {"name": "Ada", "entityType": "person", "observations": ["a private remark"]}


class HiddenResources(unittest.TestCase):
    def test_the_graph_cannot_be_read_as_a_resource_unless_the_entry_says_so(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        hiding = npm_server("memory", MEMORY_FILE_PATH=str(folder / "memory.jsonl")) | {"disabledTools": READING_TOOLS}
        home = self.enterContext(home_with({"hiding": hiding, "showing": hiding | {"resources": True}}))
        gateway = self.enterContext(home.up())
        gateway.body("hiding", "create_entities", {"entities": [ENTITY]})
        graph = {"uri": gateway.body("showing", "resources/list", {})["resources"][0]["uri"]}
        self.assertIn("a private remark", gateway.call("showing", "resources/read", graph).text)

        self.assertFalse(gateway.tools("hiding") & {*ADDED_TOOLS, *READING_TOOLS})
        self.assertEqual(gateway.call("hiding", "resources/read", graph).status_code, 404)
        *_, listed, read = typescript(wrapped(home, "hiding"), [["resources/list", {}], ["resources/read", graph]])
        self.assertEqual(listed["resources"], [])
        self.assertIn("-32602", str(read))
        self.assertNotIn("a private remark", str(read))
