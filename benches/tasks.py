"""Does whole tasks on real servers, and counts the characters that pass through the model. Fails on a wrong answer.

Usage: tasks.py BINARY    Run it with the Python that scripts/check-interop installs.
"""

import contextlib
import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import ROOT, Json, Serve, environment
from measure import medians, row

BINARY = Path(sys.argv[1]).resolve()
PACKAGES = ROOT / "tests/interop/node_modules/@modelcontextprotocol"
CITIES = ["Lagos", "Lima", "Oslo", "Pune", "Quito"]
ORDERS = [
    {"id": n, "customer": f"customer-{n % 200}", "city": CITIES[n * n % 5], "total": n * 7919 % 10007}
    for n in range(5000)
]


def make_data(folder: Path) -> None:
    (folder / "notes").mkdir(parents=True)
    (folder / "orders.json").write_text(json.dumps(ORDERS))
    (folder / "large.json").write_text(json.dumps([order | {"id": n} for n, order in enumerate(ORDERS * 10)]))
    lines = [",".join(ORDERS[0]), *(",".join(map(str, order.values())) for order in ORDERS[:1500])]
    (folder / "orders.csv").write_text("\n".join(lines))
    for n in range(50):
        note = [f"Line {line} of note {n} records an ordinary day." for line in range(60)]
        (folder / f"notes/{n}.txt").write_text("\n".join([*note, "TODO: reply" if n % 17 == 3 else ""]))
    customers = [
        {"type": "entity", "name": f"customer-{n}", "entityType": "customer", "observations": [f"tier {n % 40}"]}
        for n in range(200)
    ]
    (folder / "memory.jsonl").write_text("\n".join(map(json.dumps, customers)))
    commits = "".join(
        f"commit refs/heads/main\ncommitter team-{n * n % 7} <team@example.com> {1700000000 + n} +0000\n"
        f"data <<END\nChange number {n}\nEND\n"
        for n in range(400)
    )
    subprocess.run(["git", "init", "-q", "-b", "main", folder / "repository"], check=True)
    subprocess.run(["git", "-C", folder / "repository", "fast-import", "--quiet"], input=commits.encode(), check=True)


def servers(folder: Path) -> Json:
    def node(name: str, *args: str, **env: str) -> Json:
        return {"command": "node", "args": [str(PACKAGES / f"server-{name}/dist/index.js"), *args], "env": env}

    sqlite = str(Path(sys.executable).with_name("mcp-server-sqlite"))
    return {
        "files": node("filesystem", str(folder)),
        "memory": node("memory", MEMORY_FILE_PATH=str(folder / "memory.jsonl")),
        "git": {"command": sys.executable, "args": ["-m", "mcp_server_git"]},
        "sqlite": {"command": sqlite, "args": ["--db-path", str(folder / "orders.db")]},
    }


@dataclass
class Direct:
    """What a model with the servers' own tools would write and read: each call, and the text of its result."""

    env: dict[str, str]
    characters: int = 0

    def call(self, server: str, tool: str, **arguments: Json) -> str:
        sent = json.dumps(arguments, separators=(",", ":"))
        command = [str(BINARY), "call", server, tool, "--raw", "-"]
        result = json.loads(subprocess.run(command, input=sent.encode(), env=self.env, capture_output=True).stdout)
        assert not result.get("isError"), result
        text = "".join(block["text"] for block in result["content"])
        self.characters += len(tool) + len(sent) + len(text)
        return text


@dataclass
class Task:
    name: str
    direct: Callable[[Direct], Json]
    script: str


