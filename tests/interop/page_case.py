"""A gateway, and its page in headless Chromium, or in Firefox if PAGE_BROWSER says so.

With SCREENSHOTS set to a folder, each state is saved there.
"""

import contextlib
import json
import os
import shutil
import sys
import unittest
from pathlib import Path

from gateway import KEY, home_with
from harness import ROOT
from playwright.sync_api import expect, sync_playwright

FIXTURE = {"command": sys.executable, "args": [str(ROOT / "tests/fixtures/server.py")]}
GRANT = ["--grant", "unsandboxed-exec"]
# No name can be looked up, so the browser reaches nothing but the tests' own servers.
OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
FIREFOX_OFFLINE = {"network.dns.disabled": True, "network.proxy.type": 0, "network.dns.localDomains": "localhost"}
POPUPS = {"dom.disable_open_during_load": False}
IS_FIREFOX = os.environ.get("PAGE_BROWSER") == "firefox"
# Firefox cannot be told to emulate these.
NO_EMULATION = dict.fromkeys(["color_scheme", "reduced_motion", "forced_colors", "contrast"], "null")
AXE = (ROOT / "tests/interop/node_modules/axe-core/axe.min.js").read_text()
expect.set_options(timeout=30_000)


def scripted(*tools, **options):
    """A tool answers with the line that called it."""
    options = json.dumps({"tools": tools, "instructions": ""} | options)
    return {"command": sys.executable, "args": [str(ROOT / "tests/fixtures/scripted.py"), options]}


def reader(name, **properties):
    schema = {"type": "object", "properties": properties}
    return {"name": name, "inputSchema": schema, "annotations": {"readOnlyHint": True}}


class PageCase(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        playwright = cls.enterClassContext(sync_playwright())
        if IS_FIREFOX:
            firefox = {"executable_path": shutil.which("firefox-esr"), "firefox_user_prefs": FIREFOX_OFFLINE | POPUPS}
            cls.browser = playwright.firefox.launch(channel="moz-firefox", **firefox)
        else:
            cls.browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        cls.addClassCleanup(cls.browser.close)

    def start(self, servers, *flags):
        self.home = self.enterContext(home_with(servers))
        self.running = self.enterContext(contextlib.ExitStack())
        self.gateway = self.running.enter_context(self.home.up(*flags))
        self.url = str(self.gateway.base_url).rstrip("/")
        for name in servers:
            self.home.invoke("mcpo_get_server", server_name=name, wait_seconds=30)
        self.page = self.new_page()

    def new_page(self):
        options = NO_EMULATION if IS_FIREFOX else {"permissions": ["clipboard-read", "clipboard-write"]}
        context = self.browser.new_context(viewport={"width": 1200, "height": 760}, **options)
        page, faults = context.new_page(), []
        page.on("pageerror", lambda fault: faults.append(fault))

        def is_fault(line):
            # A refused request is logged too, and several tests provoke one. The other address is oidc-provider's form.
            return "Failed to load resource" not in line.text and "/interaction/" not in line.location["url"]

        page.on("console", lambda line: is_fault(line) and faults.append(line.text))
        self.addCleanup(self.assertEqual, faults, [])
        self.addCleanup(context.close)
        return page

    def address(self, *words, **variables):
        opened = self.home.run("open", "--no-browser", *words, **variables)
        self.assertEqual(opened.returncode, 0, opened.stderr)
        return opened.stdout.strip()

    def open(self, *words, **variables):
        self.page.goto(self.address(*words, **variables))
        expect(self.page.get_by_role("navigation")).to_be_visible()

    def opened(self, entry, tool):
        self.start({"s": entry})
        self.open("s")
        self.choose(tool)

    def add_person(self, name):
        return self.home.run("key", "add", name, *GRANT, MCPO_API_KEY=KEY).stdout.strip()

    def enter_key(self, key):
        self.page.get_by_label("API key").fill(key)
        self.button("Sign in").click()
        expect(self.button("Sign out")).to_be_visible()

    def go(self, tab):
        self.page.get_by_role("navigation").get_by_role("link", name=tab).click()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def card(self, server):
        return self.page.get_by_role("listitem").filter(has=self.page.get_by_role("heading", name=server, exact=True))

    def choose(self, tool):
        self.page.locator(".hits a").filter(has=self.page.get_by_text(tool, exact=True)).click()
        expect(self.page.get_by_role("heading", name=tool, exact=True)).to_be_focused()

    def result(self):
        return self.page.get_by_role("region", name="Result")

    def look(self, state):
        """Checks that the page fits a narrow window, and that axe-core finds nothing serious."""
        self.page.evaluate(AXE)
        for width, scheme in [(380, "dark"), (380, "light"), (1200, "dark"), (1200, "light")]:
            self.page.set_viewport_size({"width": width, "height": 760})
            if not IS_FIREFOX:
                self.page.emulate_media(color_scheme=scheme)
            if folder := os.environ.get("SCREENSHOTS"):
                self.page.screenshot(
                    path=Path(folder, f"{state}-{width}-{scheme}.png"), full_page=True, caret="initial"
                )
            self.assertLessEqual(self.page.evaluate("() => document.documentElement.scrollWidth"), width, state)
            found = self.page.evaluate("() => axe.run({preload: false})")["violations"]
            serious = [fault for fault in found if fault["impact"] in ("serious", "critical")]
            self.assertEqual([(fault["id"], fault["nodes"][0]["html"]) for fault in serious], [], f"{state} {scheme}")

    def run_confirmed(self):
        self.button("Run").click()
        self.button("Run it").click()
