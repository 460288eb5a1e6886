"""The manual's reference is current, and its links lead somewhere."""

import re
import subprocess
import sys
import unittest

from gateway import BINARY
from harness import ROOT
from manual import PAGES


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


class Manual(unittest.TestCase):
    def test_the_reference_is_what_the_code_says(self):
        checked = subprocess.run(
            [sys.executable, ROOT / "scripts/reference.py", BINARY, "--check"], capture_output=True
        )
        self.assertEqual(checked.returncode, 0, checked.stderr)

    def test_each_link_leads_somewhere(self):
        for page in [*PAGES, ROOT / "CHANGELOG.md"]:
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
                target = page.parent / path if path else page
                with self.subTest(f"{page.name}: {path}#{anchor}"):
                    self.assertTrue(target.exists() and (not anchor or anchor in anchors(target)))

    def test_a_first_call_takes_five_commands(self):
        before, _ = (ROOT / "docs/getting-started.md").read_text().split("$ mcpo-tools call")
        self.assertLessEqual(len(re.findall(r"^(\$|pip|python3|uv) |pipx |&&", before, re.MULTILINE)) + 1, 5)
