"""Two real REST services, added by their own documents, do a job through a script and through `/@mcp/`."""

import asyncio
import json
import subprocess
import unittest
from pathlib import Path

import manual
from direct import session_with
from gateway import HERE, KEY, home_with
from harness import ROOT, environment, free_port, listening

GRANT = ["--grant", "unsandboxed-exec"]

NOTES = """
const put = (path, body) => call("s", "put_api_contents_path", {path, body});
await put("notes", {type: "directory"});
for (const n of [1, 2, 3]) await put(`notes/${n} é.txt`, {type: "file", format: "text", content: `note ${n}`});
await call("s", "delete_api_contents_path", {path: "notes/2 é.txt"});
const {content} = await call("s", "get_api_contents_path", {path: "notes"});
return content.map((file) => file.name).sort();
"""
VECTORS = """
const place = {tenant: "default_tenant", database: "default_database"};
const {id} = await call("s", "create_collection", {...place, body: {name: "fruit"}});
const within = {...place, collection_id: id};
await call("s", "collection_add", {...within, body: {ids: ["apple", "pear"], embeddings: [[1, 0], [0, 1]]}});
const {ids} = await call("s", "collection_query", {...within, body: {query_embeddings: [[0.1, 0.9]], n_results: 1}});
return [within, ids];
"""


class Services(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        making = [ROOT / "scripts/python-env", HERE / "services.txt", ROOT / "target/services"]
        cls.programs = Path(subprocess.check_output(making, text=True).strip())

    def setUp(self):
        self.home = self.enterContext(home_with({}))
        self.gateway = self.enterContext(self.home.up())
        self.data = self.home.folder / "data"
        self.data.mkdir()
        self.port = free_port()

    def add(self, command, document, *flags):
        env = environment(HOME=self.data, ANONYMIZED_TELEMETRY="False")
        self.enterContext(listening(command, self.port, env))
        ran = self.home.run("add", "s", "--openapi", f"http://127.0.0.1:{self.port}{document}", *flags, *GRANT)
        self.assertIn("ready", ran.stdout, ran.stderr)

    def script(self, script):
        outcome = self.home.invoke("mcpo_run_script", script=script)
        self.assertIn("value", outcome)
        return outcome["value"]

    def over_mcp(self, *calls):
        async def run():
            url = f"{self.gateway.base_url}/@mcp/s"
            async with session_with(
                {"type": "http", "url": url, "headers": {"Authorization": f"Bearer {KEY}"}}
            ) as session:
                await session.list_tools()
                return [await session.call_tool(*call) for call in calls]

        return asyncio.run(run())

    def test_jupyter_server_with_swagger_in_yaml(self):
        options = ["--ip=127.0.0.1", f"--port={self.port}", "--allow-root", "--IdentityProvider.token=made-up-token"]
        command = [self.programs / "jupyter-server", *options, f"--ServerApp.root_dir={self.data}"]
        self.add(command, "/api/spec.yaml", "--header", "Authorization: token made-up-token")
        self.assertEqual(self.script(NOTES), ["1 é.txt", "3 é.txt"])
        _, read, missing = self.over_mcp(
            ("patch_api_contents_path", {"path": "notes/1 é.txt", "body": {"path": "first.txt"}}),
            ("get_api_contents_path", {"path": "first.txt"}),
            ("get_api_contents_path", {"path": "notes/2 é.txt"}),
        )
        self.assertEqual(
            [json.loads(read.content[0].text)["content"], (self.data / "first.txt").read_text()], ["note 1"] * 2
        )
        self.assertTrue(missing.isError and "404" in missing.content[0].text)

    def test_the_guide(self):
        options = ["--ip=127.0.0.1", f"--port={self.port}", "--allow-root", "--IdentityProvider.token=a-long-token"]
        command = [self.programs / "jupyter-server", *options, f"--ServerApp.root_dir={self.data}"]
        self.enterContext(listening(command, self.port, environment(HOME=self.data)))
        manual.follow(self, ROOT / "docs/rest.md", ports={"8888": self.port})
        self.assertEqual((self.data / "hello.txt").read_text(), "Hello")

    def test_chroma_with_openapi_3(self):
        command = [self.programs / "chroma", "run", "--host", "127.0.0.1", "--port", self.port, "--path", self.data]
        self.add(command, "/openapi.json")
        within, nearest = self.script(VECTORS)
        self.assertEqual(nearest, [["pear"]])
        _, left = self.over_mcp(
            ("collection_delete", within | {"body": {"ids": ["pear"]}}), ("collection_get", within | {"body": {}})
        )
        self.assertEqual(json.loads(left.content[0].text)["ids"], ["apple"])
