//! The gateway refuses an unknown argument, and drops none.

use std::fs;

use serde_json::{Value, json};

use crate::{
    support::{
        User, assert_has, await_text,
        mcpo::{fixture, scripted},
        up::{Engine, Up, on_both_engines},
    },
    team::parsed,
};

on_both_engines!(plain_http_refuses_what_call_refuses_and_names_the_likely_argument);

/// The server `s` answers with the request that it got, and logs it to `received`.
fn user() -> User {
    let has = |name: &str| json!({ "type": "object", "properties": { name: { "type": "integer" } } });
    let properties = json!({
        "dry_run": { "type": "boolean" },
        "closed": has("a"),
        "open": { "type": "object", "properties": { "a": {} }, "additionalProperties": true },
        "typed": { "type": "object", "properties": { "a": {} }, "additionalProperties": has("b") },
        "patterned": { "type": "object", "properties": { "a": {} }, "patternProperties": { "^x-": {} } },
        "free": { "type": "object" },
        "either": { "anyOf": [has("a"), has("b")] },
        "list": { "type": "array", "items": has("a") },
    });
    let tools = json!([{ "name": "purge", "inputSchema": { "type": "object", "properties": properties } }]);
    let user = User::new();
    user.write_servers(json!({ "s": scripted(json!({ "tools": tools, "log": user.path("received") })) }));
    user
}

fn calls_received(user: &User) -> usize {
    fs::read_to_string(user.path("received")).unwrap().matches("tools/call").count()
}

/// The arguments that the server got for this body.
fn arrived(up: &Up, arguments: &Value) -> Value {
    let reply = up.post("s/purge", &[], &arguments.to_string());
    assert_eq!(reply.second_word(), "200", "{reply:?}");
    parsed(&reply)["params"]["arguments"].take()
}

fn plain_http_refuses_what_call_refuses_and_names_the_likely_argument(engine: Engine) {
    let user = User::new();
    user.write_servers(json!({ "fx": fixture(&[]) }));
    let up = engine.up(&user);
    assert_eq!(up.user.get_server("fx", 60)["state"], "ready");
    let arguments = json!({ "path": "p", "edits": [{ "old_text": "a", "newText": "b" }], "dryRun": true });
    let reply = up.post("fx/edit", &[], &arguments.to_string());
    assert_eq!(reply.second_word(), "422");
    let problem = |loc: Value, likely: &str| {
        let msg = format!("Extra inputs are not permitted (did you mean {likely:?}?)");
        json!({ "type": "extra_forbidden", "loc": loc, "msg": msg, "input": null })
    };
    let expected =
        [problem(json!(["body", "edits", 0, "newText"]), "new_text"), problem(json!(["body", "dryRun"]), "dry_run")];
    assert_eq!(parsed(&reply)["detail"], json!(expected));
    assert_eq!(up.user.call("fx", "edit", arguments.clone())["unknown"], json!(["edits[0].newText", "dryRun"]));

    let unchecked = up.user.with("MCPO_CHECK_ARGUMENTS", false).call("fx", "edit", arguments);
    assert_eq!(unchecked["status_code"], 422);
    assert_has(&unchecked["message"], "dry_run");
    assert_eq!(up.post("fx/about", &[], r#"{"any": 1}"#).second_word(), "422");
    // Python reads NaN, so mcpo would run this without its last argument.
    assert_eq!(up.post("fx/edit", &[], r#"{"path": "p", "edits": [], "dryRun": NaN}"#).second_word(), "422");
    assert_eq!(up.about("fx")["runs"], 0);

    let clean = json!({ "path": "p", "edits": [], "dry_run": true, "labels": { "free": 1 } });
    let reply = up.post("fx/edit", &[], &clean.to_string());
    assert_eq!(parsed(&reply), json!({ "edits": 0, "dry_run": true, "labels": { "free": 1 } }));
    assert_eq!(up.post("fx/absent", &[], r#"{"any": 1}"#).second_word(), "404");
}

#[test]
fn a_member_reaches_the_server_if_the_schema_allows_it_and_is_refused_if_not() {
    let up = Up::start(&user());
    let allowed = [
        json!({ "open": { "a": 1, "more": { "deep": [1] } } }),
        json!({ "typed": { "more": { "b": 1 } } }),
        json!({ "patterned": { "a": 1, "x-more": 2 } }),
        json!({ "free": { "more": { "deep": null } } }),
        json!({ "either": { "b": 1 } }),
    ];
    for arguments in &allowed {
        assert_eq!(arrived(&up, arguments), *arguments);
        assert_eq!(up.user.call("s", "purge", arguments.clone())["body"]["params"]["arguments"], *arguments);
    }
    for arguments in [
        json!({ "more": null }),
        json!({ "closed": { "more": 1 } }),
        json!({ "typed": { "more": { "c": 1 } } }),
        json!({ "patterned": { "y-more": 2 } }),
        json!({ "either": { "c": 1 } }),
        json!({ "list": [{ "a": 1 }, { "more": 1 }] }),
    ] {
        assert_eq!(up.post("s/purge", &[], &arguments.to_string()).second_word(), "422", "{arguments}");
        assert_eq!(up.user.call("s", "purge", arguments.clone())["error"], "unknown_arguments", "{arguments}");
    }
    assert_eq!(calls_received(&up.user), 2 * allowed.len());
}

#[test]
fn an_up_without_the_check_passes_unknown_arguments_on() {
    let up = Up::with_flags(&user(), &["--check-arguments", "false"]);
    let given = json!({ "dryRun": true, "closed": { "more": [1], "a": "2" } });
    assert_eq!(arrived(&up, &given), json!({ "dryRun": true, "closed": { "more": [1], "a": 2 } }));
    assert_eq!(up.user.call("s", "purge", given)["error"], "unknown_arguments");
}

#[test]
fn a_generated_tool_never_takes_an_unknown_argument() {
    let user = User::new();
    user.write_servers(json!({ "fx": fixture(&["--extras"]) }));
    let up = Up::with_flags(&user, &["--check-arguments", "false"]);
    assert_eq!(up.user.get_server("fx", 60)["state"], "ready");
    assert_has(&up.post("fx/resources/read", &[], r#"{"uri": "notes://first"}"#).body, "buy milk");
    let reply = up.post("fx/resources/read", &[], r#"{"uri": "notes://first", "_meta": {}}"#);
    assert_eq!(parsed(&reply)["detail"][0]["loc"], json!(["body", "_meta"]));
}

#[test]
fn the_mcp_endpoint_leaves_arguments_to_the_server() {
    let up = Up::start(&user());
    let hello =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } });
    let message = |method: &str, params: Value| {
        json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string()
    };
    let opened = up.post("@mcp/s", &[], &message("initialize", hello));
    let session = opened.head.lines().find(|line| line.starts_with("mcp-session-id")).unwrap();
    up.post("@mcp/s", &[session], &message("tools/call", json!({ "name": "purge", "arguments": { "dryRun": true } })));
    await_text(&up.user.path("received"), r#""arguments":{"dryRun":true}"#);
}
