"""People who sign in as themselves, against oidc-provider, with the official SDK's client and with a browser."""

import asyncio
import base64
import json
import os
import re
import threading
import time
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import httpx
import jwt
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from gateway import HERE, eventually, home_with
from harness import free_port, listening
from mcp import ClientSession
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import OAuthClientMetadata
from page_case import FIXTURE, PageCase
from playwright.sync_api import expect
from servers import node_listening

CALLBACK = "http://127.0.0.1:9/callback"
SERVER = FIXTURE | {"confine": False}


def sign_in(address, login, cookies=None):
    """Sends each form on the way as that person. Gives the last address, and does not visit the SDK's callback."""
    with httpx.Client(trust_env=False, cookies=cookies) as browser:
        page = browser.get(address)
        while True:
            if page.next_request and str(page.next_request.url).startswith(CALLBACK):
                return str(page.next_request.url)
            if page.next_request:
                page = browser.send(page.next_request)
            elif form := re.search(r'<form[^>]*action="([^"]+)"', page.text):
                hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text))
                page = browser.post(page.url.join(form[1]), data={"login": login, "password": "any"} | hidden)
            else:
                return str(page.raise_for_status().url)


class Storage:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


async def with_sdk(url, login):
    """The tools that the SDK's client lists once it has signed in, and its access token. It calls the first."""
    storage, landed = Storage(), {}

    async def visit(address):
        landed.update(parse_qs(urlsplit(sign_in(address, login)).query))

    async def answer():
        return landed["code"][0], landed["state"][0]

    metadata = OAuthClientMetadata(redirect_uris=[CALLBACK], token_endpoint_auth_method="none")
    async with (
        httpx.AsyncClient(auth=OAuthClientProvider(url, metadata, storage, visit, answer), trust_env=False) as http,
        streamable_http_client(url, http_client=http) as (read, write, _),
        ClientSession(read, write) as session,
    ):
        await session.initialize()
        names = [tool.name for tool in (await session.list_tools()).tools]
        assert not names or not (await session.call_tool(names[0], {})).isError
    return names, storage.tokens.access_token


class Team:
    def start_team(self, servers, issuer=None):
        self.home = self.enterContext(home_with({}))
        self.gateway = self.enterContext(self.home.up())
        self.url = str(self.gateway.base_url).rstrip("/")
        if not issuer:
            port = free_port()
            variables = os.environ | {"PORT": str(port), "GATEWAY": self.url}
            self.enterContext(listening(["node", HERE / "identity_provider.mjs"], port, variables))
            issuer = f"http://127.0.0.1:{port}"
        identity = [{"issuer": issuer, "clientId": "page", "clientSecret": "made-up"}]
        groups = {"desk": {"claims": ["helpdesk"], "allowTools": ["*/about", "*/whoami"]}}
        gateway = {"publicUrl": self.url, "identity": identity}
        (self.home.folder / "config.json").write_text(
            json.dumps({"gateway": gateway, "groups": groups, "mcpServers": servers})
        )

    def post(self, route, token, **body):
        return self.gateway.post(route, json=body, headers={"Authorization": f"Bearer {token}"})

    def token_of(self, login):
        return asyncio.run(with_sdk(f"{self.url}/@tools/all/mcp", login))


