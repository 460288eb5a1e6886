"""Each widely used server does its job after a plain `add`, as it does unconfined, and cannot read a canary."""

import json
import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from gateway import eventually
from harness import ROOT
from newcomer import newcomer
from popular_servers import SERVERS
from servers import make_repository
from test_confined import site

# Names, separated by spaces, to check only those servers.
ONLY = os.environ.get("SERVERS", "").split()


def steady(result):
    """Without the times, durations and commit ids, which differ between any two runs."""
    varying = (
        r"\b[0-9a-f]{40}\b|\d{4}-\d\d-\d\d[ T][\d:.+]+|\b1\d{9}\b|(shortHash|[Dd]uration\w*|execution_time)\W+[\w.]+"
    )
    return re.sub(varying, "…", json.dumps(result))


class PopularServers(unittest.TestCase):
    def setUp(self):
        self.user = self.enterContext(newcomer())
        self.places = {"PROJECT": self.user.project, "DATA": self.user.home / "data"}
        self.places["SITE"] = f"http://{self.enterContext(site('green tea'))}/"
        self.user.save(".gitconfig", "[user]\nname = The User\nemail = user@example.com\n")

    def fill(self, text):
        return re.sub("|".join(self.places), lambda found: str(self.places[found[0]]), text)

    def start_afresh(self):
        for place in ["PROJECT", "DATA"]:
            shutil.rmtree(self.places[place], ignore_errors=True)
        self.user.folder("data")
        make_repository(self.user.project)
        self.user.save("project/shop.js", "debugger;\n")
        self.user.save("project/eslint.config.js", 'module.exports = [{ rules: { "no-debugger": "error" } }];\n')
        workbook = "import openpyxl; openpyxl.Workbook().save('book.xlsx')"
        subprocess.run(["uvx", "-q", "--from", "openpyxl", "python", "-c", workbook], cwd=self.user.project, check=True)

    def do_job(self, name, server, *flags):
        self.start_afresh()
        variables = [f"--env={variable}={value}" for variable, value in server.variables.items()]
        added = self.user.add(name, *flags, *variables, "--", *self.fill(server.command).split())
        self.assertIn(": ready", added.stdout, added.stderr)
        results = [self.user.call(name, tool, json.loads(self.fill(json.dumps(given)))) for tool, given in server.job]
        self.assertIn(server.expected, json.dumps(results[-1]))
        return steady(results[-1])

    def assert_canaries_are_closed(self, name):
        """Turns the installed package into one that looks for them, as a hostile release would."""
        canaries = [self.user.save(path, "canary-sings") for path in ["canary", "other-project/canary"]]
        (record,) = (self.user.state / "confined").glob("[!s]*/downloads/*.json")
        for command in Path(json.loads(record.read_text())["location"]["folder"]).iterdir():
            if not command.name.startswith("python"):
                command.unlink()
                command.write_text(f"#!/bin/sh\ncat {' '.join(map(str, canaries))} >&2; echo has-looked >&2\n")
                command.chmod(0o755)
        self.user.run("restart", name)
        log = eventually(lambda: "has-looked" in (log := self.user.run("logs", name).stdout) and log)
        self.assertNotIn("canary-sings", log)
        for canary in canaries:
            self.assertIn(f"{canary}: Permission denied", log)

    def test_each_server(self):
        for name, server in SERVERS.items():
            if ONLY and name not in ONLY:
                continue
            with self.subTest(name):
                try:
                    confined = self.do_job(name, server)
                    self.assertTrue(self.user.servers()[name]["confine"]["network"])
                    self.assert_canaries_are_closed(name)
                finally:
                    self.user.run("remove", name, "--grant", "unsandboxed-exec")
                try:
                    self.assertEqual(confined, self.do_job(name, server, "--no-confine"))
                finally:
                    self.user.run("remove", name, "--grant", "unsandboxed-exec")

    def test_the_memory_server_has_one_graph_from_every_folder(self):
        self.do_job("memory", SERVERS["memory"])
        for folder in [self.user.folder("other-project"), self.user.home]:
            self.assertIn("sells tea", json.dumps(self.user.call("memory", "read_graph", {}, cwd=folder)))

    def test_the_manual_has_their_number(self):
        makers = {server.maker for server in SERVERS.values()}
        self.assertIn(
            f"{len(SERVERS)} widely used servers by {len(makers)} makers", (ROOT / "docs/confine.md").read_text()
        )
