//! A member of `params` that a server could take for another one, which the rules have judged.

use std::{fs, process::Command};

use serde_json::{Value, json};

use super::{
    fixture::{Http, received, user_with},
    replies::response_in,
};
use crate::{
    support::{ROOT, User, client::Client, up::Up},
    team::add_key,
};

fn smuggling_calls() -> Vec<(&'static str, Value)> {
    let other = json!({ "tag": "smuggled" });
    let members = [
        ("Name", json!("delete_note")),
        ("NAME", json!("delete_note")),
        ("Arguments", other.clone()),
        ("argumentſ", other.clone()),
        ("ARGUMENTſ", other),
        ("_Meta", json!({})),
    ];
    let call = |(member, value): (&str, Value)| {
        ("tools/call", json!({ "name": "get_note", "arguments": { "tag": "refused" }, member: value }))
    };
    members.into_iter().map(call).collect()
}

/// Sends the requests to `fx` at each MCP endpoint as a caller that may only read, and then one plain call at each.
fn assert_refused(up: &Up, requests: &[(&str, Value)]) {
    let reader = Http::with_key(up, &add_key(&up.user, "reader", &["--read-only"]));
    let session = reader.session("fx").unwrap();
    let (mut client, _) =
        Client::greeted(&mut up.user.command(&["serve", "--server", "fx", "--read-only", "true"]), json!({}));
    let mut send = |method: &str, params: &Value| {
        [
            response_in(&session.rpc("fx", method, params.clone())),
            response_in(&reader.stateless("fx", method, params.clone())),
            client.request(method, params.clone()),
        ]
    };
    for (method, params) in requests {
        for response in send(method, params) {
            assert_eq!(response["error"]["code"], -32602, "{params}: {response}");
        }
    }
    for response in send("tools/call", &json!({ "name": "get_note", "arguments": { "tag": "plain" } })) {
        assert_eq!(response["result"]["content"][0]["text"], "done", "{response}");
    }
}

#[test]
fn a_member_that_differs_only_in_letter_case_is_refused() {
    let up = Up::start(&user_with(json!({ "fx": {} })));
    let mut requests = smuggling_calls();
    requests.extend([
        ("tools/call", json!({ "name": "get_note", "Arguments": { "tag": "refused" } })),
        ("resources/read", json!({ "uri": "note://refused", "URI": "note://smuggled" })),
        ("prompts/get", json!({ "name": "refused", "nAme": "smuggled" })),
    ]);
    assert_refused(&up, &requests);
    assert_eq!(["refused", "plain"].map(|tag| received(&up.user, tag)), [0, 3]);
}

#[test]
fn a_tools_own_arguments_may_differ_only_in_letter_case() {
    let up = Up::start(&user_with(json!({ "fx": {} })));
    let call = json!({ "name": "get_note", "arguments": { "name": "a", "Name": "kept" } });
    Http::owner(&up).stateless("fx", "tools/call", call);
    assert_eq!(received(&up.user, "kept"), 1);
}

#[test]
#[ignore = "needs Go"]
fn a_server_on_gos_own_json_runs_only_what_was_judged() {
    let user = User::new();
    let program = format!("{}/any_case", user.folder("bin"));
    let mut go = Command::new("go");
    go.args(["build", "-o", &program, &format!("{ROOT}/tests/fixtures/any_case.go")]).env("CGO_ENABLED", "0");
    assert!(go.status().unwrap().success());

    // With no gateway between, the server does take the later member.
    let (mut direct, _) = Client::greeted(user.program(&program).arg(user.path("direct")), json!({}));
    for member in [r#""Name":"delete_note""#, r#""argumentſ":{"tag":"smuggled"}"#] {
        let params = format!(r#"{{"name":"get_note","arguments":{{"tag":"shown"}},{member}}}"#);
        direct.send_raw(&format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#));
        direct.reply(1);
    }
    assert_eq!(fs::read_to_string(user.path("direct")).unwrap(), "delete_note shown\nget_note smuggled\n");

    user.write_servers(json!({ "fx": { "command": program, "args": [user.path("ran")], "confine": false } }));
    assert_refused(&Up::start(&user), &smuggling_calls());
    assert_eq!(fs::read_to_string(user.path("ran")).unwrap(), "get_note plain\n".repeat(3));
}
