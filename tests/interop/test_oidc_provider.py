"""Sign-in against oidc-provider, through its own pages."""

import re
import subprocess
import time
import unittest

import httpx
from gateway import BINARY, HERE, home_with
from servers import node_listening


def agree(address, **typed):
    """Sends each form on the way, as a person would."""
    with httpx.Client(follow_redirects=True, trust_env=False) as browser:
        page = browser.get(address)
        for _ in range(8):
            if not (form := re.search(r'<form[^>]*action="([^"]+)"', page.text)):
                return
            hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text))
            page = browser.post(page.url.join(form[1]), data={"login": "person", "password": "any"} | typed | hidden)


class OidcProvider(unittest.TestCase):
    def check(self, flag, answer, grant):
        origin = self.enterContext(node_listening(HERE / "oidc_server.mjs"))
        home = self.enterContext(home_with({"s": {"url": f"{origin}/mcp"}}))
        gateway = self.enterContext(home.up())
        gateway.get("/s/openapi.json")
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        login = self.enterContext(subprocess.Popen([BINARY, "login", "s", flag], env=home.env, text=True, **pipes))
        self.addCleanup(login.kill)
        address = login.stdout.readline().strip()
        self.assertTrue(address, None if address else login.stderr.read())
        answer(address, login.stdout)
        self.assertEqual(login.wait(60), 0, login.stderr.read())
        for _ in range(2):
            time.sleep(2)
            self.assertEqual(gateway.body("s", "whoami", {}), "person")
        home.run("logout", "s")
        events = httpx.get(f"{origin}/events", trust_env=False).json()
        self.assertEqual([*events[:3], events[-1]], [grant, "refresh_token", "refresh_token", "revoked"])

    def test_registration_pkce_rotation_and_revocation(self):
        self.check("--no-browser", lambda address, _: agree(address), "authorization_code")

    def test_the_device_grant(self):
        def enter_code(address, printed):
            agree(address, user_code=printed.readline().strip())

        self.check("--device", enter_code, "urn:ietf:params:oauth:grant-type:device_code")
