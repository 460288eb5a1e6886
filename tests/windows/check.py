"""The Windows build under Wine, with a real server on Node for Windows. scripts/check-windows runs this."""

import json
import os
import signal
import subprocess
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

INTEROP = Path(__file__).resolve().parents[1] / "interop"
GRANT = ["--grant", "unsandboxed-exec"]
SCRATCH = Path(tempfile.mkdtemp(prefix="a b "))


def windows(path):
    return "Z:" + str(path).replace("/", "\\")


ENV = os.environ | {"MCPO_TOOLS_HOME": windows(SCRATCH / "home")}
SERVER = windows(INTEROP / "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js")


def run(*words, text=""):
    # Wine hands its own stderr to every child, so a detached gateway would hold a pipe open.
    with tempfile.TemporaryFile("w+") as errors:
        command = ["wine", "mcpo-tools", *words]
        ran = subprocess.run(command, env=ENV, input=text, stdout=subprocess.PIPE, stderr=errors, text=True)
        errors.seek(0)
        assert ran.returncode == 0, (ran, errors.read())
    return ran.stdout


def processes(mark):
    """Wine's processes are Linux's too."""
    return [int(pid) for pid in subprocess.run(["pgrep", "-f", mark], capture_output=True).stdout.split()]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.2)
    return condition()


class Windows(unittest.TestCase):
    def setUp(self):
        (SCRATCH / "home/config.json").unlink(missing_ok=True)
        self.files = Path(tempfile.mkdtemp(dir=SCRATCH, prefix="R&D "))
        (self.files / "note.txt").write_text("héllo")
        # As npm's own `npx.cmd` does, this starts Node as a child of cmd.exe.
        (SCRATCH / "files.cmd").write_text(f'@node "{SERVER}" %*\r\n')
        self.addCleanup(run, "down")

    def add(self):
        path = f"PATH={windows(SCRATCH)};{windows(os.environ['WINEPATH'].split(';')[1])}"
        return run("add", "files", *GRANT, "--env", path, "--", "files", windows(self.files))

    def test_a_cmd_server_is_added_called_scripted_and_leaves_nothing(self):
        run("up", "--detach", "--port", "0")
        self.assertIn("ready, 14 tools", self.add())
        note = {"path": windows(self.files / "note.txt")}
        self.assertEqual(json.loads(run("call", "files", "read_text_file", "-", text=json.dumps(note))), "héllo")
        self.assertIn("read_text_file", run("search", "read a text file"))
        script = f"return (await call('files', 'read_text_file', {json.dumps(note)})).length"
        self.assertEqual(run("run", "-", text=script).strip(), "5")

        call = json.dumps({"server_name": "files", "tool_name": "get_file_info", "arguments_json": note})
        stored = json.loads(run("invoke", "mcpo_call_tool", "-", "--max-result-chars", "60", text=call))["result_id"]
        self.assertIn("size: 6", run("invoke", "mcpo_read_result", "-", text=json.dumps({"result_id": stored})))
        self.assertIn("#ticket=", run("open", "--no-browser"))
        self.assertTrue(processes(self.files.name))
        run("down")
        self.assertTrue(eventually(lambda: not processes(self.files.name)))

    def test_a_killed_gateway_leaves_no_server_and_no_claim(self):
        quiet = subprocess.DEVNULL
        up = subprocess.Popen(["wine", "mcpo-tools", "up", "--port", "0"], env=ENV, stdin=quiet, stderr=quiet)
        self.assertTrue(eventually((SCRATCH / "home/gateway.json").exists))
        self.assertIn("ready", self.add())
        up.send_signal(signal.SIGKILL)
        up.wait()
        self.assertTrue(eventually(lambda: not processes(self.files.name)))
        self.assertIn("No gateway is running", run("down"))

    def test_compiled_code_is_used_again(self):
        run("servers")
        before = {file: file.stat().st_mtime for file in (SCRATCH / "home/compiled").iterdir()}
        run("servers")
        self.assertEqual({file: file.stat().st_mtime for file in before}, before)
        self.assertTrue(before)

    def test_edits_at_once_take_turns(self):
        names = [f"s{index}" for index in range(4)]
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda name: run("add", name, *GRANT, "--", "missing.exe"), names))
        self.assertEqual(sorted(json.loads((SCRATCH / "home/config.json").read_text())["mcpServers"]), names)

    def test_a_client_starts_the_shared_gateway(self):
        self.add()
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
        asking = {"name": "mcpo_get_server", "arguments": {"server_name": "files", "wait_seconds": 60}}
        pipe, command = subprocess.PIPE, ["wine", "mcpo-tools", "serve", "--up"]
        with subprocess.Popen(command, env=ENV, stdin=pipe, stdout=pipe, text=True) as serve:
            for number, (method, params) in enumerate([("initialize", hello), ("tools/call", asking)]):
                message = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
                print(json.dumps(message), file=serve.stdin, flush=True)
                reply = json.loads(serve.stdout.readline())
        self.assertEqual(json.loads(reply["result"]["content"][0]["text"])["state"], "ready")


def tearDownModule():
    subprocess.run(["rm", "-r", SCRATCH], check=True)


unittest.main(verbosity=2)
