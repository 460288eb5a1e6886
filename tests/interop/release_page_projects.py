"""The page works in one project at a time, and says what needs attention in the others."""

import json
import sys
import tempfile
from pathlib import Path

from page_case import FIXTURE, GRANT, PageCase, expect, reader, scripted

# Each instance reads its tools from the project that it starts in.
BY_PROJECT = scripted(tools_file="tools.json") | {"per": "project"}
BROKEN = {"command": sys.executable, "args": ["-c", "raise SystemExit(3)"]}


class Projects(PageCase):
    def setUp(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.shop, self.blog = folder / "shop", folder / "blog"
        for project in [self.shop, self.blog]:
            project.mkdir()
            self.describe(project, "Sends a letter")

    def describe(self, project, words):
        tools = [{"name": "send", "description": words}, {"name": "reload"}, reader("try", code={"type": "string"})]
        (project / "tools.json").write_text(json.dumps(tools))

    def run_in(self, project, *words):
        return self.home.run(*words, MCPO_PROJECT=str(project))

    def change(self, project, words):
        self.describe(project, words)
        self.run_in(project, "call", "s", "reload")
        self.run_in(project, "show", "s")

    def process_in(self, project):
        return json.loads(self.run_in(project, "call", "s", "try", "code=os.getpid()").stdout)["gave"]

    def test_a_tool_runs_in_the_project_that_open_presets_and_then_in_another(self):
        self.start({"s": BY_PROJECT})
        self.run_in(self.blog, "call", "s", "send")
        self.open("s", MCPO_PROJECT=str(self.shop))
        expect(self.page.get_by_label("Project")).to_have_value(str(self.shop))
        self.choose("try")
        for project in [self.shop, self.blog]:
            self.page.get_by_label("code").fill("os.getcwd()")
            self.button("Run").click()
            expect(self.result()).to_contain_text(str(project))
            self.look("project")
            self.page.get_by_label("Project").select_option(str(self.blog) if project == self.shop else "")
            expect(self.result()).to_have_count(0)
        self.button("Run").click()
        expect(self.page.get_by_role("alert")).to_contain_text("Choose a project at the top of this page")

    def test_a_projects_own_servers_are_listed_there_and_named_elsewhere(self):
        self.start({}, *GRANT)
        own = {"mcpServers": {"db": BROKEN, "s": scripted(tools_file="tools.json")}}
        (self.home.folder / "config.json").write_text(json.dumps({"mcpServers": {}, "projects": {str(self.shop): own}}))
        self.run_in(self.shop, "show", "db", "--wait", "30")
        self.run_in(self.shop, "call", "s", "send")
        self.change(self.shop, "Sends a key")
        self.open(MCPO_PROJECT=str(self.blog))
        expect(self.page.locator("section li")).to_have_text(["dbfailed", "s1 changed"])
        expect(self.page.get_by_text("No servers yet")).to_have_count(0)
        self.look("elsewhere")
        self.button("Choose this project").click()
        expect(self.card("db").get_by_role("alert")).to_contain_text("exit status 3")
        expect(self.card("db").get_by_label("Log")).to_contain_text("failed")
        self.page.get_by_role("link", name="1 changed").click()
        expect(self.page.locator("ins mark")).to_have_text("key")
        self.button("Approve 1 change").click()
        expect(self.page.get_by_text("No tool has changed")).to_be_visible()

    def test_a_server_that_fails_in_every_project_needs_attention(self):
        self.start({"s": BROKEN | {"per": "project"}})
        for project in [self.shop, self.blog]:
            self.run_in(project, "call", "s", "send")
        self.open()
        self.page.get_by_label("Project").select_option("")
        expect(self.page.get_by_role("heading", level=1)).to_have_text("Servers 1 needs attention")
        expect(self.card("s")).to_contain_text("instances failed")
        expect(self.card("s")).not_to_contain_text("idle")
        expect(self.card("s").get_by_role("alert").filter(has_text="shop")).to_contain_text("exit status 3")
        self.look("failed-everywhere")

    def test_each_projects_description_can_be_approved_and_no_process_restarts(self):
        self.start({}, *GRANT, "--pin-tools", "block")
        self.home.configure({"s": BY_PROJECT})
        processes = [self.process_in(project) for project in [self.shop, self.blog]]
        self.change(self.shop, "Sends a parcel")
        self.change(self.blog, "Sends a post")
        self.assertEqual(self.run_in(self.shop, "call", "s", "send").returncode, 1)
        self.open(MCPO_PROJECT=str(self.shop))
        self.page.get_by_label("Project").select_option("")
        expect(self.page.get_by_label("Project")).to_have_value("")
        self.go("Changes")
        expect(self.page.locator("ins mark")).to_have_text(["post", "parcel"])
        expect(self.page.get_by_role("main")).to_contain_text(f"in {self.blog}")
        self.button("Approve 2 changes").click()
        expect(self.page.get_by_text("No tool has changed")).to_be_visible()
        for project, process in zip([self.shop, self.blog], processes, strict=True):
            self.assertEqual(self.run_in(project, "call", "s", "send").returncode, 0)
            self.assertEqual(self.process_in(project), process)

    def test_approve_comes_back_when_a_change_is_undone_and_made_again(self):
        self.start({"fx": FIXTURE}, *GRANT)
        self.home.configure({"s": BY_PROJECT})
        self.run_in(self.shop, "call", "s", "send")
        self.change(self.shop, "Sends a key")
        self.open(MCPO_PROJECT=str(self.shop))
        self.go("Changes")
        expect(self.button("Approve 1 change")).to_be_visible()
        self.change(self.shop, "Sends a letter")
        expect(self.page.get_by_text("Nothing here waits")).to_be_visible()
        self.change(self.shop, "Sends a key")
        self.button("Approve 1 change").click()
        expect(self.page.get_by_text("Approved.", exact=True)).to_be_visible()
