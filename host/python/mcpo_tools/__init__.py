"""The tools of mcpo-tools, as async functions that return JSON text."""

# scripts/python_api.py writes this file from wit/world.wit.
# ruff: noqa: E501

from typing import Any

from ._call import ToolContext, call

__all__ = [
    "TOOLS",
    "ToolContext",
    "handle_call_read_only_tool",
    "handle_call_tool",
    "handle_get_server",
    "handle_get_tool_schema",
    "handle_import_servers",
    "handle_install_runtime",
    "handle_list_servers",
    "handle_list_tools",
    "handle_read_result",
    "handle_remove_server",
    "handle_run_script",
    "handle_search_registry",
    "handle_search_tools",
    "handle_upsert_server",
]


async def handle_search_tools(query: str, server_name: str | None = None, limit: int = 8, ctx: object = None) -> str:
    """Start here. Finds tools on all MCP servers from a few words about the task. Each hit has a signature (`?` marks an optional argument), which is usually enough for mcpo_call_tool."""
    return await call("mcpo_search_tools", ctx, query=query, server_name=server_name, limit=limit)


async def handle_call_tool(
    server_name: str, tool_name: str, arguments_json: str = "{}", timeout_seconds: float = 120.0, ctx: object = None
) -> str:
    """Runs one tool of an MCP server, once. Returns `status_code` and `body`; on failure also `message` and `hint`. A large body comes back `truncated`, with a `result_id` for mcpo_read_result. Text that is valid JSON, such as a .json file, arrives parsed, with the exact text in `text`."""
    return await call(
        "mcpo_call_tool",
        ctx,
        server_name=server_name,
        tool_name=tool_name,
        arguments_json=arguments_json,
        timeout_seconds=timeout_seconds,
    )


async def handle_call_read_only_tool(
    server_name: str, tool_name: str, arguments_json: str = "{}", timeout_seconds: float = 120.0, ctx: object = None
) -> str:
    """As mcpo_call_tool, but only for a tool whose hit has `readOnlyHint`, which is its server's own claim. Prefer it for those: it needs less approval."""
    return await call(
        "mcpo_call_read_only_tool",
        ctx,
        server_name=server_name,
        tool_name=tool_name,
        arguments_json=arguments_json,
        timeout_seconds=timeout_seconds,
    )


async def handle_read_result(
    result_id: str, pointer: str | None = None, offset: int = 0, max_chars: int = 20000, ctx: object = None
) -> str:
    """Reads any part of a truncated result without running the tool again. Repeat with `next_offset` until it is null."""
    return await call("mcpo_read_result", ctx, result_id=result_id, pointer=pointer, offset=offset, max_chars=max_chars)


async def handle_get_tool_schema(server_name: str, tool_name: str, max_chars: int = 200000, ctx: object = None) -> str:
    """Gives one tool's full description and JSON Schemas. Use it when a signature is not enough."""
    return await call("mcpo_get_tool_schema", ctx, server_name=server_name, tool_name=tool_name, max_chars=max_chars)


async def handle_list_tools(
    server_name: str,
    include_schemas: bool = True,
    max_total_chars: int = 120000,
    max_schema_chars_per_tool: int = 24000,
    ctx: object = None,
) -> str:
    """Lists every tool of one server, with schemas. This can be long: prefer mcpo_search_tools."""
    return await call(
        "mcpo_list_tools",
        ctx,
        server_name=server_name,
        include_schemas=include_schemas,
        max_total_chars=max_total_chars,
        max_schema_chars_per_tool=max_schema_chars_per_tool,
    )


async def handle_list_servers(probe_openapi: bool = True, ctx: object = None) -> str:
    """Lists the configured MCP servers, each with its `state` and `tool_count`."""
    return await call("mcpo_list_servers", ctx, probe_openapi=probe_openapi)


async def handle_get_server(server_name: str, wait_seconds: float = 0.0, ctx: object = None) -> str:
    """Gives one server's `state`, its own `instructions`, and why it failed if it did."""
    return await call("mcpo_get_server", ctx, server_name=server_name, wait_seconds=wait_seconds)


async def handle_search_registry(query: str, limit: int = 8, ctx: object = None) -> str:
    """Finds MCP servers to install in the public registry. Use it instead of guessing a package's name. A hit's `server_config` goes into mcpo_upsert_server, and reads each variable in `needs`: ask the user about those first."""
    return await call("mcpo_search_registry", ctx, query=query, limit=limit)


async def handle_upsert_server(server_name: str, server_config_json: str, ctx: object = None) -> str:
    """Adds an MCP server to the config, or replaces all but its rules. The gateway runs the entry's command outside any sandbox. Check `state` and `restart_required` in the result."""
    return await call("mcpo_upsert_server", ctx, server_name=server_name, server_config_json=server_config_json)


