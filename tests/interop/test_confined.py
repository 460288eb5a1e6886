"""Real servers from npm and PyPI, downloaded and run under `confine`."""

import contextlib
import http.server
import json
import sys
import tempfile
import threading
import unittest
from pathlib import Path

from gateway import built_in, eventually, home_with
from harness import ROOT
from servers import PACKAGES, make_files, make_repository

UVX = str(Path(sys.executable).with_name("uvx"))


def filesystem(folder, network):
    version = json.loads((PACKAGES / "server-filesystem/package.json").read_text())["version"]
    # The server itself would serve the whole of the parent.
    args = ["-y", f"@modelcontextprotocol/server-filesystem@{version}", str(folder), str(folder.parent)]
    return {"command": "npx", "args": args, "confine": {"write": [str(folder)], "network": network}}


def git(repository, network):
    args = ["--with", "mcp<2", "mcp-server-git==2026.10.10"]
    return {"command": UVX, "args": args, "confine": {"write": [repository], "network": network}}


class Confined(unittest.TestCase):
    def check(self, network):
        with tempfile.TemporaryDirectory() as scratch:
            files, private = Path(make_files(Path(scratch, "files"))), make_files(Path(scratch, "private"))
            repository = make_repository(Path(scratch, "repository"))
            with built_in({"files": filesystem(files, network), "git": git(repository, network)}) as gateway:
                specs = [f"/{server}/openapi.json" for server in ["files", "git"]]
                eventually(lambda: all(gateway.get(spec).is_success for spec in specs), seconds=120)
                gateway.body("files", "write_file", {"path": str(files / "new.txt"), "content": "written"})
                self.assertEqual((files / "new.txt").read_text(), "written")
                refused = gateway.call("files", "read_text_file", {"path": f"{private}/plain.txt"})
                self.assertIn("EACCES", refused.text)
                gateway.body("git", "git_add", {"repo_path": repository, "files": ["plain.txt"]})
                gateway.body("git", "git_commit", {"repo_path": repository, "message": "second"})
                self.assertIn("second", gateway.body("git", "git_log", {"repo_path": repository}))

    def test_with_the_network(self):
        self.check(network=True)

    def test_with_no_network(self):
        self.check(network=False)


@contextlib.contextmanager
def site(body):
    """Gives the address of a server that answers everything with this."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("content-type", "text/plain")
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def from_manual(name, host):
    block = (ROOT / "docs/confine.md").read_text().split("```json")[1].split("```")[0]
    return json.loads(block.replace("docs.example.com", host))["mcpServers"][name]


class ListedHosts(unittest.TestCase):
    def check(self, name, use, *flags):
        with site("the listed page") as listed, site("another page") as other:
            entry = from_manual(name, listed)
            entry["args"] += flags
            with built_in({name: entry}) as gateway:
                eventually(lambda: gateway.get(f"/{name}/openapi.json").is_success, seconds=180)
                self.assertIn("the listed page", use(gateway, f"http://{listed}/").text)
                refused = use(gateway, f"http://{other}/")
                self.assertNotIn("another page", refused.text)
                self.assertIn(other, refused.headers.get_list("x-mcpo-tools-refused"))

    def test_the_fetch_server(self):
        self.check("fetch", lambda gateway, url: gateway.call("fetch", "fetch", {"url": url}), "--allow-private-ips")

    def test_the_playwright_server_with_chromium(self):
        def visit(gateway, url):
            reply = gateway.call("browser", "browser_navigate", {"url": url})
            return gateway.call("browser", "browser_snapshot", {}) if reply.is_success else reply

        self.check("browser", visit)


class Outdated(unittest.TestCase):
    def test_the_real_npm_and_uv_are_asked(self):
        memory = {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-memory"], "disabled": True}
        with home_with({"memory": memory, "time": {"command": "uvx", "args": ["mcp-server-time==0.6.2"]}}) as home:
            rows = json.loads(home.run("outdated", "--json").stdout)["outdated"]
        self.assertEqual([(row["version"], row["latest"][:2]) for row in rows], [(None, "20"), ("0.6.2", "20")])


class ConfinedExec(unittest.TestCase):
    def test_an_agent_goes_from_a_search_to_a_call(self):
        package = {"registryType": "pypi", "identifier": "mcp-server-time", "version": "2026.10.10"}
        server = {"name": "example.a/time", "description": "Time", "version": "1", "packages": [package]}
        with site(json.dumps({"servers": [{"server": server}]})) as registry, home_with({}) as home, home.up():
            home.env |= {"MCPO_PRIVILEGES": "CONFINED_EXEC", "MCPO_REGISTRY_URL": f"http://{registry}"}
            entry = home.invoke("mcpo_search_registry", query="time")["results"][0]["server_config"]
            self.assertTrue(home.invoke("mcpo_upsert_server", server_name="time", server_config_json=entry)["ok"])
            self.assertTrue(home.invoke("mcpo_get_server", server_name="time", wait_seconds=50)["confined"])
            call = {"server_name": "time", "tool_name": "get_current_time", "arguments_json": {"timezone": "UTC"}}
            self.assertEqual(home.invoke("mcpo_call_tool", **call)["body"]["timezone"], "UTC")
