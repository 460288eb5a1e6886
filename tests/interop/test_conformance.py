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
    "auth/client-credentials-jwt": "An entry's client has a secret. There is no setting for a private key.",
    "auth/wif-jwt-bearer": "The gateway does not have the extension that trades a workload's JWT for a token.",
    "auth/enterprise-managed-authorization": "The gateway does not have the extension for identity providers' grants.",
    "auth/dpop*": "The gateway uses bearer tokens, and does not have the DPoP extension.",
    "http-invalid-tool-headers": "It wants tools dropped for their schemas, and the gateway hides no tool.",
    "sep-2640-*": "The gateway does not declare the skills extension.",
}


def suite(*args):
    return subprocess.run([*SUITE, *args], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=120)


def scenario(name, revision):
    version = [] if revision == "extension" else ["--spec-version", revision]
    return suite("client", "--command", CLIENT, "--scenario", name, "--timeout", "90000", *version)


class Conformance(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        listed = re.findall(r"^ +- (\S+) \[(.*)\]$", suite("list", "--client").stdout, re.MULTILINE)
        cls.revisions = {name: revisions.split(",") for name, revisions in listed}

    def check(self, cases):
        with ThreadPoolExecutor(2) as pool:
            runs = list(pool.map(lambda case: scenario(*case), cases))
        for (name, revision), run in zip(cases, runs, strict=True):
            with self.subTest(name, revision=revision):
                self.assertEqual(run.returncode, 0, run.stdout)
                # A skipped scenario exits with 0 as well.
                self.assertRegex(run.stdout, r"Passed: ([1-9]\d*)/\1, 0 failed, 0 warnings")
                # Where a refusal is due, the suite would take any failure of the client for one.
                self.assertNotIn("Client exited with code", run.stdout)

    def test_no_scenario_is_left_out_without_a_reason(self):
        excused = {name for name in self.revisions for pattern in NOT_APPLICABLE if fnmatch(name, pattern)}
        self.assertEqual(set(self.revisions) - excused, set(SCENARIOS))

    def test_the_protocol_in_every_revision(self):
        names = [name for name in SCENARIOS if not name.startswith("auth/")]
        self.check([(name, revision) for name in names for revision in self.revisions[name]])

    def test_authorization(self):
        # The newest revision has the most checks. An older one differs in which request is the first to be refused.
        newest = [(name, self.revisions[name][-1]) for name in SCENARIOS if name.startswith("auth/")]
        self.check([*newest, ("auth/metadata-default", "2025-11-25"), ("auth/scope-step-up", "2025-11-25")])