def tasks(folder: Path) -> list[Task]:
    def top_ten(model: Direct) -> Json:
        orders = json.loads(model.call("files", "read_text_file", path=f"{folder}/orders.json"))
        return sorted(orders, key=lambda order: -order["total"])[:10]

    def load_csv(model: Direct) -> Json:
        _, *lines = model.call("files", "read_text_file", path=f"{folder}/orders.csv").splitlines()
        values = ",".join("({},'{}','{}',{})".format(*line.split(",")) for line in lines)
        model.call("sqlite", "create_table", query="CREATE TABLE a(id,customer,city,total)")
        return model.call("sqlite", "write_query", query=f"INSERT INTO a VALUES {values}")

    def authors(model: Direct) -> Json:
        log = model.call("git", "git_log", repo_path=f"{folder}/repository", max_count=999)
        return Counter(f"team-{part[0]}" for part in log.split("team-")[1:])

    def join(model: Direct) -> Json:
        entities = json.loads(model.call("memory", "read_graph"))["entities"]
        chosen = {entity["name"] for entity in entities if "tier 0" in entity["observations"]}
        orders = json.loads(model.call("files", "read_text_file", path=f"{folder}/orders.json"))
        return sum(order["total"] for order in orders if order["customer"] in chosen)

    def fan_out(model: Direct) -> Json:
        names = model.call("files", "list_directory", path=f"{folder}/notes").replace("[FILE] ", "").splitlines()
        return [
            name for name in names if "TODO" in model.call("files", "read_text_file", path=f"{folder}/notes/{name}")
        ]

    top_ten_script = f"""const orders = await call("files", "read_text_file", {{path: "{folder}/orders.json"}});
return orders.sort((a, b) => b.total - a.total).slice(0, 10)"""
    load_csv_script = f"""const csv = await call("files", "read_text_file", {{path: "{folder}/orders.csv"}});
const values = csv.split("\\n").slice(1).map(line => line.replace(/(.*),(.*),(.*),(.*)/, "($1,'$2','$3',$4)"));
await call("sqlite", "create_table", {{query: "CREATE TABLE b(id,customer,city,total)"}});
return call("sqlite", "write_query", {{query: `INSERT INTO b VALUES ${{values}}`}})"""
    authors_script = f"""const log = await call("git", "git_log", {{repo_path: "{folder}/repository", max_count: 999}});
const counts = {{}};
for (const name of log.match(/team-\\d/g)) counts[name] = (counts[name] ?? 0) + 1;
return counts"""
    join_script = f"""const {{entities}} = await call("memory", "read_graph");
const chosen = new Set(entities.filter(e => e.observations.includes("tier 0")).map(e => e.name));
const orders = await call("files", "read_text_file", {{path: "{folder}/orders.json"}});
return orders.filter(o => chosen.has(o.customer)).reduce((sum, o) => sum + o.total, 0)"""
    fan_out_script = f"""const path = "{folder}/notes";
const names = (await call("files", "list_directory", {{path}})).replaceAll("[FILE] ", "").split("\\n");
const texts = await Promise.all(names.map(name => call("files", "read_text_file", {{path: `${{path}}/${{name}}`}})));
return names.filter((_, at) => texts[at].includes("TODO"))"""
    return [
        Task("pick 10 of 5,000 rows", top_ten, top_ten_script),
        Task("load a CSV file of 1,500 rows into SQLite", load_csv, load_csv_script),
        Task("count 400 commits by author", authors, authors_script),
        Task("join the memory server's entities with a file", join, join_script),
        Task("find a word in 50 files", fan_out, fan_out_script),
    ]


def characters(serve: Serve, env: dict[str, str], folder: Path) -> None:
    print("| task | direct MCP | one script | share | with a search first |\n|---|---|---|---|---|")
    for task in tasks(folder):
        model = Direct(env)
        answer = task.direct(model)
        result = serve.call("mcpo_run_script", script=task.script)
        assert json.loads(result)["value"] == answer, (task.name, result, answer)
        ours = len("mcpo_run_script") + len(json.dumps({"script": task.script})) + len(result)
        searched = ours + len(task.name) + len(serve.call("mcpo_search_tools", query=task.name))
        shares = f"{ours / model.characters:.1%} | {searched / model.characters:.1%}"
        print(f"| {task.name} | {model.characters:,} | {ours:,} | {shares} |")
        assert ours <= 0.02 * model.characters, task.name


def speed(serve: Serve, folder: Path) -> None:
    print("\n| work | measured | target |\n|---|---|---|")
    (empty,) = medians(200, lambda: serve.call("mcpo_run_script", script=""))
    row("an empty script under `serve`", f"{empty * 1000:.1f} ms", "≤ 3 ms")
    stored = serve.call(
        "mcpo_call_tool",
        server_name="files",
        tool_name="read_text_file",
        arguments_json={"path": f"{folder}/large.json"},
    )
    script = f"return (await result('{json.loads(stored)['result_id']}')).filter(order => order.total > 10000).length"
    (filtering,) = medians(5, lambda: serve.call("mcpo_run_script", script=script))
    row("filtering 50,000 stored rows", f"{filtering:.2f} s", "≤ 0.5 s")


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        folder = Path(home, "data")
        make_data(folder)
        Path(home, "config.json").write_text(json.dumps({"mcpServers": servers(folder)}))
        env = environment(MCPO_TOOLS_HOME=home)
        with contextlib.closing(Serve(BINARY, env, "--up")) as serve:
            for server in servers(folder):
                serve.call("mcpo_get_server", server_name=server, wait_seconds=60)
            characters(serve, env, folder)
            speed(serve, folder)
            subprocess.run([BINARY, "down"], env=env, check=True, capture_output=True)


if __name__ == "__main__":
    main()
