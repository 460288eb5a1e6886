"""All that the page holds belongs to the person who has signed in, and its words are for them."""

import time

import browser
from gateway import KEY
from page_case import FIXTURE, GRANT, PageCase, expect
from protected_server import protected_server

OPEN = FIXTURE | {"confine": False}
PERSONAL = OPEN | {"per": "user", "env": {"TOKEN": "${secret:TOKEN}"}}


class People(PageCase):
    def as_person(self, name, place=""):
        key = self.add_person(name)
        self.page.goto(f"{self.url}/#{place}")
        self.enter_key(key)
        return key

    def call_as(self, key, tool, arguments):
        return self.gateway.call("fx", tool, arguments, headers={"Authorization": f"Bearer {key}"})

    def test_the_next_person_finds_nothing_of_the_last(self):
        self.start({"fx": OPEN, "mine": PERSONAL})
        self.as_person("a", "view=tools&server=fx&tool=echo")
        self.page.get_by_label("text", exact=True).fill("private words")
        self.run_confirmed()
        expect(self.result()).to_contain_text("private words")
        self.go("Credentials")
        self.page.get_by_label("Your TOKEN").fill("never saved")
        self.home.run("key", "remove", "a", *GRANT)
        expect(self.page.get_by_role("alert")).to_contain_text("refuses that key")
        self.enter_key(self.add_person("b"))
        expect(self.page.locator(".visitor strong")).to_have_text("b")
        expect(self.page.get_by_label("Your TOKEN")).to_have_value("")
        self.go("Tools")
        self.choose("echo")
        expect(self.page.get_by_label("text", exact=True)).to_have_value("")
        expect(self.page.get_by_role("main")).not_to_contain_text("private words")

    def test_signing_out_ends_the_session(self):
        self.start({})
        self.open()
        expect(self.page.locator(".visitor strong")).to_have_text("owner")
        headers = {"Authorization": "Bearer " + self.page.evaluate("key => sessionStorage[key]", "secret /")}
        self.button("Sign out").click()
        expect(self.page.get_by_label("API key")).to_be_visible()
        self.assertEqual(self.gateway.post("/@page/api", json={"ask": "pulse"}, headers=headers).status_code, 401)

    def test_each_pending_call_is_named_and_a_wait_is_no_failure(self):
        self.start({"fx": OPEN | {"askTools": ["echo"]}}, *GRANT)
        keys = [self.add_person(name) for name in "ab"]
        for key in keys:
            self.assertEqual(self.call_as(key, "echo", {"text": "same"}).status_code, 428)
        self.call_as(keys[1], "fail", {"message": "no"})
        self.open()
        self.go("Pending")
        expect(self.page.locator("main .badge")).to_have_count(2)
        self.assertCountEqual(self.page.locator("main .badge").all_text_contents(), "ab")
        self.look("pending-people")

        self.go("Activity")
        expect(self.page.get_by_label("By server")).to_contain_text("3 calls, 1 failed")
        expect(self.page.locator("tbody tr").last).to_contain_text("needed a yes")
        expect(self.page.locator("tbody time").first).to_contain_text(time.strftime("%Y"))
        self.page.get_by_label("Person").select_option("b")
        expect(self.page.locator("tbody tr")).to_have_count(2)
        self.page.get_by_label("Outcome").select_option("failed")
        expect(self.page.locator("tbody tr")).to_have_count(1)
        expect(self.page.locator("tbody tr")).to_contain_text("the tool reported an error")

    def test_a_filter_reaches_past_the_latest_calls(self):
        self.start({"fx": FIXTURE, "rare": FIXTURE})
        self.gateway.call("rare", "fail", {"message": "no"})
        for number in range(210):
            self.gateway.call("fx", "echo" if number % 9 else "fail", {"text" if number % 9 else "message": "a"})
        self.open()
        self.go("Activity")
        expect(self.page.get_by_role("main")).to_contain_text("211 calls from")
        expect(self.page.get_by_label("By server")).to_contain_text("210 calls, 24 failed")
        self.page.get_by_label("Outcome").select_option("failed")
        expect(self.page.locator("tbody tr")).to_have_count(25)
        self.look("charts")
        self.page.get_by_label("Server", exact=True).select_option("rare")
        expect(self.page.locator("tbody tr")).to_have_count(1)

    def test_a_refused_token_leads_to_its_secret_which_can_be_removed(self):
        url = self.enterContext(protected_server()).url
        self.start({"wiki": {"url": url, "per": "user", "headers": {"Authorization": "Bearer ${secret:WIKI}"}}})
        self.as_person("a", "view=credentials")
        self.page.get_by_label("Your WIKI").fill("a-wrong-token")
        self.page.keyboard.press("Enter")
        expect(self.page.get_by_text("set", exact=True)).to_be_visible()
        self.go("Servers")
        expect(self.card("wiki")).to_contain_text("refuses the token in the secret WIKI")
        expect(self.button("Sign in")).to_have_count(0)
        self.look("refused-token")
        self.card("wiki").get_by_role("link", name="Credentials").click()
        self.button("Remove").click()
        expect(self.page.get_by_text("missing", exact=True)).to_be_visible()
        self.assertNotIn("a-wrong-token", (self.home.folder / "secrets.json").read_text())
        self.go("Servers")
        expect(self.card("wiki").get_by_role("alert")).to_contain_text("WIKI")
        expect(self.page.get_by_role("main")).not_to_contain_text("mcpo-tools", use_inner_text=True)

    def test_a_sign_in_outlasts_the_idle_time_takes_enter_and_can_be_undone(self):
        provider = self.enterContext(protected_server())
        self.start({"wiki": {"url": provider.url, "per": "user", "idleSeconds": 1}})
        key = self.as_person("a", "view=tools&server=wiki")
        expect(self.page.get_by_role("main")).to_contain_text("wiki (needs sign-in)")
        self.go("Servers")
        self.page.evaluate("() => { window.open = () => null }")
        self.button("Sign in").click()
        address = self.page.get_by_role("link", name="Continue at").get_attribute("href")
        time.sleep(5)
        self.assertEqual(self.page.get_by_label("paste its address").count(), 1)
        self.page.get_by_label("paste its address").fill(browser.visit(address))
        self.page.keyboard.press("Enter")
        expect(self.button("Undo sign-in")).to_be_visible()
        self.button("Undo sign-in").click()
        expect(self.card("wiki")).to_contain_text("needs sign-in")
        refused = self.gateway.call("wiki", "whoami", {}, headers={"Authorization": f"Bearer {key}"})
        self.assertEqual(refused.json()["detail"]["state"], "needs_login")
        # The SDK refuses this request from a client with no secret. oidc-provider's test shows a token being revoked.
        self.assertIn(("/revoke", None), provider.requests)

    def test_the_filter_knows_the_words_on_the_cards(self):
        wiki = {"url": self.enterContext(protected_server()).url}
        self.start({"wiki": wiki} | {f"off{number}": FIXTURE | {"disabled": True} for number in range(5)})
        self.page.goto(self.url)
        self.enter_key(KEY)
        self.page.get_by_label("Filter servers").fill("needs sign-in")
        expect(self.page.get_by_role("heading", level=2)).to_have_text(["wiki"])
