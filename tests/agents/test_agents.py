"""Each agent, in both modes: reading and writing in two repositories, a deny rule, an approval, and `disconnect`."""

import json
import subprocess
import unittest
from pathlib import Path

import agents
from gateway import eventually
from model import ABSENT, Step
from newcomer import newcomer
from screen import screen

MODES = ["--import", "--wrap"]
GRANT = ["--grant", "unsandboxed-exec"]


class Checks:
    def connect(self, mode):
        self.mode, self.user = mode, self.enterContext(newcomer())
        self.projects = [self.user.folder(name) for name in ["shop", "blog"]]
        for project in self.projects:
            subprocess.run(["git", "init", "-q", project], check=True)
            (project / "name.txt").write_text(f"this is the {project.name}")
        self.agent = self.kind(self.user, self.projects)
        self.addCleanup(self.agent.model.server_close)
        self.addCleanup(self.agent.model.shutdown)
        self.before = self.agent.file.read_bytes()
        connected = self.user.run("connect", self.agent.name, mode, *GRANT, cwd=self.projects[0])
        self.assertIn("Imported files: ready", connected.stdout, connected.stderr)

    def ask_for_writes(self):
        self.assertEqual(self.user.run("connect", self.agent.name, "--ask", "writes").returncode, 0)

    def step(self, tool, **arguments):
        words = tool.replace("_", " ")
        if self.mode == "--wrap":
            return Step(words, tool, arguments)
        call = {"server_name": "files", "tool_name": tool, "arguments_json": json.dumps(arguments)}
        return Step(words, "mcpo_call_tool", call)

    def write(self, name):
        return self.step("write_file", path=name, content="green tea")

    def test_it_works_in_each_repository_within_its_rules_and_is_put_back(self):
        for mode in MODES:
            with self.subTest(mode):
                self.connect(mode)
                for project in self.projects:
                    moving = self.step("move_file", source="name.txt", destination="moved.txt")
                    read, _, moved = self.agent.do(
                        project, self.step("read_text_file", path="name.txt"), self.write("new.txt"), moving
                    )
                    self.assertIn(f"this is the {project.name}", read)
                    self.assertEqual((project / "new.txt").read_text(), "green tea")
                    self.assertFalse((project / "moved.txt").exists())
                    self.assertEqual(moved == ABSENT, mode == "--wrap", moved)
                    self.assertLessEqual(moved.count("hint"), 1, "the model is shown the error once")
                self.assertEqual(self.user.run("disconnect", self.agent.name).returncode, 0)
                self.assert_is_put_back()

    def assert_is_put_back(self):
        self.assertEqual(self.agent.file.read_bytes(), self.before)


class AskedOnThePage(Checks):
    def test_its_person_is_asked_on_the_page(self):
        for mode in MODES:
            with self.subTest(mode):
                self.connect(mode)
                self.ask_for_writes()
                project = self.projects[0]
                (shown,) = self.agent.do(project, self.write("unasked.txt"))
                self.assertIn("needs a person's yes", shown)
                self.assertNotRegex(shown, "mcpo-tools allow|http|ticket")
                self.user.env["BROWSER"] = str(Path(__file__).with_name("page_visitor.py"))
                for answer, words in [("deny", "a person has said no"), ("allow", "Successfully wrote")]:
                    self.user.save("answer", answer)
                    self.assertIn(words, self.agent.do(project, self.write(f"{answer}.txt"))[0])
                self.assertEqual({path.name for path in project.glob("*.txt")}, {"name.txt", "allow.txt"})


class AskedOnItsScreen(Checks):
    def test_only_a_yes_on_its_screen_writes(self):
        for mode in MODES:
            with self.subTest(mode):
                self.connect(mode)
                self.ask_for_writes()
                project = self.projects[0]
                (shown,) = self.agent.do(project, self.write("headless.txt"))
                self.assertIn("has not run", shown)
                self.assertNotIn("a person has said no", shown)
                with screen(self.user, project, self.screen_command()) as shown:
                    self.await_prompt(shown)
                    for number, (keys, is_yes) in enumerate(self.answers):
                        self.agent.model.follow([self.write(f"{number}.txt")])
                        shown.press(agents.PROMPT, "Enter")
                        question = shown.wait_for("Allow it?")
                        self.assertRegex(question, f'"path": "{number}.txt", "content": "green tea"')
                        shown.press(*keys)
                        self.wait_for_result(shown)
                        self.assertEqual((project / f"{number}.txt").exists(), is_yes, (keys, shown.text()))
                self.assertFalse((project / "headless.txt").exists())

    def wait_for_result(self, shown):
        self.assertTrue(eventually(lambda: self.agent.model.results, 15), shown.text())


class ClaudeCode(AskedOnItsScreen, unittest.TestCase):
    kind = agents.ClaudeCode
    # Escape; No and then Accept; Decline; and Accept with no choice.
    answers = [
        (["Escape"], False),
        (["Right", "Down", "Space", "Down", "Enter"], False),
        (["Down", "Right", "Enter"], False),
        (["Down", "Enter"], True),
    ]

    def await_prompt(self, shown):
        shown.wait_for("keep manual mode")
        shown.press("Escape")
        shown.wait_for("for shortcuts")

    def screen_command(self):
        return self.agent.screen

    def assert_is_put_back(self):
        """It writes its own state into the same file."""
        self.assertEqual(json.loads(self.agent.file.read_text())["mcpServers"], json.loads(self.before)["mcpServers"])


class Codex(AskedOnItsScreen, unittest.TestCase):
    kind = agents.Codex
    answers = [(["2"], False), (["Escape"], False), (["1"], True)]

    def await_prompt(self, shown):
        shown.wait_for("for shortcuts")

    def screen_command(self):
        return [*self.agent.screen, *self.agent.without_own_question()]


class GeminiCli(AskedOnThePage, unittest.TestCase):
    kind = agents.GeminiCli


class Opencode(AskedOnThePage, unittest.TestCase):
    kind = agents.Opencode
