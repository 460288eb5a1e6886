"""A call on the page, while it runs and once it has ended."""

import base64
import json
import sys
import tempfile
from pathlib import Path

from gateway import eventually
from harness import ROOT
from page_case import FIXTURE, GRANT, IS_FIREFOX, PageCase, expect, reader, scripted


class Asked(PageCase):
    def setUp(self):
        self.notes = Path(self.enterContext(tempfile.TemporaryDirectory()), "notes")
        self.notes.touch()
        entry = {"command": sys.executable, "args": [str(ROOT / "tests/fixtures/questioning.py"), str(self.notes)]}
        rules = {"askTools": ["write", "read"], "readOnlyTools": ["confirm", "hold", "request", "notify", "about"]}
        self.start({"fx": entry | rules | {"elicitation": True}}, *GRANT)
        self.open("fx")
        self.dialog = self.page.get_by_role("dialog")

    def run_tool(self, tool, **arguments):
        self.choose(tool)
        self.button("Edit as JSON").click()
        self.page.get_by_label("Arguments", exact=True).fill(json.dumps(arguments))
        self.button("Run").click()

    def note(self, line):
        with self.notes.open("a") as notes:
            notes.write(line + "\n")

    def test_keys_that_were_meant_for_another_field_answer_nothing(self):
        self.run_tool("confirm", tag="Which word?", until="go")
        self.page.get_by_label("Search tools").press_sequentially("5")
        self.note("go")
        self.page.keyboard.type("00", delay=150)
        expect(self.dialog).to_be_visible()
        expect(self.page.get_by_label("Search tools")).to_have_value("500")
        expect(self.button("Send")).to_be_enabled()
        self.page.keyboard.type("500\n")
        expect(self.dialog.get_by_label("word")).to_have_value("")
        self.button("Decline").click()
        expect(self.result()).to_contain_text('"action": "decline"')

    def test_a_question_that_is_answered_elsewhere_closes_and_says_so(self):
        self.choose("read")
        self.button("Run").click()
        expect(self.button("Deny")).to_be_visible()
        (pending,) = self.gateway.post("/@page/api", json={"ask": "pending"}).json()["calls"]
        self.assertEqual(self.home.run("allow", pending["id"], *GRANT).returncode, 0)
        expect(self.dialog).to_have_count(0)
        expect(self.result()).to_contain_text("withdrawn, or answered elsewhere")

    def test_choices_have_their_titles(self):
        heroes = {"type": "string", "oneOf": [{"const": "hero-1", "title": "The first"}]}
        pets = {"type": "string", "enum": ["a_91"], "enumNames": ["Cat"]}
        schema = {"type": "object", "properties": {"hero": heroes, "pet": pets}}
        self.run_tool("request", method="elicitation/create", params={"message": "Which?", "requestedSchema": schema})
        self.dialog.get_by_label("hero").select_option(label="The first")
        self.dialog.get_by_label("pet").select_option(label="Cat")
        self.button("Send").click()
        expect(self.result()).to_contain_text('"hero": "hero-1", "pet": "a_91"')

    def test_a_second_tool_runs_beside_a_long_call_on_a_server_that_has_asked(self):
        self.run_tool("confirm", tag="first")
        self.button("Decline").click()
        expect(self.result()).to_be_visible()
        self.run_tool("hold", until="never")
        self.assertTrue(eventually(lambda: "holding" in self.notes.read_text()))
        self.run_tool("about")
        expect(self.result()).to_contain_text("capabilities")

    def test_one_write_asks_once_and_a_no_is_in_a_persons_words(self):
        self.run_tool("write", tag="a")
        self.button("Run it").click()
        expect(self.result()).to_contain_text("200 ok")
        self.assertEqual(self.notes.read_text(), 'ran {"tag": "a"}\n')
        self.run_tool("read")
        self.button("Deny").click()
        expect(self.page.get_by_role("alert")).to_have_text("The tool has not run, since a person has said no")

    def test_progress_is_shown(self):
        self.run_tool("job")
        self.button("Run it").click()
        expect(self.page.get_by_role("status").filter(has_text="Running")).to_contain_text("halfway")
        self.look("progress")
        self.note("finish")
        expect(self.result()).to_contain_text("done")

    def test_leaving_during_a_call_is_warned_of(self):
        would_warn = "() => !dispatchEvent(new Event('beforeunload', {cancelable: true}))"
        self.run_tool("hold", until="go")
        expect(self.button("Stop")).to_be_visible()
        self.assertTrue(self.page.evaluate(would_warn))
        self.note("go")
        expect(self.result()).to_be_visible()
        self.assertFalse(self.page.evaluate(would_warn))


