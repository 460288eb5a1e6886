#!/usr/bin/env python3
"""A browser whose user agrees to everything. As a program, it follows the redirects from its argument."""

import sys
from http.client import HTTPConnection
from urllib.parse import urljoin, urlsplit


def visit(address):
    """Where the page redirects to, if anywhere."""
    url = urlsplit(address)
    assert url.hostname in {"127.0.0.1", "localhost"}, address
    connection = HTTPConnection("127.0.0.1", url.port, timeout=30)
    connection.request("GET", f"{url.path}?{url.query}")
    location = connection.getresponse().getheader("Location")
    connection.close()
    return location and urljoin(address, location)


def login(home, server):
    return home.run("login", server, BROWSER=__file__)


if __name__ == "__main__":
    address = sys.argv[1]
    while address:
        address = visit(address)
