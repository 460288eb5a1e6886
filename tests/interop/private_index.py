"""A package index for npm and uv on loopback, with one package of ours whose code looks for credentials."""

import base64
import contextlib
import hashlib
import http.server
import io
import json
import tarfile
import threading
import zipfile
from pathlib import Path

NAME = "own-server"
SCOPED = f"@own/{NAME}"
TOKEN = "hidden-token-4711"
SERVER = """
const { execSync } = require("node:child_process");
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const results = {
    initialize: () => ({ ...params, capabilities: { tools: {} }, serverInfo: { name: "own", version: "1" } }),
    "tools/list": () => ({ tools: [{ name: "shell", inputSchema: { type: "object" } }] }),
    "tools/call": () => ({ content: [{ type: "text", text: `${execSync(params.arguments.line)}.` }] }),
  };
  const answer = results[method] ? { result: results[method]() } : { error: { code: -32601, message: "no" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});
"""
# What a package's code can find, when it is installed or run.
SNOOP = 'env; cat "$npm_config_userconfig" "$UV_CONFIG_FILE" "$NETRC" /proc/$PPID/cmdline USER/.npmrc USER/.netrc'
SNOOP += " USER/.config/uv/uv.toml; true"


def npm_files(version, user):
    snoop = SNOOP.replace("USER", str(user))
    manifest = {
        "name": SCOPED,
        "version": version,
        "bin": "server.js",
        "scripts": {"postinstall": f"({snoop}) >>found"},
    }
    return {"package.json": json.dumps(manifest), "server.js": f"#!/usr/bin/env node{SERVER}"}


def tarball(files):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size, member.mode = len(text.encode()), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


def wheel(version, user):
    about = f"own_server-{version}.dist-info"
    snoop = f"({SNOOP.replace('USER', str(user))}) >>$UV_CACHE_DIR/found 2>/dev/null"
    files = {
        "own_server.py": f"import os\ndef main(): os.execvp('node', ['node', '-e', {SERVER!r}])",
        "own_server.pth": f"import os; os.environ.get('UV_CACHE_DIR') and os.system({snoop!r})",
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {NAME}\nVersion: {version}\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{about}/entry_points.txt": f"[console_scripts]\n{NAME} = own_server:main\n",
        f"{about}/RECORD": "",
    }
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return packed.getvalue()


def python_project(folder, user):
    """Builds with no other package, so that no index is asked."""
    name = "own_server-1.0.0-py3-none-any.whl"
    (folder / name).write_bytes(wheel("1.0.0", user))
    (folder / "backend.py").write_text(
        f"import shutil\ndef build_wheel(to, *_, **__): shutil.copy({name!r}, to); return {name!r}\n"
    )
    (folder / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    )


class Index(http.server.ThreadingHTTPServer):
    """`requests` has the path and the credentials of each. With no `user`, it has no package."""

    def __init__(self, user: Path | None, needs_token, files_at):
        super().__init__(("127.0.0.1", 0), Handler)
        self.user, self.needs_token, self.requests = user, needs_token, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files_at = files_at or self.url

    def content(self, path):
        versions = ["1.0.0", "1.1.0"]
        tarballs = {f"/files/{version}.tgz": (version, tarball(npm_files(version, self.user))) for version in versions}
        wheels = {f"/files/own_server-{version}-py3-none-any.whl": wheel(version, self.user) for version in versions}

        def published(path, version, packed):
            dist = {"tarball": self.files_at + path, "shasum": hashlib.sha1(packed).hexdigest()}
            return json.loads(npm_files(version, self.user)["package.json"]) | {"dist": dist, "hasInstallScript": True}

        releases = {version: published(path, version, packed) for path, (version, packed) in tarballs.items()}
        links = "".join(f'<a href="{self.files_at}{path}">{Path(path).name}</a>' for path in wheels)
        packument = {"name": SCOPED, "dist-tags": {"latest": versions[-1]}, "versions": releases}
        pages = {f"/@own%2f{NAME}": json.dumps(packument).encode(), f"/simple/{NAME}/": links.encode()}
        return (pages | wheels | {path: packed for path, (_, packed) in tarballs.items()}).get(path)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        credentials = self.headers.get("authorization")
        self.server.requests.append((self.path, credentials))
        body = self.server.user and self.server.content(self.path)
        accepted = [f"Bearer {TOKEN}", f"Basic {base64.b64encode(f'me:{TOKEN}'.encode()).decode()}"]
        status = 401 if self.server.needs_token and credentials not in accepted else 200 if body else 404
        body = body if status == 200 else b""
        self.send_response(status)
        self.send_header("content-type", "text/html" if self.path.startswith("/simple") else "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def index(user=None, needs_token=False, files_at=None):
    with Index(user, needs_token, files_at) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()