async def handle_remove_server(server_name: str, ctx: object = None) -> str:
    """Removes an MCP server from the config."""
    return await call("mcpo_remove_server", ctx, server_name=server_name)


async def handle_import_servers(config_text: str, overwrite: bool = False, ctx: object = None) -> str:
    """Adds all the servers of another MCP client's config file in one write."""
    return await call("mcpo_import_servers", ctx, config_text=config_text, overwrite=overwrite)


async def handle_run_script(script: str, timeout_seconds: float = 120.0, ctx: object = None) -> str:
    """Runs JavaScript that calls tools, and returns only its answer. Prefer it to mcpo_call_tool whenever data may be large: to filter, count, join, loop, or pass one tool's output to another. `await call(server, tool, args)` gives the whole body, or throws. `await callRaw(…)` gives the MCP result, with exact text in `.content[0].text`. `await result(id)` gives a truncated result whole. It has console.log and sleep(ms), and no imports or fetch."""
    return await call("mcpo_run_script", ctx, script=script, timeout_seconds=timeout_seconds)


async def handle_install_runtime(package_spec: str = "mcpo>=0.0.20", ctx: object = None) -> str:
    """Installs mcpo with pip, then starts it once to prove that it runs."""
    return await call("mcpo_install_runtime", ctx, package_spec=package_spec)


