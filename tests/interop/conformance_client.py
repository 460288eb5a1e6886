"""The client that the conformance suite runs: starts the gateway on the scenario's URL, and makes its calls."""

import json
import os
import subprocess
import sys
from functools import partial

import browser
from gateway import ADDED_TOOLS, BINARY, HERE, home_with, operations
from harness import free_port
from specs import model, schema_of

SERVER = "scenario"
# The suite knows this client id. It is only compared, and never fetched.
METADATA_DOCUMENT = "https://conformance-test.local/client-metadata.json"
MAX_SIGN_INS = 3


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


def answer_questions(gateway, context):
    """Calls each tool through `serve`, for a person who accepts each form and fills in nothing."""
    calls = json.dumps([[SERVER, tool] for tool in sorted(gateway.tools(SERVER) - ADDED_TOOLS)])
    words = ["node", HERE / "person.mjs", BINARY, "2025-11-25", calls]
    seen = json.loads(subprocess.check_output(words, env=context["home"].env, timeout=60))
    assert seen["questions"] and all(result.get("status_code") == 200 for result in seen["results"]), seen


def sign_in(context):
    login = browser.login(context["home"], SERVER)
    assert "Signed in" in login.stdout, login.stderr


def sign_in_when_told(gateway, context):
    """Does as a person would: signs in whenever a reply says to, and gives up after a few times."""
    for _ in range(MAX_SIGN_INS):
        reply = gateway.get(f"/{SERVER}/openapi.json")
        if reply.is_success:
            reply = gateway.call(SERVER, "test-tool", {})
        if reply.is_success:
            return
        assert "sign-in" in reply.text, reply.text
        sign_in(context)
    raise AssertionError(f"still refused: {reply.text}")


def sign_in_unasked(gateway, context):
    """Without metadata, a 401 may as well be for a fixed token, so the gateway does not suggest a sign-in."""
    assert "401" in gateway.get(f"/{SERVER}/openapi.json").text
    sign_in(context)
    use_tools(gateway, context)


def never_have_enough_scope(gateway, context):
    gateway.get(f"/{SERVER}/openapi.json")
    sign_in(context)
    reply = gateway.get(f"/{SERVER}/openapi.json")
    assert "more scope" in reply.text, reply.text


def be_refused(reason, gateway, context):
    gateway.get(f"/{SERVER}/openapi.json")
    login = browser.login(context["home"], SERVER)
    assert login.returncode == 1 and reason in login.stderr.splitlines()[-1].lower(), login.stderr
    assert not gateway.get(f"/{SERVER}/openapi.json").is_success


SIGN_INS = """
    metadata-default metadata-var1 metadata-var2 metadata-var3 basic-cimd pre-registration
    scope-from-www-authenticate scope-from-scopes-supported scope-omitted-when-undefined scope-step-up
    token-endpoint-auth-basic token-endpoint-auth-post token-endpoint-auth-none 2025-03-26-oauth-metadata-backcompat
    offline-access-scope offline-access-not-supported authorization-server-migration iss-supported iss-not-advertised
"""
REFUSALS = {
    "resource-mismatch": "resource",
    "metadata-issuer-mismatch": "issuer",
    "iss-supported-missing": "issuer",
    "iss-wrong-issuer": "issuer",
    "iss-unexpected": "issuer",
    "iss-normalized": "issuer",
}
SCENARIOS = {
    "initialize": list_tools,
    "tools_call": partial(call, "add_numbers", {"a": 2, "b": 3}),
    "sse-retry": partial(call, "test_reconnection", {}),
    "elicitation-sep1034-client-defaults": answer_questions,
    "sep-2322-client-request-state": answer_questions,
    "request-metadata": list_tools,
    "http-standard-headers": use_tools,
    "http-custom-headers": make_given_calls,
    "json-schema-ref-no-deref": list_tools,
    "json-schema-2020-12-preservation": echo_schema,
    "auth/client-credentials-basic": use_tools,
    "auth/2025-03-26-oauth-endpoint-fallback": sign_in_unasked,
    "auth/scope-retry-limit": never_have_enough_scope,
    **{f"auth/{name}": sign_in_when_told for name in SIGN_INS.split()},
    **{f"auth/{name}": partial(be_refused, reason) for name, reason in REFUSALS.items()},
}


def entry(scenario, url, context):
    """The context has the credentials of the scenarios that come with any."""
    client = {key: context[key] for key in ["client_id", "client_secret"] if key in context}
    if scenario == "auth/basic-cimd":
        client = {"client_id": METADATA_DOCUMENT}
    oauth = {"oauth": client | {"callback_port": free_port()}} if client else {}
    return {"type": "streamable-http", "url": url, "elicitation": True, **oauth}


if __name__ == "__main__":
    scenario = os.environ["MCP_CONFORMANCE_SCENARIO"]
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    with home_with({SERVER: entry(scenario, sys.argv[1], context)}) as home, home.up() as gateway:
        SCENARIOS[scenario](gateway, context | {"home": home})
