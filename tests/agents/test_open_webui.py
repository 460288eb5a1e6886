"""The team guide, followed word for word with the real Open WebUI: one connection, four people and two groups."""

import json
import re
import subprocess
import sys
import unittest
from pathlib import Path

import agents
import httpx
from gateway import BINARY, ROOT, eventually
from harness import free_port
from model import ABSENT, ChatCompletions, Model, Step
from newcomer import newcomer

HERE = Path(__file__).parent
WEBUI = ROOT / "target/open-webui-venv/bin"
GUIDE = (ROOT / "docs/team.md").read_text()
PEOPLE = {
    "one@support.example": {"search", "comment", "close"},
    "two@support.example": {"search", "comment", "close"},
    "three@sales.example": {"search", "comment"},
}


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


def answers(url):
    try:
        return httpx.get(url, trust_env=False)
    except httpx.TransportError:
        return None


class OpenWebUi(unittest.TestCase):
    def shell(self, script, **variables):
        ran = subprocess.run(
            ["sh", "-ec", script], cwd=self.user.home, env=self.user.env | variables, capture_output=True, text=True
        )
        self.assertEqual(ran.returncode, 0, ran.stderr)

    def start(self, command, url, **variables):
        log = self.enterContext(open(self.user.home / "log", "a"))
        process = self.enterContext(
            subprocess.Popen(command, cwd=self.user.home, env=self.user.env | variables, stdout=log, stderr=log)
        )
        self.addCleanup(process.kill)
        self.assertTrue(eventually(lambda: answers(url), 300), (self.user.home / "log").read_text())

    def setUp(self):
        self.user = self.enterContext(newcomer())
        self.user.env["PATH"] += f":{Path(BINARY).parent}"
        self.model = self.enterContext(Model(ChatCompletions))
        self.addCleanup(self.model.shutdown)
        self.start([sys.executable, HERE / "tickets_server.py"], "http://tickets.example:9000/")
        self.user.save(".config/mcpo-tools/config.json", blocks("json")[0])
        self.shell(blocks("sh")[0])

        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.start(
            [WEBUI / "open-webui", "serve", "--host", "127.0.0.1", "--port", str(port)],
            f"{self.url}/health",
            DATA_DIR=str(self.user.folder("webui")),
            WEBUI_SECRET_KEY=agents.KEY,
            OFFLINE_MODE="true",
            RAG_EMBEDDING_ENGINE="openai",
            BYPASS_EMBEDDING_AND_RETRIEVAL="true",
            ENABLE_OLLAMA_API="false",
            BYPASS_MODEL_ACCESS_CONTROL="true",
            OPENAI_API_BASE_URL=self.model.url,
            OPENAI_API_KEY=agents.KEY,
            **dict(line.split("=", 1) for line in (self.user.home / "webui.env").read_text().splitlines()),
        )
        self.administrator = self.account("signup", "administrator@example.com")

    def account(self, route, email, token="none"):
        account = {"name": email, "email": email, "password": agents.KEY, "role": "user"}
        headers = {"Authorization": f"Bearer {token}"}
        return (
            httpx.post(f"{self.url}/api/v1/auths/{route}", json=account, headers=headers, timeout=60)
            .raise_for_status()
            .json()["token"]
        )

    def chat(self, token, tool, choice="No"):
        """What the model was shown of its call, the forms that the person saw, and our tools on offer."""
        self.model.follow([Step("", f"tickets__{tool}", {})])
        forms = json.loads(subprocess.check_output([WEBUI / "python", HERE / "chat.py", self.url, token, choice]))
        offered = {name.split("__")[1] for name in self.model.offered if "tickets__" in name}
        return "".join(self.model.results), forms, offered

    def test_each_person_has_their_own_tools_credential_approvals_and_history(self):
        for email, tools in PEOPLE.items():
            with self.subTest(email):
                token = self.account("add", email, self.administrator)
                self.assertIn("http://tools.example:8000/#view=credentials", self.chat(token, "mcpo_set_up")[0])
                self.shell(blocks("sh")[1], PERSON=email, TOKEN=f"token-of-{email}")
                self.assertEqual(self.chat(token, "search"), (json.dumps(f"done for {email}"), [], tools))
                for choice, words in [("No", "a person has said no"), ("Yes", f"done for {email}")]:
                    shown, forms, _ = self.chat(token, "comment", choice)
                    self.assertIn(words, shown)
                    self.assertRegex("".join(forms), "^tickets/comment")
                history = self.user.run("history", "--user", email, "--json").stdout.splitlines()
                self.assertEqual([json.loads(line)["outcome"] for line in history], ["ok", "declined", "ok"])
        shown, _, offered = self.chat(self.account("add", "four@example.com", self.administrator), "search")
        self.assertEqual((shown or ABSENT, offered), (ABSENT, set()))