class Tokens(Team, unittest.TestCase):
    def test_the_sdks_client_signs_in_by_itself_and_bad_tokens_are_refused(self):
        self.start_team({"fx": SERVER})
        _, brief = self.token_of("desk-brief@example.com")
        names, token = self.token_of("desk@example.com")
        self.assertEqual(names, ["fx__about"])
        self.assertIn("desk@example.com", self.home.run("history", "--user", "desk@example.com").stdout)
        self.assertEqual(self.token_of("other@example.com")[0], [])

        claims, header = jwt.decode(token, options={"verify_signature": False}), jwt.get_unverified_header(token)
        unsigned = base64.urlsafe_b64encode(b'{"alg":"none"}').decode().rstrip("=") + f".{token.split('.')[1]}."
        foreign = jwt.encode(claims, rsa.generate_private_key(65537, 2048), "RS256", header)
        for bad in [unsigned, foreign, jwt.encode(claims, "a-shared-secret-" * 2, "HS256")]:
            refusal = self.post("/fx/about", bad)
            self.assertEqual(refusal.status_code, 401)
            self.assertIn(f'resource_metadata="{self.url}/.well-known/', refusal.headers["www-authenticate"])
        self.assertTrue(eventually(lambda: "it has expired" in self.post("/fx/about", brief).text))
        self.assertEqual(self.post("/fx/about", token).status_code, 200)

    def test_keys_rotate_and_unknown_ones_do_not_flood_the_issuer(self):
        keys, fetches = {}, []

        class Issuer(BaseHTTPRequestHandler):
            def do_GET(self):
                fetches.append(self.path)
                public = [
                    jwt.algorithms.ECAlgorithm.to_jwk(key.public_key(), True) | {"kid": id} for id, key in keys.items()
                ]
                self.send_response(200)
                self.end_headers()
                self.wfile.write(json.dumps({"jwks_uri": f"{issuer}/keys", "keys": [{"kty": "new"}, *public]}).encode())

            def log_message(self, *_):
                pass

        server = self.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), Issuer))
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.shutdown)
        issuer = f"http://127.0.0.1:{server.server_port}"
        self.start_team({"fx": SERVER}, issuer)

        def status(key, id, **changes):
            claims = {"iss": issuer, "aud": self.url, "sub": "1", "email": "a@example.com", "groups": ["helpdesk"]}
            token = jwt.encode(claims | {"exp": int(time.time()) + 99} | changes, key, "ES256", {"kid": id})
            return self.post("/fx/about", token).status_code

        old, new = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        keys["old"] = old
        self.assertEqual([status(old, "old"), status(old, "old", aud="https://other.example")], [200, 401])
        keys = {"new": new}
        self.assertEqual([status(new, "new"), status(old, "old")], [200, 401])
        self.assertEqual({status(new, f"unknown-{number}") for number in range(50)}, {401})
        self.assertLess(fetches.count("/keys"), 10)

    def test_two_people_sign_in_to_a_remote_server_at_once_with_nothing_to_paste(self):
        remote = self.enterContext(node_listening(HERE / "oidc_server.mjs"))
        self.start_team({"wiki": {"per": "user", "url": f"{remote}/mcp"}, "fx": SERVER})
        tokens = {name: self.token_of(f"desk-{name}@example.com")[1] for name in ["one", "two"]}
        self.assertIn(f"{self.url}/#view=servers", self.post("/wiki/whoami", tokens["one"]).text)
        begun = {name: self.post("/@page/api", token, ask="sign_in", server="wiki") for name, token in tokens.items()}
        for name in reversed(begun):
            end = sign_in(begun[name].json()["address"], f"wiki-{name}", begun[name].cookies)
            self.assertIn(f"{self.url}/@page/callback?", end)
        for name, token in tokens.items():
            self.assertTrue(eventually(lambda token=token: self.post("/wiki/whoami", token).is_success))
            self.assertEqual(self.post("/wiki/whoami", token).json(), f"wiki-{name}")


class Page(Team, PageCase):
    def test_a_person_signs_in_at_the_provider_and_lands_where_they_were_sent(self):
        self.start_team({"own": SERVER | {"per": "user", "env": {"TOKEN": "${secret:TOKEN}"}}})
        self.page = self.new_page()
        self.page.goto(f"{self.url}/#state=planted&code=planted")
        expect(self.page.get_by_text("not begun in this tab")).to_be_visible()
        self.page.goto(f"{self.url}/#view=credentials")
        self.page.get_by_role("button", name="Continue with").click()
        self.page.get_by_placeholder("Enter any login").fill("desk@example.com")
        self.page.get_by_placeholder("and password").fill("any")
        self.button("Sign-in").click()
        self.button("Continue").click()
        self.page.get_by_label("Your TOKEN").fill("a-token-of-their-own")
        self.button("Save").click()
        expect(self.page.get_by_text("Saved.")).to_be_visible()
        self.assertEqual(self.home.run("secret", "list").stdout, "TOKEN (of user desk@example.com)\n")
