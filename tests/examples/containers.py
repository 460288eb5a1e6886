"""Validates the Compose and Kubernetes examples, and runs their commands with their settings, outside any container."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

import httpx
import jwt
import kubernetes_validate
import yaml
from harness import ROOT, environment, free_port, listening, postgres

BINARY, EXAMPLES = ROOT / "target/debug/mcpo-tools", ROOT / "examples"
DOCKERFILE = (ROOT / "Dockerfile").read_text()
IMAGE_VARIABLES = dict(re.findall(r"(MCPO_\w+)=(\S+)", DOCKERFILE))
SECRETS = {"MCPO_API_KEY": "the-key", "MCPO_SERVE_TOKEN": "the-token"}
SIGNING_SECRET = "made-up-" * 4
CALL = {"server_name": "time", "tool_name": "get_current_time", "arguments_json": '{"timezone": "Asia/Tokyo"}'}


class Containers(unittest.TestCase):
    def run_together(self, config, services):
        """Each service is a name, arguments and variables. Returns a client of the last, which uses that name."""
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (root / "config").mkdir()
        (root / "config/config.json").write_text(config)
        # The examples' server is installed here already.
        (root / "uvx").write_text(f'#!/bin/sh\nexec "{Path(sys.executable).parent}/$1"\n')
        (root / "uvx").chmod(0o700)
        ports = {name: free_port() for name, _, _ in services}
        for name, arguments, variables in services:
            local = {}
            for key, value in (IMAGE_VARIABLES | variables).items():
                value = re.sub(r"//([\w-]+):8000", lambda match: f"//127.0.0.1:{ports[match[1]]}", value)
                local[key] = f"{root}{value}" if value.startswith("/") else value
            words = [word.replace("0.0.0.0", "127.0.0.1").replace("8000", str(ports[name])) for word in arguments]
            self.env = environment(**local, PATH=f"{root}:{os.environ['PATH']}")
            self.enterContext(listening([BINARY, *words], ports[name], self.env))
            url = f"http://127.0.0.1:{ports[name]}"
            probe = httpx.get(f"{url}/ready", headers={"Host": "10.0.0.7:8000"}, trust_env=False, timeout=60)
            self.assertEqual(probe.json(), {"status": "ok"})
        headers = {"Host": f"{name}:8000", "Authorization": "Bearer the-token"}
        return self.enterContext(httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60))

    def test_compose_with_open_webui(self):
        folder, command = EXAMPLES / "open-webui", ["docker-compose", "config", "--format", "json"]
        variables = environment(WEBUI_SECRET=SIGNING_SECRET, WEBUI_KEY="the-webui-key")
        services = json.loads(subprocess.check_output(command, cwd=folder, env=variables))["services"]
        gateway, webui = services["gateway"], services["open-webui"]["environment"]
        client = self.run_together(
            (folder / "config/config.json").read_text(), [("gateway", gateway["command"], gateway["environment"])]
        )
        key = subprocess.check_output(
            [BINARY, "key", "add", "webui", "--grant", "unsandboxed-exec"], env=self.env, text=True
        )
        [connection] = json.loads(webui["TOOL_SERVER_CONNECTIONS"])
        self.assertEqual(
            (connection["url"], connection["key"]), ("http://gateway:8000/@tools/search/mcp", "the-webui-key")
        )
        claims = {"iss": "open-webui", "sub": "1", "email": "person@example.com", "exp": int(time.time()) + 300}
        client.headers["Authorization"] = f"Bearer {key.strip()}"
        client.headers["X-OpenWebUI-User-Jwt"] = jwt.encode(claims, webui["FORWARD_USER_INFO_HEADER_JWT_SECRET"])
        message = {"jsonrpc": "2.0", "id": 1, "method": "initialize"}
        client.headers["Mcp-Session-Id"] = client.post("/@tools/search/mcp", json=message).headers["mcp-session-id"]
        message |= {"method": "tools/call", "params": {"name": "mcpo_call_tool", "arguments": CALL}}
        self.assertIn("is_dst", client.post("/@tools/search/mcp", json=message).text)

    def test_compose_with_replicas(self):
        command = ["docker-compose", "-f", "compose.yaml", "-f", "compose.replicas.yaml", "config", "--format", "json"]
        variables = environment(WEBUI_SECRET=SIGNING_SECRET, DATABASE_PASSWORD="made-up", MCPO_STORE_KEY=SIGNING_SECRET)
        services = json.loads(subprocess.check_output(command, cwd=EXAMPLES / "open-webui", env=variables))["services"]
        replica = services["replica"]
        self.assertEqual((replica.get("ports"), services["gateway"].get("build")), (None, None))
        self.assertEqual([volume["target"] for volume in replica["volumes"]], ["/config"])
        variables = replica["environment"] | self.enterContext(postgres())
        config = (EXAMPLES / "open-webui/config/config.json").read_text()
        self.run_together(config, [("gateway", replica["command"], variables)])

    def test_kubernetes(self):
        texts = [(EXAMPLES / f"kubernetes/{name}.yaml").read_text() for name in ["gateway", "tools", "database"]]
        resources = [resource for text in texts for resource in yaml.safe_load_all(text)]
        services = []
        secrets = SECRETS | self.enterContext(postgres())
        for resource in resources:
            kubernetes_validate.validate(resource, "1.35", strict=True)
            if resource["kind"] == "Deployment":
                [container] = resource["spec"]["template"]["spec"]["containers"]
                variables = {item["name"]: item.get("value") or secrets[item["name"]] for item in container["env"]}
                services.append((resource["metadata"]["name"], container["args"], variables))
        client = self.run_together(resources[0]["data"]["config.json"], services)
        self.assertEqual(client.post("/mcpo_call_tool", json=CALL).json()["body"]["timezone"], "Asia/Tokyo")


unittest.main(verbosity=2)
