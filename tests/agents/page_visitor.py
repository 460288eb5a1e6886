#!/usr/bin/env python3
"""Stands in for a browser and its person, who answers each pending call as the file ~/answer says."""

import json
import sys
from pathlib import Path
from urllib.parse import parse_qs
from urllib.request import Request, urlopen

base, fragment = sys.argv[1].split("#")
assert base.startswith("http://127.0.0.1:"), base


def post(route, secret, **body):
    return json.load(
        urlopen(Request(f"{base}@page/{route}", json.dumps(body).encode(), {"authorization": f"Bearer {secret}"}))
    )


secret = post("enter", parse_qs(fragment)["ticket"][0])["pass"]
for call in post("api", secret, ask="pending")["calls"]:
    post("api", secret, ask="decide", id=call["id"], allowed=(Path.home() / "answer").read_text() == "allow")
