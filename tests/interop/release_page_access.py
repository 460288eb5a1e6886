"""Who gets into the page, and what other clients and other sites get."""

import http.server
import threading
import unittest

import httpx
from gateway import KEY, eventually
from page_case import FIXTURE, IS_FIREFOX, PageCase, expect


class Access(PageCase):
    def test_open_signs_in_once_and_the_key_goes_nowhere(self):
        self.start({})
        script, noted = self.home.folder / "browser", self.home.folder / "noted"
        script.write_text(f'#!/bin/sh\necho "$@" >{noted}.new && mv {noted}.new {noted}\n')
        script.chmod(0o700)
        address = self.home.run("open", BROWSER=str(script)).stdout.strip()
        self.assertTrue(eventually(noted.exists))
        self.assertEqual(noted.read_text().strip(), address)

        sent = []
        self.page.on("request", lambda request: sent.append(f"{request.url} {request.headers}"))
        self.page.goto(address)
        expect(self.page.get_by_text("mcpo-tools add time")).to_be_visible()
        self.look("empty")
        self.assertNotIn("ticket", self.page.url)
        self.assertNotIn(KEY, address + "".join(sent))
        self.page.reload()
        expect(self.page.get_by_role("heading", name="No servers yet")).to_be_visible()

        second = self.new_page()
        second.goto(address)
        expect(second.get_by_role("alert")).to_contain_text("has been used")

    def test_with_no_browser_it_prints_the_address_and_with_no_gateway_it_starts_one(self):
        self.start({})
        opened = self.home.run("open", BROWSER=str(self.home.folder / "missing"))
        self.assertEqual((opened.returncode, opened.stdout.startswith(self.url)), (0, True))
        self.open()
        self.running.close()
        expect(self.page.get_by_role("alert")).to_contain_text("The gateway does not answer")
        self.look("gone")
        self.assertIn("/#ticket=", self.home.run("open", "--no-browser").stdout)
        self.assertTrue(self.home.has_gateway())

    def test_a_servers_docs_ask_for_the_key_and_open_at_that_server_behind_a_root_path(self):
        self.start({"fx": FIXTURE, "a&b=c": FIXTURE}, "--root-path", "/my/tools")
        self.page.goto(f"{self.url}/my/tools/a&b=c/docs")
        self.page.get_by_label("API key").fill("wrong")
        self.page.keyboard.press("Enter")
        expect(self.page.get_by_role("alert")).to_contain_text("refuses that key")
        self.look("locked")
        self.page.get_by_label("API key").fill(f" {KEY} ")
        self.page.keyboard.press("Enter")
        expect(self.page.get_by_label("Server", exact=True)).to_have_value("a&b=c")
        expect(self.page.get_by_text("11 tools.")).to_be_visible()
        self.assertNotIn(KEY, self.page.url)
        self.page.goto(f"{self.url}/my/tools")
        expect(self.card("fx")).to_contain_text("ready")

    def test_programs_get_what_they_got_and_the_page_holds_no_data(self):
        self.start({"secret-name": FIXTURE})
        anyone = self.enterContext(httpx.Client(base_url=self.url, trust_env=False))
        for path in ["/docs", "/secret-name/docs", "/secret-name/openapi.json", "/openapi.json"]:
            self.assertEqual(anyone.get(path).status_code, 401, path)
            self.assertEqual(self.gateway.get(path, headers={"Accept": "text/html"}).status_code, 200, path)
        self.assertEqual(anyone.get("/", headers={"Accept": "application/json"}).status_code, 401)
        self.assertEqual(self.gateway.get("/").json(), {"detail": "Not Found"})
        self.assertNotIn("secret-name", anyone.get("/").text)
        self.assertEqual(anyone.post("/@page/api", json={"ask": "servers"}).status_code, 401)
        self.assertEqual(self.gateway.post("/@page/api", content="{").json()["error"], "bad_request")

        # The key gets no ticket, and a pass opens nothing but the page.
        self.assertEqual(self.gateway.post("/expect/mine").status_code, 404)
        self.assertEqual(self.gateway.post("/@page/enter").status_code, 401)
        ticket = {"Authorization": f"Bearer {self.address().split('=')[1]}"}
        passed = {"Authorization": f"Bearer {anyone.post('/@page/enter', headers=ticket).json()['pass']}"}
        asked = anyone.post("/@page/api", json={"ask": "pulse"}, headers=passed | {"Origin": "http://127.0.0.1:1"})
        self.assertEqual((asked.status_code, asked.headers.get("access-control-allow-origin")), (200, None))
        self.assertEqual(anyone.get("/openapi.json", headers=passed).status_code, 403)

    @unittest.skipIf(IS_FIREFOX, "Playwright does not get Firefox's own console messages")
    def test_no_other_site_can_frame_it_and_no_text_can_become_markup(self):
        self.start({})
        framing = f'<iframe src="{self.url}/"></iframe>'.encode()

        class Site(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n" + framing)

        site = self.enterContext(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Site))
        threading.Thread(target=site.serve_forever).start()
        self.addCleanup(site.shutdown)
        page = self.enterContext(self.browser.new_page())
        with page.expect_console_message(lambda line: "frame-ancestors" in line.text):
            page.goto(f"http://127.0.0.1:{site.server_port}/")
        page.goto(self.url)
        with self.assertRaisesRegex(Exception, "TrustedHTML"):
            page.evaluate("() => { document.body.innerHTML = '<b>' }")
