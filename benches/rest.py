"""Loads GitHub's own OpenAPI description as a server. Linux only.

Usage: rest.py BINARY DESCRIPTION
"""

import contextlib
import json
import sys
import tempfile
import time
from pathlib import Path

from harness import Json, Serve, canned_gateway, mebibytes
from instant_gateway import KEY, Up, up
from measure import Direct, compare, row

BINARY, DESCRIPTION = (Path(word).resolve() for word in sys.argv[1:3])


def load(home: Path, gateway: Up, document: Path, url: str) -> tuple[float, Json]:
    """The seconds until the server is ready, and its spec."""
    direct = Direct(gateway.url, KEY)
    start = time.perf_counter()
    (home / "config.json").write_text(json.dumps({"mcpServers": {"api": {"spec": str(document), "url": url}}}))
    spec = direct.send("GET", "/api/openapi.json")
    return time.perf_counter() - start, json.loads(spec)


def repeated(home: Path, times: int) -> Path:
    """The description with each operation under several prefixes."""
    document = json.loads(DESCRIPTION.read_text())
    items = document["paths"].items()
    bare = {path: {method: one | {"responses": {}} for method, one in item.items()} for path, item in items}
    document["paths"] = {f"/v{number}{path}": item for number in range(times) for path, item in bare.items()}
    document["components"] = {key: document["components"][key] for key in ["schemas", "parameters"]}
    del document["x-webhooks"]
    path = home / f"times-{times}.json"
    path.write_text(json.dumps(document))
    return path


def main() -> None:
    print("| work | measured | target |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, canned_gateway({"/zen": b"Keep it simple."}) as url:
        home = Path(folder)
        with up(BINARY, home, 1) as gateway:
            seconds, spec = load(home, gateway, DESCRIPTION, url)
            measured = f"{seconds:.2f} s, {mebibytes(gateway.pid, 'VmHWM'):.0f} MiB at the gateway's peak"
            row(f"GitHub's description, with {len(spec['paths'])} tools, until ready", measured, "≤ 3 s, ≤ 150 MiB")
            with contextlib.closing(Serve(BINARY, gateway.env)) as serve:
                compare(
                    "a search of it, against a call",
                    "≤ 4 ×",
                    300,
                    lambda: serve.call("mcpo_search_tools", query="merge a pull request"),
                    lambda: serve.call("mcpo_call_tool", server_name="api", tool_name="meta_get-zen"),
                )
            few, many = (load(home, gateway, repeated(home, times), url)[0] for times in (1, 10))
            row("ten times its operations, until ready", f"{many / few:.1f} × ({many:.1f} s)", "≤ 12 ×")


main()
