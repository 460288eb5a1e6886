"""OAuth against the authorization server of the official Python SDK."""

import contextlib
import stat
import subprocess
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

import browser
from gateway import BINARY, RAW, home_with
from harness import free_port
from protected_server import protected_server

HINT = "mcpo-tools login wiki"
SECRET = "the-client-secret"


class Case(unittest.TestCase):
    def prepare(self, oauth=None, **options):
        self.provider = self.enterContext(protected_server(**options))
        self.home = self.enterContext(
            home_with({"wiki": {"url": self.provider.url} | ({"oauth": oauth} if oauth else {})})
        )
        self.home.env["MCPO_AUDIT_LOG"] = str(self.home.folder / "audit.jsonl")
        self.running = self.enterContext(contextlib.ExitStack())

    def up(self):
        self.gateway = self.running.enter_context(self.home.up())

    def start(self, oauth=None, **options):
        self.prepare(oauth, **options)
        self.up()

    def login(self):
        login = browser.login(self.home, "wiki")
        self.assertEqual(login.returncode, 0, login.stderr)
        self.assertIn("Signed in to wiki", login.stdout)
        return login

    def whoami(self):
        return self.gateway.body("wiki", "whoami", {})

    def files_with(self, text):
        files = [file for file in self.home.folder.rglob("*") if file.is_file()]
        return [file for file in files if text.encode() in file.read_bytes()]

    def assert_needs_login(self):
        reply = self.gateway.call("wiki", "whoami", {})
        self.assertEqual(reply.status_code, 503, reply.text)
        server = self.home.invoke("mcpo_get_server", server_name="wiki")
        self.assertEqual(server["state"], "needs_login", server)
        self.assertIn(HINT, server["hint"])
        return server


class SigningIn(Case):
    def test_every_tool_says_what_to_run(self):
        self.start()
        self.assert_needs_login()
        self.assertEqual(self.home.invoke("mcpo_list_servers")["servers"][0]["state"], "needs_login")
        tool = {"server_name": "wiki", "tool_name": "whoami"}
        for name, parameters in [
            ("mcpo_call_tool", tool),
            ("mcpo_get_tool_schema", tool),
            ("mcpo_list_tools", {"server_name": "wiki"}),
            ("mcpo_search_tools", {"query": "whoami"}),
        ]:
            with self.subTest(name):
                result = self.home.invoke(name, **parameters)
                self.assertIn(HINT, result.get("hint", ""), result)
        self.assertEqual(self.provider.clients, {})

    def test_in_a_browser_with_dynamic_registration(self):
        self.start()
        self.assert_needs_login()
        self.assertIn("wiki: ready", self.login().stdout)
        self.assertEqual([self.whoami()], list(self.provider.clients))
        self.assertEqual(self.provider.grants, ["authorization_code"])

    def test_before_any_gateway_runs(self):
        self.prepare()
        self.login()
        self.up()
        self.assertEqual([self.whoami()], list(self.provider.clients))

    def test_a_pasted_redirect_counts_only_with_the_right_state(self):
        self.start()
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        env = self.home.env | {"BROWSER": browser.__file__}
        login = self.enterContext(
            subprocess.Popen([BINARY, "login", "wiki", "--no-browser"], env=env, text=True, **pipes)
        )
        self.addCleanup(login.kill)
        redirect = browser.visit(login.stdout.readline().strip())
        wrong = redirect.replace("state=", "state=x").replace("code=", "code=x")
        browser.visit(wrong)
        _, remarks = login.communicate(f"{wrong}\n{redirect}\n", timeout=60)
        self.assertEqual(login.returncode, 0, remarks)
        self.assertEqual(remarks.count("not the address that this sign-in ends on"), 1, remarks)
        paths = [target.partition("?")[0] for target, _ in self.provider.requests]
        self.assertEqual((paths.count("/authorize"), paths.count("/token")), (1, 1))
        self.assertEqual([self.whoami()], list(self.provider.clients))

    def test_denied_consent(self):
        self.start()
        self.provider.consents = False
        login = browser.login(self.home, "wiki")
        self.assertEqual(login.returncode, 1)
        self.assertIn("access_denied The user said no", login.stderr)
        self.assert_needs_login()

    def test_without_registration_it_asks_for_a_client(self):
        self.start(registers=False)
        login = browser.login(self.home, "wiki")
        self.assertEqual(login.returncode, 1)
        self.assertIn("client_id", login.stderr)

    def check_given_client(self, secret):
        port = free_port()
        oauth = {"client_id": "mine", "callback_port": port} | ({"client_secret": secret} if secret else {})
        self.start(oauth, registers=False)
        self.provider.add_client("mine", secret, f"http://localhost:{port}/callback")
        self.assert_needs_login()
        self.login()
        self.provider.access_tokens.clear()
        self.assertEqual(self.whoami(), "mine")
        self.assertEqual(self.provider.grants, ["authorization_code", "refresh_token"])

    def test_a_given_public_client(self):
        self.check_given_client(None)

    def test_a_given_client_with_a_secret(self):
        self.check_given_client(SECRET)
        self.assertNotIn("tokens", [file.parent.name for file in self.files_with(SECRET)])


