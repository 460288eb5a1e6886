"""Config entries for the real servers, and the files that they work on."""

import contextlib
import subprocess
import sys

from gateway import HERE
from harness import environment, free_port, listening

PACKAGES = HERE / "node_modules/@modelcontextprotocol"
NODE_ON_LOOPBACK = ["node", "--import", (HERE / "loopback.mjs").as_uri()]
# Without a `data` argument, one tool of server-everything would fetch a page from the internet.
STAY_LOCAL = {"GZIP_ALLOWED_DOMAINS": "127.0.0.1"}
FILES = {
    "plain.txt": "héllo 世界\nsecond line\n",
    "keys.json": '{"content":"hi","other":1}',
    "list.json": '[1, "two", null]',
    "version.txt": "3.10",
    "nan.txt": "NaN",
    "empty.txt": "",
    "dot.png": "not much of a picture",
    "beep.wav": "beep",
}


def npm_server(name, *args, **env):
    return {"command": "node", "args": [str(PACKAGES / f"server-{name}/dist/index.js"), *args], "env": env}


def python_server(name, *args):
    return {"command": sys.executable, "args": ["-m", f"mcp_server_{name}", *args]}


@contextlib.contextmanager
def node_listening(*args):
    """Runs a script that takes its port from PORT, and gives its origin."""
    port = free_port()
    with listening([*NODE_ON_LOOPBACK, *args], port, environment(PORT=port, **STAY_LOCAL)):
        yield f"http://127.0.0.1:{port}"


@contextlib.contextmanager
def remote_everything():
    """Gives the URLs of server-everything over streamable HTTP and over SSE."""
    script = PACKAGES / "server-everything/dist/index.js"
    with node_listening(script, "streamableHttp") as streamable, node_listening(script, "sse") as sse:
        yield f"{streamable}/mcp", f"{sse}/sse"


def make_files(folder):
    folder.mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return str(folder)


def make_repository(folder):
    make_files(folder)
    git = ["git", "-C", folder, "-c", "user.name=Ada", "-c", "user.email=ada@example.com", "-c", "commit.gpgsign=false"]
    for words in ["init -q -b main", "add .", "commit -q -m first"]:
        subprocess.run([*git, *words.split()], check=True)
    (folder / "plain.txt").write_text("changed\n")
    return str(folder)


@contextlib.contextmanager
def real_servers(folder):
    with remote_everything() as (streamable, sse):
        yield {
            "everything": npm_server("everything", "stdio", **STAY_LOCAL),
            "streamable": {"type": "streamable-http", "url": streamable},
            "sse": {"type": "sse", "url": sse},
            "files": npm_server("filesystem", make_files(folder / "files")),
            "memory": npm_server("memory", MEMORY_FILE_PATH=str(folder / "memory.jsonl")),
            "git": python_server("git", "--repository", make_repository(folder / "repository")),
            "time": python_server("time", "--local-timezone", "UTC"),
        }
