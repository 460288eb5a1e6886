"""Run by `uvx`. Says where the package's commands are, and names the package if it was given by an address."""

import json
import sysconfig
from importlib.metadata import distributions

names = (package.metadata["Name"] for package in distributions() if package.read_text("direct_url.json"))
print("\n" + json.dumps({"folder": sysconfig.get_path("scripts"), "command": next(names, None)}))