class Results(PageCase):
    def give(self, content):
        """The server reads its reply from a file, since that may be longer than a command line can be."""
        reply = Path(self.enterContext(tempfile.TemporaryDirectory()), "reply.json")
        reply.write_text(json.dumps({"content": content}))
        self.opened(scripted(reader("t"), reply_file=str(reply)), "t")
        self.button("Run").click()

    def saved(self, button):
        with self.page.expect_download() as saving:
            button.click()
        return saving.value.suggested_filename, Path(saving.value.path()).read_bytes()

    def test_of_many_blocks_the_first_are_shown_and_all_can_be_saved(self):
        self.give([{"type": "text", "text": f"row {number}"} for number in range(70_000)])
        expect(self.result()).to_contain_text("the first 50 of 70,000 blocks")
        expect(self.result().locator("pre").first).to_have_text("row 0")
        # Playwright does not see Firefox's downloads.
        if not IS_FIREFOX:
            self.assertEqual(len(json.loads(self.saved(self.button("Save all"))[1])["content"]), 70_000)

    def test_an_image_opens_at_full_size_and_any_file_can_be_saved(self):
        drawing = (
            b'<svg xmlns="http://www.w3.org/2000/svg" width="3000" height="900"><circle r="800" fill="teal"/></svg>'
        )
        document = b"%PDF-1.4\n" + bytes(range(256)) * 20_000
        image, sound, pdf = (base64.b64encode(content).decode() for content in [drawing, b"RIFF", document])
        self.give(
            [
                {"type": "image", "mimeType": "image/svg+xml", "data": image},
                {"type": "audio", "mimeType": "audio/wav", "data": sound},
                {"type": "resource", "resource": {"uri": "a:b", "mimeType": "application/pdf", "blob": pdf}},
            ]
        )
        expect(self.result().locator("audio")).to_be_visible()
        self.look("files")
        self.button("Full size").click()
        self.assertGreaterEqual(self.result().get_by_role("img").bounding_box()["width"], 3000)
        if not IS_FIREFOX:
            self.assertTrue(self.saved(self.button("Save").last) == ("result.pdf", document))


class Forms(PageCase):
    def test_an_empty_required_string_is_sent_and_enter_submits_one_line(self):
        tool = reader("t", text={"type": "string"})
        tool["inputSchema"]["required"] = ["text"]
        self.opened(scripted(tool), "t")
        field = self.page.get_by_label("text", exact=True)
        field.press("Enter")
        expect(self.result()).to_contain_text('"text": ""')
        for key in ["a", "Shift+Enter", "b", "Enter", "c", "Control+Enter"]:
            field.press(key)
        expect(self.result()).to_contain_text('"text": "a\\nb\\nc"')

    def test_on_a_narrow_screen_the_search_leads_back_to_the_open_tool(self):
        self.opened(FIXTURE, "echo")
        self.page.set_viewport_size({"width": 360, "height": 700})
        self.page.keyboard.press("/")
        expect(self.button("Run")).to_have_count(0)
        self.choose("echo")
        expect(self.button("Run")).to_be_visible()

    def test_a_log_follows_its_end_after_a_visit_to_another_view(self):
        self.start({"s": scripted({"name": "try"})})
        self.gateway.body("s", "try", {"code": "os.write(2, b'a line of the log\\n' * 1000)"})
        self.open()
        self.button("Log").click()
        log = self.page.get_by_role("group", name="Log")
        expect(log).to_contain_text("a line")
        self.go("Tools")
        self.go("Servers")
        self.gateway.body("s", "try", {"code": "os.write(2, b'the last words\\n')"})
        expect(log).to_contain_text("the last words")
        self.assertGreater(log.evaluate("log => log.scrollTop"), 1000)
