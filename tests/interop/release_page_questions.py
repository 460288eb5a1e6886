"""Questions on the page."""

import sys
import tempfile
from pathlib import Path

from harness import ROOT
from page_case import PageCase
from playwright.sync_api import expect


class PageQuestions(PageCase):
    def setUp(self):
        self.notes = Path(self.enterContext(tempfile.TemporaryDirectory()), "notes")
        self.notes.touch()
        entry = {"command": sys.executable, "args": [str(ROOT / "tests/fixtures/questioning.py"), str(self.notes)]}
        rules = {"askTools": ["write", "read"], "readOnlyTools": ["confirm"], "elicitation": True}
        self.start({"fx": entry | rules}, "--grant", "unsandboxed-exec")

    def test_a_pending_call_is_allowed_there(self):
        self.assertEqual(self.gateway.call("fx", "write", {"tag": "<b>a</b>"}).status_code, 428)
        self.open()
        self.go("Pending")
        expect(self.page.get_by_role("group", name="Arguments")).to_contain_text('"tag": "<b>a</b>"')
        self.look("pending")
        self.button("Allow").click()
        expect(self.page.get_by_text("It runs once")).to_be_visible()
        self.assertEqual(self.gateway.body("fx", "write", {"tag": "<b>a</b>"}), {"tag": "<b>a</b>"})

    def test_the_gateway_asks_in_a_dialog(self):
        self.open("fx")
        self.choose("read")
        self.button("Run").click()
        self.button("Deny").click()
        expect(self.page.get_by_text("a person has said no")).to_be_visible()
        self.button("Run").click()
        expect(self.page.get_by_role("dialog")).to_contain_text("Run the tool read of the server fx")
        self.look("approval")
        self.button("Allow").click()
        expect(self.result()).to_contain_text("200")

    def test_a_servers_form_is_filled_in_there(self):
        self.open("fx")
        self.choose("confirm")
        self.button("Edit as JSON").click()
        self.page.get_by_label("Arguments", exact=True).fill('{"tag": "Which word?"}')
        self.button("Run").click()
        dialog = self.page.get_by_role("dialog", name="The server fx asks")
        dialog.get_by_label("word").fill("mine")
        self.look("elicitation")
        self.button("Send").click()
        expect(self.result()).to_contain_text('"word": "mine"')
