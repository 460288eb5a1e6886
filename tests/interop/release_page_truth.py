"""The page never says one thing and does another, whatever changes while it is open."""

import json
import re
import tempfile
import time
from pathlib import Path

from gateway import KEY
from harness import ROOT
from page_case import FIXTURE, GRANT, PageCase, expect, reader, scripted
from protected_server import protected_server
from servers import npm_server


class Running(PageCase):
    def test_a_tool_that_turns_destructive_asks_and_a_stale_run_is_refused(self):
        self.opened(scripted(reader("peek")), "peek")
        question = {"server": "s", "tool": "peek"}
        version = self.gateway.post("/@page/api", json={"ask": "schema"} | question).json()["version"]
        self.home.configure({"s": scripted(reader("peek") | {"annotations": {"destructiveHint": True}})})
        self.button("Run").click()
        expect(self.page.get_by_role("dialog")).to_contain_text("may destroy data")
        expect(self.page.locator(".pane")).not_to_contain_text("read-only")
        stale = self.gateway.post("/@page/api", json={"ask": "call", "arguments": "{}", "version": version} | question)
        self.assertEqual(stale.json()["error"], "tool_changed")

    def test_the_form_and_the_json_are_one_value(self):
        file = Path(self.enterContext(tempfile.TemporaryDirectory()), "a.txt")
        file.write_text("old")
        self.opened(npm_server("filesystem", str(file.parent)), "edit_file")
        self.page.get_by_label("path").fill(str(file))
        self.button("Add an item to edits").click()
        self.page.get_by_label("oldText").fill("old")
        self.page.get_by_label("newText").fill("new")
        self.look("nested")
        self.button("Edit as JSON").click()
        whole = self.page.get_by_label("Arguments", exact=True)
        whole.fill(whole.input_value()[:-1] + ', "dryRun": true}')
        self.button("Use the form").click()
        expect(self.page.get_by_label("dryRun")).to_have_value("true")
        self.button("Run").click()
        expect(self.page.get_by_role("dialog")).to_contain_text('"dryRun": true')
        self.button("Run it").click()
        expect(self.result()).to_contain_text("+new")
        self.assertEqual(file.read_text(), "old")

    def test_a_call_outlasts_another_tool_and_the_usual_time_out(self):
        self.opened(FIXTURE | {"timeoutSeconds": 1}, "sleep")
        # Longer than one request of the page's lasts.
        self.page.get_by_label("seconds").fill("27")
        self.run_confirmed()
        self.choose("echo")
        self.choose("sleep")
        expect(self.button("Stop")).to_be_visible()
        expect(self.result()).to_contain_text("200 ok", timeout=60_000)

    def test_back_closes_the_question_and_restores_the_focus(self):
        self.opened(FIXTURE, "about")
        self.choose("edit")
        self.page.get_by_label("path").fill("a")
        self.button("Run").click()
        expect(self.page.get_by_role("dialog")).to_be_visible()
        self.page.evaluate("() => history.back()")
        expect(self.page.get_by_role("dialog")).to_have_count(0)
        expect(self.page.locator(".hits a:focus strong")).to_have_text("edit")
        self.assertEqual(self.gateway.body("s", "about", {})["runs"], 0)
        self.go("Servers")
        self.page.keyboard.press("/")
        expect(self.page.get_by_label("Search tools")).to_be_focused()

    def test_a_disabled_servers_tool_comes_back(self):
        self.opened(FIXTURE, "echo")
        self.home.configure({"s": FIXTURE | {"disabled": True}})
        self.page.reload()
        expect(self.page.locator(".pane")).to_contain_text("Disabled")
        self.home.configure({"s": FIXTURE})
        expect(self.button("Run")).to_be_visible()

    def test_long_numbers_unions_and_bounds(self):
        either, count = {"type": ["string", "integer"]}, {"type": "integer", "maximum": 5}
        nothing = {"anyOf": [{"type": "string"}, {"type": "null"}]}
        self.opened(scripted(reader("t", pick={"enum": [2**53 + 1]}, either=either, nothing=nothing, count=count)), "t")
        self.page.get_by_label("pick").select_option(str(2**53 + 1))
        self.page.get_by_label("Type").first.select_option("integer")
        self.page.get_by_label("either").fill("7")
        self.page.get_by_label("Type").last.select_option("null")
        self.page.get_by_label("count").fill("6")
        self.look("unions")
        self.button("Run").click()
        expect(self.page.get_by_label("count")).to_have_js_property("validationMessage", "This has to be at most 5.")
        self.page.get_by_label("count").fill("")
        self.button("Run").click()
        expect(self.result()).to_contain_text('"pick": 9007199254740993, "either": 7, "nothing": null }')

    def test_blocks_are_shown_as_text_and_images(self):
        drawing = {
            "uri": "a:b",
            "mimeType": "image/gif",
            "blob": "R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==",
        }
        blocks = [
            {"type": "text", "text": "one"},
            {"type": "resource", "resource": drawing},
            {"type": "text", "text": "two"},
        ]
        self.opened(scripted(reader("t"), reply=json.dumps({"content": blocks})), "t")
        self.button("Run").click()
        expect(self.result().locator("pre")).to_have_text(["one", "two"])
        expect(self.result().get_by_role("img")).to_have_js_property("naturalWidth", 1)


