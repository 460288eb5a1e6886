"""Writes the reference parts of the manual from the code. Each stands between two comments in its page.

Usage: reference.py BINARY [--check]    With --check it changes nothing, and fails if a page is out of date.
"""

import json
import math
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BINARY = sys.argv[1]
PART = re.compile(r"(<!-- generated: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
SCOPES = {"Host": "*Host.* ", "Store": "*Host.* ", "Gateway": "*Gateway.* "}
SECONDS = {"secs": 1, "mins": 60, "hours": 3600}


def run(*words: str) -> str:
    return subprocess.check_output([BINARY, *words], text=True, env={"NO_COLOR": "1"})


def source(path: str) -> str:
    return (ROOT / path).read_text()


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |".replace("|  |", "| |") for cells in [head, *rows]]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]]) + "\n"


def prose(comment: str) -> str:
    return " ".join(line.strip().lstrip("/").strip() for line in comment.strip().splitlines())


def listed_commands() -> list[tuple[str, str]]:
    return re.findall(r"^  (\w+) +(.+)$", run("--help").split("Options:")[0], re.MULTILINE)


def command_list() -> str:
    return table(["command", "what it does"], [(f"`{name}`", f"{about}.") for name, about in listed_commands()])


def help_of(*words: str) -> str:
    """Without what every command's help repeats."""
    text = run(*words, "--help")
    inner = re.findall(r"^  (\w+)  ", "".join(re.findall(r"^Commands:\n(.*?)\n\n", text, re.DOTALL | re.M)), re.M)
    text = re.sub(r"^ +(--json|-v, --verbose|--grant|-h, --help) .*\n( {12,}\S.*\n)*", "", text, flags=re.MULTILINE)
    text = text.split("`mcpo-tools help settings`")[0].replace("Options:\n\n", "")
    text = "\n".join(line.rstrip() for line in text.strip().splitlines())
    own = f"### {' '.join(words)}\n\n```text\n{text}\n```\n"
    return "\n".join([own, *(help_of(*words, name) for name in inner if name != "help")])


def command_help() -> str:
    return "\n".join(help_of(name) for name, _ in listed_commands())


def settings() -> str:
    row = r'((?: +///.*\n)+) +(?:pub )?\w+: .+ = "(\w+)", "\w+", (\w+)(?:, "(\w+)")?;'
    rows = []
    for comment, variable, scope, nickname in re.findall(row, source("host/runtime/src/settings/table.rs")):
        flags = [variable.removeprefix("MCPO_").lower().replace("_", "-"), nickname]
        spelt = ", ".join(f"`--{flag}`" for flag in flags if flag)
        rows.append((f"`{variable}`", spelt, SCOPES.get(scope, "") + prose(comment)))
    return table(["variable", "flag", "meaning"], rows)


def entry_keys() -> str:
    keys = source("component/src/config/entry/keys/table.rs")
    row = r'((?: +// .*\n)+) +Key \{\n +name: "(\w+)",\n +aliases: &\[([^\]]*)\],[\s\S]*?plain_mcpo: PlainMcpo::(\w+)'
    rows = []
    for comment, name, aliases, mcpo in re.findall(row, keys):
        others = ", ".join(f"`{alias}`" for alias in re.findall(r'"(\w+)"', aliases))
        rows.append((f"`{name}`", prose(comment), others, {"Honours": "yes", "Unneeded": ""}.get(mcpo, "no")))
    assert len(rows) == keys.count("    Key {"), "each key needs a comment"
    return table(["key", "meaning", "other clients' keys that become it", "does plain mcpo know it?"], rows)


@cache
def definitions() -> dict[str, dict[str, object]]:
    everything = json.loads(run("definitions", "--format", "anthropic", "--grant", "unsandboxed-exec"))
    ungated = {tool["name"] for tool in json.loads(run("definitions", "--format", "anthropic"))}
    return {tool["name"]: tool | {"is_gated": tool["name"] not in ungated} for tool in everything}


def tool(name: str) -> str:
    definition = definitions()[name]
    schema = definition["input_schema"]
    assert isinstance(schema, dict)
    rows = [
        (f"`{key}{'' if key in schema['required'] else '?'}`", parameter["type"], parameter["description"])
        for key, parameter in schema["properties"].items()
    ]
    gated = "**Gated.** " if definition["is_gated"] else ""
    return f"## {name}\n\n{gated}{definition['description']}\n\n{table(['parameter', 'type', ''], rows)}\n"


def constant(path: str, name: str) -> str:
    """In the unit that its name or its type implies."""
    (value,) = re.findall(rf"const {name}: \w+ = (.+);", source(path))
    if time := re.fullmatch(r"Duration::from_(\w+)\((\d+)\)", value):
        seconds = SECONDS[time[1]] * int(time[2])
        size, unit = next(unit for unit in [(3600, "hour"), (60, "minute"), (1, "second")] if seconds % unit[0] == 0)
        return f"{seconds // size} {unit}{'' if seconds == size else 's'}"
    factors, _, shift = value.replace("* MIB", "<< 20").partition("<<")
    number = math.prod(map(int, factors.split("*"))) << int(shift or 0)
    if "BYTES" not in name:
        return f"{number:,}"
    bits, unit = next(unit for unit in [(30, "GiB"), (20, "MiB"), (10, "KiB")] if number >> unit[0])
    return f"{number >> bits} {unit}"


def limits() -> str:
    """`limits.tsv` says what each limit is for, and names the constant that has its value."""
    rows = (line.split("\t") for line in source("scripts/limits.tsv").splitlines())
    return table(["what", "limit", "past it"], [(what, constant(path, name), past) for what, path, name, past in rows])


PARTS: dict[str, Callable[..., str]] = {
    "command-list": command_list,
    "command-help": command_help,
    "settings": settings,
    "entry-keys": entry_keys,
    "tool": tool,
    "limits": limits,
}


def generated(part: re.Match[str]) -> str:
    kind, *arguments = part[2].split()
    return part[1] + PARTS[kind](*arguments) + part[3]


def main() -> None:
    for page in sorted(ROOT.glob("docs/*.md")):
        text = PART.sub(generated, page.read_text())
        if text == page.read_text():
            continue
        if "--check" in sys.argv:
            sys.exit(f"docs/{page.name} is out of date. Run scripts/reference.py with the binary.")
        page.write_text(text)


main()
