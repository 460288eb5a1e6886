"""Runs the built-in gateway, and speaks mcpo's HTTP interface to it or to the real mcpo."""

import contextlib
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import quote, unquote

import httpx
from harness import ROOT, environment, free_port, listening

HERE = Path(__file__).resolve().parent
BINARY = os.environ["INTEROP_BINARY"]
# All home folders share this, since compiling the component takes longer than most tests.
COMPILED = ROOT / "target/interop-compiled"
KEY = "the-key"
RAW = {"Prefer": "return=mcp"}
# The gateway adds these to a server that has resources or prompts.
ADDED_TOOLS = {"resources/list", "resources/read", "prompts/list", "prompts/get"}


class Gateway(httpx.Client):
    def __init__(self, url):
        super().__init__(base_url=url, headers={"Authorization": f"Bearer {KEY}"}, timeout=60, trust_env=False)

    def spec(self, server):
        reply = self.get(f"/{server}/openapi.json")
        assert reply.status_code == 200, f"the spec of {server}: {reply.status_code} {reply.text}"
        return reply.json()

    def tools(self, server):
        return set(operations(self.spec(server)))

    def call(self, server, tool, arguments, **options):
        return self.post(f"/{server}/{quote(tool)}", json=arguments, **options)

    def body(self, server, tool, arguments):
        reply = self.call(server, tool, arguments)
        assert reply.status_code == 200, f"{server}/{tool} {arguments}: {reply.status_code} {reply.text}"
        return reply.json()


def operations(spec):
    """By tool name. An id that starts with `call_` marks a path in which the name is percent-encoded."""
    posts = ((path[1:], item["post"]) for path, item in spec["paths"].items())
    return {unquote(name) if post["operationId"].startswith("call_") else name: post for name, post in posts}


class Home:
    """A home folder, and the commands that a person runs on it."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.env = environment(MCPO_TOOLS_HOME=folder, MCPO_CONFIG_PATH=self.folder / "config.json")
        COMPILED.mkdir(mode=0o700, exist_ok=True)
        (self.folder / "compiled").symlink_to(COMPILED)

    def configure(self, servers):
        draft = self.folder / "draft.json"
        draft.write_text(json.dumps({"mcpServers": servers}))
        draft.replace(self.env["MCPO_CONFIG_PATH"])

    def run(self, *words, **variables):
        env = self.env | variables
        return subprocess.run([BINARY, *words], env=env, input="", capture_output=True, text=True, timeout=60)

    def invoke(self, tool, **parameters):
        return json.loads(self.run("invoke", tool, json.dumps(parameters)).stdout)

    @contextlib.contextmanager
    def up(self, *flags):
        port = free_port()
        with (
            listening([BINARY, "up", "--port", port, *flags], port, self.env | {"MCPO_API_KEY": KEY}),
            Gateway(f"http://127.0.0.1:{port}") as gateway,
        ):
            # Its port opens before other commands can find it.
            gateway.get("/health").raise_for_status()
            yield gateway

    def has_gateway(self):
        return bool(self.invoke("mcpo_list_servers", probe_openapi=False)["mcpo_base_url"])


@contextlib.contextmanager
def home_with(servers):
    with tempfile.TemporaryDirectory() as folder:
        home = Home(folder)
        home.configure(servers)
        try:
            yield home
        finally:
            # The gateway of `serve --up` outlives its client, and would write to the folder while it is deleted.
            if (home.folder / "gateway.log").exists():
                home.run("down")


@contextlib.contextmanager
def built_in(servers):
    with home_with(servers) as home, home.up() as gateway:
        yield gateway


def exact(text):
    """JSON text in a form that ignores layout and key order, but tells 3.10 from 3.1 and true from 1."""
    return json.dumps(json.loads(text, parse_float=lambda digits: {"digits": digits}), sort_keys=True)


def eventually(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return result