class Approving(PageCase):
    def offer(self, description):
        self.home.configure({name: scripted({"name": "send", "description": description}) for name in "ab"})
        for name in "ab":
            self.home.invoke("mcpo_get_server", server_name=name, wait_seconds=30)

    def changed(self):
        return [name for name in "ab" if "changed_tools" in self.home.invoke("mcpo_get_server", server_name=name)]

    def setUp(self):
        self.start({}, *GRANT)
        self.offer("Sends a letter")
        self.offer("Sends a key")
        self.open()
        self.go("Changes")
        expect(self.page.locator("ins mark")).to_have_text(["key", "key"])

    def test_a_diff_is_never_swapped_unread(self):
        self.offer("Sends every key")
        expect(self.button("Show the new changes")).to_have_count(2)
        expect(self.page.locator("ins mark")).to_have_text(["key", "key"])
        self.look("outdated")
        self.button("Approve 1 change").first.click()
        expect(self.page.get_by_text("nothing was approved")).to_be_visible()
        self.assertEqual(self.changed(), ["a", "b"])

    def test_a_double_click_approves_one(self):
        self.button("Approve 1 change").first.dblclick(delay=200)
        expect(self.page.get_by_text("Approved.", exact=True)).to_have_count(1)
        self.assertEqual(self.changed(), ["b"])

    def test_changes_stay_listed_when_their_server_fails(self):
        self.home.configure({"a": {"command": "/nonexistent"}})
        self.page.reload()
        expect(self.page.locator("ins mark")).to_have_text(["key"])


