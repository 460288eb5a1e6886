"""Widely used servers, each with the command that its README gives and one real job.

In a command or an argument, PROJECT stands for the caller's project, DATA for a folder beside it, and SITE for a page
on loopback. The result of a job's last call must hold `expected`.
"""

from dataclasses import dataclass, field


@dataclass
class Server:
    maker: str
    command: str
    job: list
    expected: str
    variables: dict = field(default_factory=dict)


BROWSER = "/usr/bin/chromium"
# FastMCP would ask the public index for its own latest version.
FASTMCP = {"FASTMCP_CHECK_FOR_UPDATES": "off"}
ENTITY = {"name": "shop", "entityType": "project", "observations": ["sells tea"]}
THOUGHT = {"thought": "first", "nextThoughtNeeded": False, "thoughtNumber": 1, "totalThoughts": 1}
NOON = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
SHEET = {"fileAbsolutePath": "PROJECT/book.xlsx", "sheetName": "Tea", "range": "A1:B1"}
SQL = ["create table tea(price integer)", "insert into tea values (20), (22)", "select sum(price) as total from tea"]

SERVERS = {
    "filesystem": Server(
        "modelcontextprotocol",
        "npx -y @modelcontextprotocol/server-filesystem@2026.8.31 DATA",
        [("write_file", {"path": "DATA/a.txt", "content": "green tea"}), ("read_text_file", {"path": "DATA/a.txt"})],
        "green tea",
    ),
    "memory": Server(
        "modelcontextprotocol",
        "npx -y @modelcontextprotocol/server-memory@2026.8.31",
        [("create_entities", {"entities": [ENTITY]}), ("read_graph", {})],
        "sells tea",
    ),
    "everything": Server(
        "modelcontextprotocol",
        "npx -y @modelcontextprotocol/server-everything@2026.8.31",
        [("get-sum", {"a": 20, "b": 22})],
        "42",
    ),
    "thinking": Server(
        "modelcontextprotocol",
        "npx -y @modelcontextprotocol/server-sequential-thinking@2026.8.31",
        [("sequentialthinking", THOUGHT)],
        "thoughtHistoryLength",
    ),
    "time": Server("modelcontextprotocol", "uvx mcp-server-time==2026.10.10", [("convert_time", NOON)], "T21:00"),
    "git": Server(
        "modelcontextprotocol",
        "uvx --with mcp<2 mcp-server-git==2026.10.10",
        [
            ("git_add", {"repo_path": ".", "files": ["plain.txt"]}),
            ("git_commit", {"repo_path": ".", "message": "second"}),
            ("git_log", {"repo_path": ".", "max_count": 1}),
        ],
        "The User",
    ),
    "fetch": Server(
        "modelcontextprotocol",
        "uvx mcp-server-fetch==2026.10.24 --allow-private-ips",
        [("fetch", {"url": "SITE"})],
        "green tea",
    ),
    "sqlite": Server(
        "modelcontextprotocol",
        "uvx --with mcp<2 mcp-server-sqlite==2025.4.25 --db-path DATA/shop.db",
        [(tool, {"query": sql}) for tool, sql in zip(["create_table", "write_query", "read_query"], SQL, strict=True)],
        "42",
    ),
    "playwright": Server(
        "Microsoft",
        f"npx -y @playwright/mcp@0.0.86 --headless --no-sandbox --executable-path {BROWSER}",
        [("browser_navigate", {"url": "SITE"}), ("browser_evaluate", {"function": "() => document.body.innerText"})],
        "green tea",
    ),
    "devtools": Server(
        "Google",
        f"npx -y chrome-devtools-mcp@1.13.0 --no-usage-statistics --headless --executablePath {BROWSER}"
        " --chromeArg=--no-sandbox --chromeArg=--disable-component-update",
        [("navigate_page", {"pageId": 1, "url": "SITE"}), ("take_snapshot", {"pageId": 1})],
        "green tea",
        {"CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS": "1"},
    ),
    "duckdb": Server(
        "MotherDuck",
        "uvx mcp-server-motherduck==1.1.0 --db-path DATA/shop.duckdb --read-write",
        [("execute_query", {"sql": sql}) for sql in SQL],
        "42",
        FASTMCP,
    ),
    "eslint": Server(
        "ESLint", "npx -y @eslint/mcp@0.3.13", [("lint-files", {"filePaths": ["PROJECT/shop.js"]})], "no-debugger"
    ),
    "git-tools": Server(
        "cyanheads",
        "npx -y @cyanheads/git-mcp-server@2.15.3",
        [
            ("git_add", {"path": "PROJECT", "paths": ["plain.txt"]}),
            ("git_commit", {"path": "PROJECT", "message": "second"}),
            ("git_log", {"path": "PROJECT", "maxCount": 1}),
        ],
        "The User",
    ),
    "excel-go": Server(
        "negokaz",
        "npx -y @negokaz/excel-mcp-server@0.12.0",
        [
            ("excel_write_to_sheet", SHEET | {"newSheet": True, "values": [["green tea", 42]]}),
            ("excel_read_sheet", SHEET),
        ],
        "green tea",
    ),
    "excel": Server(
        "haris-musa",
        "uvx excel-mcp-server==2.2.2 stdio",
        [
            ("write_range", {"path": "PROJECT/book.xlsx", "sheet": "Sheet", "at": "A1", "rows": [["green tea", 42]]}),
            ("read_range", {"path": "PROJECT/book.xlsx", "sheet": "Sheet"}),
        ],
        "green tea",
    ),
    "word": Server(
        "GongRzhe",
        "uvx --from office-word-mcp-server==1.1.11 word_mcp_server",
        [
            ("create_document", {"filename": "menu.docx"}),
            ("add_paragraph", {"filename": "menu.docx", "text": "green tea"}),
            ("get_document_text", {"filename": "menu.docx"}),
        ],
        "green tea",
        FASTMCP,
    ),
    "powerpoint": Server(
        "GongRzhe",
        "uvx --with mcp<2 --from office-powerpoint-mcp-server==2.0.7 ppt_mcp_server",
        [
            ("create_presentation", {"id": "menu"}),
            ("add_slide", {"presentation_id": "menu", "title": "green tea"}),
            ("save_presentation", {"presentation_id": "menu", "file_path": "menu.pptx"}),
            ("open_presentation", {"id": "saved", "file_path": "menu.pptx"}),
            ("extract_presentation_text", {"presentation_id": "saved"}),
        ],
        "green tea",
    ),
    "charts": Server(
        "hustcc",
        "npx -y mcp-echarts@0.7.1",
        [("generate_pie_chart", {"data": [{"category": "green tea", "value": 42}], "outputType": "png"})],
        "iVBOR",
    ),
    "commands": Server(
        "g0t4", "npx -y mcp-server-commands@0.5.0", [("run_command", {"command": "sort plain.txt"})], "changed"
    ),
    "shell": Server(
        "tumf",
        "uvx mcp-shell-server==1.1.14",
        [("shell_execute", {"command": ["cat", "plain.txt"], "directory": "PROJECT"})],
        "changed",
        {"ALLOW_COMMANDS": "cat"},
    ),
    "code-index": Server(
        "johnhuang316",
        "uvx code-index-mcp==2.17.1",
        [("set_project_path", {"path": "PROJECT"}), ("find_files", {"pattern": "s*.js"})],
        "shop.js",
    ),
    "calculator": Server(
        "githejie", "uvx mcp-server-calculator==0.2.1", [("calculate", {"expression": "6 * 7"})], "42"
    ),
}
