"""Finding and running tools on the page."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from gateway import BINARY, HERE, eventually
from markup_server import MARKUP, NAME
from page_case import FIXTURE, IS_FIREFOX, PageCase, expect
from servers import STAY_LOCAL, make_files, npm_server, python_server


class Tools(PageCase):
    def run_copied_command(self):
        self.button("Copy").click()
        expect(self.button("Copied")).to_be_visible()
        # Firefox lets no script read the clipboard unasked.
        shown = "document.querySelector('.command code').textContent"
        command = self.page.evaluate(f"() => {shown if IS_FIREFOX else 'navigator.clipboard.readText()'}")
        env = self.home.env | {"PATH": f"{Path(BINARY).parent}:{os.environ['PATH']}"}
        return json.loads(subprocess.check_output(["sh", "-c", command], env=env))

    def test_the_agents_search_and_a_read_only_call_by_keyboard(self):
        files = make_files(Path(self.enterContext(tempfile.TemporaryDirectory()), "files"))
        servers = {"files": npm_server("filesystem", files), "time": python_server("time", "--local-timezone", "UTC")}
        self.start(servers)
        self.open()
        self.go("Tools")
        expect(self.page.get_by_text("16 tools.")).to_be_visible()
        self.look("tools")
        query = "convert a time between zones"
        self.page.get_by_label("Search tools").fill(query)
        hits = self.home.invoke("mcpo_search_tools", query=query, limit=20)["results"]
        expect(self.page.locator(".hits strong")).to_have_text([hit["tool"] for hit in hits])

        keys = self.page.keyboard
        for key in ["Tab", "Tab", "Enter"]:
            keys.press(key)
        expect(self.page.get_by_role("heading", name="convert_time")).to_be_focused()
        keys.press("Tab")
        for value in ["Europe/London", "16:30", "Asia/Tokyo"]:
            keys.press("Tab")
            keys.type(value)
        keys.press("Control+Enter")
        expect(self.result()).to_contain_text('"timezone": "Asia/Tokyo"')
        self.look("result")
        self.assertEqual(self.run_copied_command()["target"]["timezone"], "Asia/Tokyo")
        self.page.get_by_text("Schema of the arguments").click()
        expect(self.page.locator(".folds")).to_contain_text('"source_timezone": {')

    def test_choices_text_and_an_image(self):
        self.start({"everything": npm_server("everything", "stdio", **STAY_LOCAL)})
        self.open("everything")
        self.choose("get-annotated-message")
        self.page.get_by_label("messageType").select_option("success")
        self.button("Run").click()
        expect(self.result().locator("pre")).to_have_text("Operation completed successfully")
        self.page.get_by_label("includeImage").select_option("true")
        self.button("Run").click()
        expect(self.result().get_by_role("img")).to_have_js_property("naturalWidth", 20)
        self.look("image")

    def test_a_tool_that_may_write_asks_first_and_json_is_the_fallback(self):
        self.start({"fx": FIXTURE})
        self.open("fx")
        self.choose("edit")
        self.page.get_by_label("path").fill("it's.txt")
        self.button("Add an item to edits").click()
        self.page.get_by_label("old_text").fill("a")
        self.page.get_by_label("labels").fill("[{")
        self.button("Run").click()
        expect(self.page.get_by_label("labels")).to_be_focused()
        self.page.get_by_label("labels").fill("")
        self.button("Run").click()
        self.look("confirm")
        self.page.keyboard.press("Escape")
        self.assertEqual(self.gateway.body("fx", "about", {})["runs"], 0)

        self.button("Edit as JSON").click()
        whole = self.page.get_by_label("Arguments", exact=True)
        expect(whole).to_have_value("""{"path": "it's.txt", "edits": [{"old_text": "a"}]}""")
        whole.fill('{"path": "p", "edits": [], "labels": {"id": 12345678901234567891}}')
        self.run_confirmed()
        expect(self.result()).to_contain_text('"id": 12345678901234567891')
        self.assertEqual(self.gateway.body("fx", "about", {})["runs"], 1)

    def test_a_large_result_comes_in_pieces_and_a_slow_call_can_be_stopped(self):
        self.start({"fx": FIXTURE})
        self.open("fx")
        self.choose("echo")
        self.page.get_by_label("text", exact=True).fill("a😀")
        self.page.get_by_label("times").fill("2000000")
        self.run_confirmed()
        expect(self.result()).to_contain_text("30,000 of 6,000,000 characters")
        self.button("Show more").click()
        self.assertEqual(self.result().locator("pre").text_content(), "a😀" * 20_000)
        self.look("large")
        # Playwright does not see Firefox's downloads.
        if not IS_FIREFOX:
            with self.page.expect_download() as saving:
                self.button("Save all").click()
            self.assertTrue(Path(saving.value.path()).read_text() == "a😀" * 2_000_000)

        marker = self.home.folder / "marker"
        self.choose("sleep")
        self.page.get_by_label("seconds").fill("600")
        self.page.get_by_label("marker").fill(str(marker))
        self.run_confirmed()
        self.assertTrue(eventually(marker.exists, 30))
        self.button("Stop").click()
        self.assertTrue(eventually(marker.with_suffix(".cancelled").exists, 30))

    def test_markup_stays_text_in_every_view_and_in_the_command(self):
        server = "<b onclick=window.hacked=1>'"
        self.start({server: {"command": sys.executable, "args": [str(HERE / "markup_server.py"), "/nonexistent"]}})

        def assert_harmless(state):
            self.look(state)
            self.assertIsNone(self.page.evaluate("() => window.hacked"))
            expect(self.page.locator("main script, main b, main img[src=x]")).to_have_count(0)

        self.open()
        self.button("Log").click()
        expect(self.card(server)).to_contain_text(MARKUP)
        assert_harmless("markup-servers")

        self.card(server).get_by_role("link").click()
        self.choose(NAME)
        expect(self.page.locator(".description")).to_have_text(MARKUP)
        self.page.get_by_label(NAME).fill(MARKUP)
        self.page.get_by_label("choice").select_option(label=MARKUP)
        self.page.get_by_label("__proto__").fill("7")
        self.button("Run").click()
        expect(self.result().get_by_role("img")).to_have_js_property("naturalWidth", 9)
        expect(self.result()).to_contain_text(json.dumps(MARKUP))
        self.assertEqual(self.run_copied_command()[0], {NAME: MARKUP, "choice": MARKUP, "__proto__": 7})
        assert_harmless("markup-result")

        self.page.get_by_label("choice").select_option("1")
        self.button("Run").click()
        expect(self.result().get_by_role("alert")).to_contain_text(MARKUP)
        assert_harmless("markup-error")

        self.go("Activity")
        expect(self.page.locator("tbody tr").first).to_contain_text(NAME + server)
        assert_harmless("markup-activity")