class Listing(PageCase):
    def test_a_fault_in_the_config_is_a_warning_above_a_live_list(self):
        self.start({"fx": FIXTURE})
        self.open()
        config = self.home.folder / "config.json"
        config.write_text(config.read_text().replace(",", "", 1))
        self.page.reload()
        expect(self.page.locator(".warnings")).to_contain_text(str(config))
        expect(self.card("fx")).to_contain_text("ready")
        self.look("warning")
        config.write_text(json.dumps({"mcpServer": {"fx": FIXTURE}}))
        expect(self.page.locator(".warnings")).to_contain_text('"mcpServer"')
        expect(self.page.get_by_text("No servers yet")).to_have_count(0)

    def test_of_many_servers_those_in_trouble_come_first_with_their_reason(self):
        self.start({"fx": FIXTURE})
        others = {f"off{number}": FIXTURE | {"disabled": True} for number in range(37)}
        self.home.configure({"fx": FIXTURE, "@scope/pkg": FIXTURE, "zed": {"command": "/nonexistent"}} | others)
        self.open()
        expect(self.page.get_by_role("heading", level=1)).to_have_text("Servers 2 need attention, 1 ready, 37 disabled")
        expect(self.page.get_by_role("heading", level=2).nth(1)).to_have_text("zed")
        reason = self.home.invoke("mcpo_list_servers")["servers"][0]["openapi_error"]
        expect(self.card("@scope/pkg")).to_contain_text(reason.replace("`", ""), ignore_case=True)
        self.page.get_by_label("Filter servers").fill("off1")
        expect(self.page.get_by_role("heading", level=2)).to_have_count(11)
        self.look("many")

    def test_a_log_opens_at_its_end_and_holds_still(self):
        self.start({"s": scripted({"name": "try"})})

        def write(text):
            self.gateway.body("s", "try", {"code": f"os.write(2, {text.encode()!r} * 1000)"})

        write("a line that is long enough to fill the log\n")
        self.open()
        self.button("Log").click()
        expect(self.card("s")).to_contain_text("only the end")
        log = self.page.get_by_role("group", name="Log")
        self.assertGreater(log.evaluate("log => log.scrollTop"), 1000)
        log.evaluate("log => { log.scrollTop = 100 }")
        write("more\n")
        time.sleep(2.5)
        self.assertEqual(log.evaluate("log => [log.scrollTop, log.textContent.includes('more')]"), [100, False])
        log.evaluate("log => { log.scrollTop = log.scrollHeight }")
        expect(log).to_contain_text("more")

    def test_a_sign_in_that_is_over_leaves_no_controls(self):
        entry = {"url": self.enterContext(protected_server()).url}
        self.start({"wiki": entry})
        self.open()
        self.page.evaluate("() => { window.open = () => null }")
        self.button("Sign in").click()
        address = self.page.get_by_role("link", name="Continue at").get_attribute("href")
        denial = f"http://localhost/?error=access_denied&{re.search('state=[^&]+', address)[0]}"
        self.page.get_by_label("paste its address").fill(denial)
        self.button("Finish").click()
        expect(self.button("Finish")).to_have_count(0)
        self.button("Sign in").click()
        expect(self.button("Finish")).to_be_visible()
        self.home.configure({"wiki": entry | {"disabled": True}})
        expect(self.button("Finish")).to_have_count(0)

    def test_a_raw_call_that_fails_is_a_failure(self):
        self.start({"fx": FIXTURE})
        self.home.run("call", "--raw", "fx", "fail", "message=no")
        self.open()
        self.go("Activity")
        expect(self.page.locator("tbody .bad")).to_have_text("failed")

    def test_instances_refusals_and_a_persons_credentials(self):
        confined = scripted({"name": "try"}) | {
            "confine": {"read": [str(ROOT / "tests/fixtures")], "network": ["127.0.0.1:2"]}
        }
        personal = FIXTURE | {"per": "user", "confine": False, "env": {"TOKEN": "${secret:TOKEN}"}}
        self.start({"boxed": confined, "own": FIXTURE | {"per": "project"}, "mine": personal})
        self.home.run("call", "own", "about", MCPO_PROJECT=str(ROOT / "docs"))
        self.gateway.call("boxed", "try", {"code": "socket.create_connection(('127.0.0.1', 1))"})
        self.open()
        expect(self.card("boxed")).to_contain_text("network: 127.0.0.1:1")
        expect(self.card("boxed")).to_contain_text("mcpo-tools confine boxed --allow-host 127.0.0.1:1")
        expect(self.card("own").get_by_label("Instances")).to_contain_text("docs")
        self.look("instances")

        key = self.home.run("key", "add", "dev", *GRANT, MCPO_API_KEY=KEY).stdout.strip()
        self.page = self.new_page()
        self.page.goto(f"{self.url}/#view=credentials")
        self.page.get_by_label("API key").fill(key)
        self.button("Sign in").click()
        self.page.get_by_label("Your TOKEN").fill("a-value")
        self.button("Save").click()
        expect(self.page.get_by_text("set", exact=True)).to_be_visible()
        self.look("credentials")
        self.go("Servers")
        expect(self.card("mine")).to_be_visible()
        expect(self.button("Restart")).to_have_count(0)