TOOLS: list[dict[str, Any]] = [
    {
        "name": "mcpo_search_tools",
        "description": "Start here. Finds tools on all MCP servers from a few words about the task. Each hit has a signature (`?` marks an optional argument), which is usually enough for mcpo_call_tool.",
        "parameters": {
            "type": "object",
            "properties": {
                "query": {
                    "type": "string",
                    "description": "What you want to do, or a tool's name. Empty lists the tools in order.",
                },
                "server_name": {"type": "string", "description": "Search only this server."},
                "limit": {"type": "integer", "description": "Most hits to return. Default 8."},
            },
            "required": ["query"],
        },
        "handler": handle_search_tools,
    },
    {
        "name": "mcpo_call_tool",
        "description": "Runs one tool of an MCP server, once. Returns `status_code` and `body`; on failure also `message` and `hint`. A large body comes back `truncated`, with a `result_id` for mcpo_read_result. Text that is valid JSON, such as a .json file, arrives parsed, with the exact text in `text`.",
        "parameters": {
            "type": "object",
            "properties": {
                "server_name": {"type": "string", "description": "The `server` of a search hit."},
                "tool_name": {"type": "string", "description": "The `tool` of a search hit."},
                "arguments_json": {
                    "type": "string",
                    "description": 'The tool\'s arguments as a JSON object, such as {"path": "a.txt"}. Default {}.',
                },
                "timeout_seconds": {"type": "number", "description": "Total time to wait. Default 120."},
            },
            "required": ["server_name", "tool_name"],
        },
        "handler": handle_call_tool,
    },
    {
        "name": "mcpo_call_read_only_tool",
        "description": "As mcpo_call_tool, but only for a tool whose hit has `readOnlyHint`, which is its server's own claim. Prefer it for those: it needs less approval.",
        "parameters": {
            "type": "object",
            "properties": {
                "server_name": {"type": "string", "description": "The `server` of a search hit."},
                "tool_name": {"type": "string", "description": "The `tool` of a search hit."},
                "arguments_json": {"type": "string", "description": "A JSON object. Default {}."},
                "timeout_seconds": {"type": "number", "description": "Default 120."},
            },
            "required": ["server_name", "tool_name"],
        },
        "handler": handle_call_read_only_tool,
    },
    {
        "name": "mcpo_read_result",
        "description": "Reads any part of a truncated result without running the tool again. Repeat with `next_offset` until it is null.",
        "parameters": {
            "type": "object",
            "properties": {
                "result_id": {"type": "string", "description": "From mcpo_call_tool."},
                "pointer": {
                    "type": "string",
                    "description": "A JSON Pointer into the body, such as /items/3. Default: the whole body.",
                },
                "offset": {
                    "type": "integer",
                    "description": "First array item, object member or string character. Default 0.",
                },
                "max_chars": {"type": "integer", "description": "Size of the page. Default 20000."},
            },
            "required": ["result_id"],
        },
        "handler": handle_read_result,
    },
    {
        "name": "mcpo_get_tool_schema",
        "description": "Gives one tool's full description and JSON Schemas. Use it when a signature is not enough.",
        "parameters": {
            "type": "object",
            "properties": {
                "server_name": {"type": "string", "description": "The tool's server."},
                "tool_name": {"type": "string", "description": "The tool."},
                "max_chars": {"type": "integer", "description": "Size of the result, at least 1000. Default 200000."},
            },
            "required": ["server_name", "tool_name"],
        },
        "handler": handle_get_tool_schema,
    },
    {
        "name": "mcpo_list_tools",
        "description": "Lists every tool of one server, with schemas. This can be long: prefer mcpo_search_tools.",
        "parameters": {
            "type": "object",
            "properties": {
                "server_name": {"type": "string", "description": "The server."},
                "include_schemas": {"type": "boolean", "description": "Default true."},
                "max_total_chars": {"type": "integer", "description": "Size of the result. Default 120000."},
                "max_schema_chars_per_tool": {"type": "integer", "description": "Size of each schema. Default 24000."},
            },
            "required": ["server_name"],
        },
        "handler": handle_list_tools,
    },
    {
        "name": "mcpo_list_servers",
        "description": "Lists the configured MCP servers, each with its `state` and `tool_count`.",
        "parameters": {
            "type": "object",
            "properties": {
                "probe_openapi": {
                    "type": "boolean",
                    "description": "Ask the gateway for each server's state. Default true.",
                }
            },
            "required": [],
        },
        "handler": handle_list_servers,
    },
    {
        "name": "mcpo_get_server",
        "description": "Gives one server's `state`, its own `instructions`, and why it failed if it did.",
        "parameters": {
            "type": "object",
            "properties": {
                "server_name": {"type": "string", "description": "The server."},
                "wait_seconds": {"type": "number", "description": "Wait this long for it to be ready. Default 0."},
            },
            "required": ["server_name"],
        },
        "handler": handle_get_server,
    },
    {
        "name": "mcpo_search_registry",
        "description": "Finds MCP servers to install in the public registry. Use it instead of guessing a package's name. A hit's `server_config` goes into mcpo_upsert_server, and reads each variable in `needs`: ask the user about those first.",
        "parameters": {
            "type": "object",
            "properties": {
                "query": {"type": "string", "description": "A product's name, or a few words."},
                "limit": {"type": "integer", "description": "Most hits to return. Default 8."},
            },
            "required": ["query"],
        },
        "handler": handle_search_registry,
    },
    {
        "name": "mcpo_upsert_server",
        "description": "Adds an MCP server to the config, or replaces all but its rules. The gateway runs the entry's command outside any sandbox. Check `state` and `restart_required` in the result.",
        "parameters": {
            "type": "object",
            "properties": {
                "server_name": {"type": "string", "description": "Letters, digits, `.`, `_` and `-`."},
                "server_config_json": {
                    "type": "string",
                    "description": 'A JSON object: {"command", "args", "env"} or {"url", "headers"}. A `***` from mcpo_get_server keeps the stored secret.',
                },
            },
            "required": ["server_name", "server_config_json"],
        },
        "handler": handle_upsert_server,
    },
    {
        "name": "mcpo_remove_server",
        "description": "Removes an MCP server from the config.",
        "parameters": {
            "type": "object",
            "properties": {"server_name": {"type": "string", "description": "The server."}},
            "required": ["server_name"],
        },
        "handler": handle_remove_server,
    },
    {
        "name": "mcpo_import_servers",
        "description": "Adds all the servers of another MCP client's config file in one write.",
        "parameters": {
            "type": "object",
            "properties": {
                "config_text": {"type": "string", "description": "The whole file, JSON or TOML."},
                "overwrite": {"type": "boolean", "description": "Replace servers of the same name. Default false."},
            },
            "required": ["config_text"],
        },
        "handler": handle_import_servers,
    },
    {
        "name": "mcpo_run_script",
        "description": "Runs JavaScript that calls tools, and returns only its answer. Prefer it to mcpo_call_tool whenever data may be large: to filter, count, join, loop, or pass one tool's output to another. `await call(server, tool, args)` gives the whole body, or throws. `await callRaw(…)` gives the MCP result, with exact text in `.content[0].text`. `await result(id)` gives a truncated result whole. It has console.log and sleep(ms), and no imports or fetch.",
        "parameters": {
            "type": "object",
            "properties": {
                "script": {
                    "type": "string",
                    "description": 'The body of an async function, such as: const rows = await call("db", "query", {sql}); return rows.slice(0, 3)',
                },
                "timeout_seconds": {"type": "number", "description": "Total time to wait. Default 120."},
            },
            "required": ["script"],
        },
        "handler": handle_run_script,
    },
    {
        "name": "mcpo_install_runtime",
        "description": "Installs mcpo with pip, then starts it once to prove that it runs.",
        "parameters": {
            "type": "object",
            "properties": {
                "package_spec": {"type": "string", "description": "A pip requirement. Default mcpo>=0.0.20."}
            },
            "required": [],
        },
        "handler": handle_install_runtime,
    },
]
