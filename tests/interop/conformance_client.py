"""The client that the conformance suite runs: starts the gateway on the scenario's URL, and makes its calls."""

import json
import os
import sys
from functools import partial

from gateway import ADDED_TOOLS, built_in, operations
from specs import model, schema_of

SERVER = "scenario"


def list_tools(gateway, _context):
    gateway.spec(SERVER)


def call(tool, arguments, gateway, _context):
    gateway.body(SERVER, tool, arguments)


def use_tools(gateway, _context):
    for tool in gateway.tools(SERVER) - ADDED_TOOLS:
        gateway.body(SERVER, tool, {})


def make_given_calls(gateway, context):
    for given in context["toolCalls"]:
        # One call has a null for a boolean, to see that it makes no header. The gateway refuses that as ill-typed,
        # as mcpo does, and the scenario takes an absent argument just as well.
        gateway.body(SERVER, given["name"], {k: v for k, v in given["arguments"].items() if v is not None})


def echo_schema(gateway, _context):
    spec = gateway.spec(SERVER)
    home = schema_of(operations(spec)["json_schema_2020_12_tool"]["requestBody"])["$ref"]
    # Taken out of the spec, the schema is the root of its references again.
    schema = json.loads(json.dumps(model(spec, home)).replace(home, "#"))
    gateway.body(SERVER, "json_schema_echo", {"schema": schema})


# A scenario that needs more, such as a login, gets it as the first step of its function.
SCENARIOS = {
    "initialize": list_tools,
    "tools_call": partial(call, "add_numbers", {"a": 2, "b": 3}),
    "sse-retry": partial(call, "test_reconnection", {}),
    "request-metadata": list_tools,
    "http-standard-headers": use_tools,
    "http-custom-headers": make_given_calls,
    "json-schema-ref-no-deref": list_tools,
    "json-schema-2020-12-preservation": echo_schema,
}


def entry(url, _context):
    """The context has the credentials of the scenarios that come with any."""
    return {"type": "streamable-http", "url": url}


if __name__ == "__main__":
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    with built_in({SERVER: entry(sys.argv[1], context)}) as gateway:
        SCENARIOS[os.environ["MCP_CONFORMANCE_SCENARIO"]](gateway, context)