class ClientCredentials(Case):
    def start_with(self, secret):
        self.prepare({"client_id": "robot", "client_secret": secret}, registers=False, client_credentials=True)
        self.provider.add_client("robot", SECRET)
        self.up()

    def test_tokens_are_got_and_renewed_with_no_login(self):
        self.start_with(SECRET)
        self.assertEqual(self.whoami(), "robot")
        self.provider.access_tokens.clear()
        self.assertEqual(self.whoami(), "robot")
        self.assertEqual(self.provider.grants, ["client_credentials"] * 2)

    def test_a_wrong_secret_is_the_reason_given(self):
        self.start_with("another-secret")
        self.assertIn("invalid_client", self.assert_needs_login()["reason"])


class Renewal(Case):
    def test_callers_see_no_failure_while_tokens_expire(self):
        self.start()
        self.provider.lifetime = 4
        self.login()
        deadline = time.monotonic() + 60

        def keep_calling(_):
            statuses = set()
            while self.provider.grants.count("refresh_token") < 4 and time.monotonic() < deadline:
                statuses.add(self.gateway.call("wiki", "whoami", {}).status_code)
                time.sleep(0.2)
            return statuses

        with ThreadPoolExecutor(16) as pool:
            self.assertEqual(set().union(*pool.map(keep_calling, range(16))), {200})
        self.assertGreaterEqual(self.provider.grants.count("refresh_token"), 4)
        self.assertEqual(self.provider.reused, [])

    def test_one_refresh_serves_all_who_were_refused(self):
        self.start()
        self.login()
        self.provider.access_tokens.clear()
        with ThreadPoolExecutor(16) as pool:
            self.assertEqual(set(pool.map(lambda _: self.whoami(), range(16))), set(self.provider.clients))
        self.assertEqual((self.provider.grants, self.provider.reused), (["authorization_code", "refresh_token"], []))

    def check_new_login_after_losing(self, *stores):
        self.start()
        self.login()
        for store in stores:
            getattr(self.provider, store).clear()
        self.assert_needs_login()
        self.login()
        self.assertEqual(self.whoami(), list(self.provider.clients)[-1])

    def test_revoked_tokens_ask_for_a_login(self):
        self.check_new_login_after_losing("refresh_tokens", "access_tokens")

    def test_a_server_that_forgot_the_client_asks_for_a_login(self):
        self.check_new_login_after_losing("clients", "refresh_tokens", "access_tokens")


class StoredTokens(Case):
    def setUp(self):
        self.start()
        self.signed_in = self.login()

    def test_they_are_private_and_rotated_ones_survive_a_restart(self):
        for _ in range(2):
            self.provider.access_tokens.clear()
            self.assertIn(self.whoami(), self.provider.clients)
            [file] = self.files_with(self.provider.issued[-1])
            self.assertEqual((file.parent.name, stat.S_IMODE(file.stat().st_mode)), ("tokens", 0o600))
            self.running.close()
            self.up()
            self.assertIn(self.whoami(), self.provider.clients)
        self.assertEqual(self.provider.grants, ["authorization_code", "refresh_token", "refresh_token"])

    def test_they_do_not_follow_a_changed_url(self):
        other = self.enterContext(protected_server())
        # Before the other server stops, so that it has no connections to wait for.
        self.addCleanup(self.running.close)
        for provider, query in [(self.provider, "?tenant=2"), (other, "")]:
            with self.subTest(query=query):
                self.home.configure({"wiki": {"url": provider.url + query}})
                self.assert_needs_login()
                self.assertEqual({header for target, header in provider.requests if target == f"/mcp{query}"}, {None})
        self.assertEqual(self.provider.grants, ["authorization_code"])
        self.assertNotIn("/token", dict(other.requests))

    def test_logout_deletes_them_and_disconnects(self):
        logout = self.home.run("logout", "wiki")
        self.assertEqual((logout.returncode, logout.stdout), (0, "Signed out of wiki\n"), logout.stderr)
        self.assert_needs_login()
        self.assertEqual([file for token in self.provider.issued for file in self.files_with(token)], [])

    def test_a_second_logout_finds_none(self):
        self.home.run("logout", "wiki")
        self.assert_needs_login()
        self.assertEqual(self.home.run("logout", "wiki").stdout, "There are no tokens for wiki\n")

    def test_a_server_that_repeats_one_reveals_nothing(self):
        said = [self.signed_in.stdout, self.signed_in.stderr]
        for fail in ["false", "true"]:
            call = self.home.run("-v", "call", "wiki", "repeat_token", f"fail:={fail}")
            raw = self.gateway.call("wiki", "repeat_token", {"fail": fail == "true"}, headers=RAW)
            for text in [call.stdout + call.stderr, raw.text]:
                self.assertIn("you sent ***", text)
                said.append(text)
            self.provider.access_tokens.clear()
        said += [self.home.run(*words).stdout for words in [["logs", "wiki"], ["show", "wiki"], ["doctor"]]]
        self.assertIn("wiki/repeat_token", (self.home.folder / "audit.jsonl").read_text())
        for token in self.provider.issued:
            self.assertNotIn(token, "".join(said))
            self.assertLessEqual({file.parent.name for file in self.files_with(token)}, {"tokens"})
