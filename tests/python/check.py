"""The installed wheel, from outside the checkout. scripts/check-wheel runs this with the wheel's own Python."""

import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import mcpo_tools

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(sys.executable).with_name("mcpo-tools")
TOOLS_PYTHON = os.environ["TOOLS_PYTHON"]
FIXTURE = {"command": TOOLS_PYTHON, "args": [str(ROOT / "tests/fixtures/server.py")]}
TIME = {"command": TOOLS_PYTHON, "args": ["-m", "mcp_server_time"]}
HOME = tempfile.TemporaryDirectory()


def setUpModule():
    os.environ["MCPO_TOOLS_HOME"] = HOME.name
    Path(HOME.name, "config.json").write_text(json.dumps({"mcpServers": {"fx": FIXTURE, "time": TIME}}))
    subprocess.run([BINARY, "up", "--detach", "--port", "0"], check=True)
    unittest.addModuleCleanup(HOME.cleanup)
    unittest.addModuleCleanup(subprocess.run, [BINARY, "down"])
    subprocess.run([BINARY, "show", "fx", "--wait", "60"], check=True, stdout=subprocess.DEVNULL)


class Wheel(unittest.IsolatedAsyncioTestCase):
    def test_the_module_is_what_the_wit_gives(self):
        written = subprocess.check_output([TOOLS_PYTHON, "scripts/python_api.py", BINARY], cwd=ROOT, text=True)
        self.assertEqual(Path(mcpo_tools.__file__).read_text(), written)

    def test_the_example(self):
        command = [sys.executable, ROOT / "examples/python/tool_loop.py", "echo", '{"text": "hé", "times": 2}']
        self.assertEqual(json.loads(subprocess.check_output(command)), {"status_code": 200, "body": "héhé"})

    def test_the_first_program_of_the_guide(self):
        program = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)[0]
        result = json.loads(subprocess.check_output([sys.executable, "-c", program]))
        self.assertEqual(result["body"]["timezone"], "UTC")

    def test_the_demo(self):
        shown = subprocess.check_output([BINARY, "demo", "--grant", "unsandboxed-exec"], text=True)
        self.assertIn("All seven tools ran.", shown)

    async def test_the_gate_opens_only_for_the_context_whatever_the_variables_say(self):
        config = {"mcpo_config_path": Path(HOME.name, "other.json")}
        granted = SimpleNamespace(config=SimpleNamespace(**config), privileges={"UNSANDBOXED_EXEC"})
        with mock.patch.dict(os.environ, MCPO_PRIVILEGES="UNSANDBOXED_EXEC"):
            calls = [
                mcpo_tools.handle_upsert_server("a", '{"command": "x"}', ctx)
                for ctx in [mcpo_tools.ToolContext(config), object(), granted]
            ]
            results = [json.loads(text).get("error") for text in await asyncio.gather(*calls)]
        self.assertEqual(results, ["forbidden", "forbidden", None])

    async def test_a_bad_setting_or_parameter_is_json_too(self):
        ctx = mcpo_tools.ToolContext({"mcpo_base_url": "http://127.0.0.1:1", "mcpo_api_key": "a\nb"})
        self.assertEqual(json.loads(await mcpo_tools.handle_list_servers(ctx=ctx))["error"], "bad_request")
        self.assertEqual(json.loads(await mcpo_tools.handle_search_tools({1}))["error"], "invalid_parameters")

    @unittest.skipIf("IS_DEBUG_BUILD" in os.environ, "only a release build is compiled ahead of time")
    def test_nothing_is_compiled_at_run_time(self):
        self.assertFalse(Path(HOME.name, "compiled").exists())

    def test_calls_share_one_process_across_event_loops(self):
        for _ in range(3):
            self.assertIn("servers", asyncio.run(mcpo_tools.handle_list_servers()))
        self.assertEqual(len([worker for worker in mcpo_tools._worker._workers if worker.variables == os.environ]), 1)

    async def test_a_cancelled_task_cancels_its_call(self):
        marker = Path(HOME.name, "marker")
        arguments = json.dumps({"seconds": 600, "marker": str(marker)})
        task = asyncio.create_task(mcpo_tools.handle_call_tool("fx", "sleep", arguments))

        async def appears(path):
            while not path.exists():
                await asyncio.sleep(0.05)

        await asyncio.wait_for(appears(marker), 60)
        task.cancel()
        with self.assertRaises(asyncio.CancelledError):
            await task
        await asyncio.wait_for(appears(marker.with_suffix(".cancelled")), 60)


unittest.main(verbosity=2)
