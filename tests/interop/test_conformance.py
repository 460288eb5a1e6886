"""The client scenarios of the official conformance suite."""

import re
import shlex
import subprocess
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch

from conformance_client import SCENARIOS
from gateway import HERE
from servers import NODE_ON_LOOPBACK, PACKAGES

SUITE = [*NODE_ON_LOOPBACK, "--import", (HERE / "node20.mjs").as_uri(), PACKAGES / "conformance/dist/index.js"]
CLIENT = shlex.join([sys.executable, str(HERE / "conformance_client.py")])
NOT_APPLICABLE = {
    "auth/*": "The gateway has no OAuth.",
    "elicitation-*": "The gateway declares no elicitation capability, since an HTTP caller cannot be asked.",
    "sep-2322-client-request-state": "Its rounds are elicitations, which have to be answered.",
    "http-invalid-tool-headers": "It wants tools dropped for their schemas, and the gateway hides no tool.",
    "sep-2640-*": "The gateway does not declare the skills extension.",
}


def suite(*args):
    return subprocess.run([*SUITE, *args], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=120)


def scenario(name, revision):
    return suite("client", "--command", CLIENT, "--scenario", name, "--spec-version", revision)


class Conformance(unittest.TestCase):
    def test_every_scenario_that_applies(self):
        listed = dict(re.findall(r"^ +- (\S+) \[(.*)\]$", suite("list", "--client").stdout, re.MULTILINE))
        applicable = {name for name in listed if not any(fnmatch(name, pattern) for pattern in NOT_APPLICABLE)}
        self.assertEqual(applicable, set(SCENARIOS))
        cases = [(name, revision) for name in SCENARIOS for revision in listed[name].split(",")]
        with ThreadPoolExecutor(2) as pool:
            runs = list(pool.map(lambda case: scenario(*case), cases))
        for (name, revision), run in zip(cases, runs, strict=True):
            with self.subTest(name, revision=revision):
                self.assertEqual(run.returncode, 0, run.stdout)
                # A skipped scenario exits with 0 as well.
                self.assertRegex(run.stdout, r"Passed: ([1-9]\d*)/\1, 0 failed, 0 warnings")
