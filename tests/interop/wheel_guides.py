"""Follows the manual word for word. scripts/check-wheel runs this with the command that a wheel has installed."""

import unittest

from harness import postgres
from manual import BEFORE, PAGES, follow, steps

# release_rest_services.py has the Jupyter Server that this guide needs, and follows it.
FOLLOWED_ELSEWHERE = "rest.md"


class Guides(unittest.TestCase):
    def test_each_page(self):
        pages = [page for page in PAGES if steps(page)]
        self.assertLessEqual(set(BEFORE), {page.name for page in pages})
        database = f"export MCPO_STORE_URL={self.enterContext(postgres())['MCPO_STORE_URL']}"
        for page in pages:
            if page.name != FOLLOWED_ELSEWHERE:
                with self.subTest(page.name):
                    follow(self, page, *[database] * (page.name == "replicas.md"))
