//! `serve --server NAME`.

use std::fs;

use serde_json::{Value, json};

use crate::support::{
    User, assert_has,
    client::Client,
    each, eventually,
    mcpo::scripted,
    questioning::{await_note, notes, user_with},
    up::Up,
};

fn bridge(user: &User, capabilities: Value) -> (Client, Value) {
    Client::greeted(&mut user.command(&["serve", "--server", "fx"]), capabilities)
}

#[test]
fn what_the_server_says_crosses_as_it_is() {
    let tools = json!([{ "name": "say", "x-own": 1, "_meta": { "ui": { "visibility": ["app"] } } }]);
    let up = Up::of(json!({ "fx": scripted(json!({ "tools": tools, "instructions": "its own" })) }));
    let (mut client, hello) = bridge(&up.user, json!({}));
    assert_eq!([&hello["instructions"], &hello["serverInfo"]["name"]], ["its own", "scripted"]);
    assert_eq!(client.tools(), tools);

    let result = r#"{"content":[],"unknown":[1.10,123456789012345678901234567890],"_meta":{"a":1}}"#;
    client.send(
        json!({ "id": "x", "method": "tools/call", "params": { "name": "say", "arguments": { "result": result } } }),
    );
    assert_eq!(client.receive_raw(), format!(r#"{{"jsonrpc":"2.0","id":"x","result":{result}}}"#));
}

#[test]
fn meta_and_cancellation_reach_the_server() {
    let up = Up::start(&user_with(json!({})));
    let (mut client, _) = bridge(&up.user, json!({}));
    let about = client.request("tools/call", json!({ "name": "about", "_meta": { "trace": "t1" } }));
    assert_has(&about["result"]["content"][0]["text"].as_str().unwrap(), r#""meta": {"trace": "t1"}"#);

    client.send(
        json!({ "id": 7, "method": "tools/call", "params": { "name": "hold", "arguments": { "until": "never" } } }),
    );
    await_note(&up.user, "holding");
    client.send(json!({ "method": "notifications/cancelled", "params": { "requestId": 7 } }));
    await_note(&up.user, "cancelled");
}

#[test]
fn the_rules_and_the_audit_log_hold() {
    let user = user_with(json!({ "disabledTools": ["hold"], "askTools": ["write"] }));
    let user = user.with("MCPO_AUDIT_LOG", user.path("audit").display());
    let up = Up::start(&user);
    let (mut client, _) = bridge(&up.user.with("MCPO_DENY_TOOLS", "fx/typed"), json!({ "elicitation": {} }));
    let tools = client.tools();
    for hidden in ["hold", "typed"] {
        assert!(!each(&tools, "name").contains(&hidden), "{tools}");
        assert_eq!(client.request("tools/call", json!({ "name": hidden }))["error"]["code"], -32602);
    }
    for (action, is_error) in [("decline", json!(true)), ("accept", Value::Null)] {
        client.send(
            json!({ "id": 2, "method": "tools/call", "params": { "name": "write", "arguments": { "is": action } } }),
        );
        let question = client.question();
        client.answer(&question, action, Value::Null);
        assert_eq!(client.reply(2)["result"]["isError"], is_error);
    }
    assert_eq!(notes(&user, "ran "), [r#"{"is": "accept"}"#]);
    assert_has(&fs::read_to_string(user.path("audit")).unwrap(), "fx/write");
}

#[test]
fn a_session_outlives_its_server_and_its_subscriptions_are_renewed() {
    let up = Up::start(&user_with(json!({})));
    let (mut client, _) = bridge(&up.user, json!({}));
    client.request("resources/subscribe", json!({ "uri": "file:///a" }));
    assert_eq!(up.user.run(&["restart", "fx"]).code, 0);
    client.next("notifications/tools/list_changed");
    eventually("it subscribes again", || notes(&up.user, "resources/subscribe").len() == 2);

    let message = json!({ "method": "notifications/resources/updated", "params": { "uri": "file:///a" } });
    client.request("tools/call", json!({ "name": "notify", "arguments": { "message": message, "after": 0.5 } }));
    assert_eq!(client.next("notifications/resources/updated")["params"], message["params"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_confined_server_works_and_stays_confined() {
    let mut entry = scripted(json!({ "tools": [{ "name": "try" }], "instructions": "" }));
    entry["confine"] = true.into();
    entry["per"] = "client".into();
    let up = Up::of(json!({ "fx": entry }));
    let (mut client, _) = bridge(&up.user, json!({}));
    let code = format!("open({:?})", up.user.config_path());
    assert_has(
        &client.request("tools/call", json!({ "name": "try", "arguments": { "code": code } })),
        "PermissionError",
    );
}
