//! People are kept apart with no options.

use serde_json::json;

use super::{add_key, evaluate, gateway, send, server, status};
use crate::support::{
    assert_has, eventually,
    mcpo::scripted,
    mock::{Mock, mcp_reply},
};

#[test]
fn a_local_server_that_is_not_confined_is_hidden_from_people_and_named_to_the_owner() {
    let up = gateway(json!({ "mcpServers": { "open": scripted(json!({})), "s": server() } }));
    let added = up.user.granted().run(&["key", "add", "reader"]);
    assert_has(&added.stderr, "could read everyone's secrets: open");
    assert_has(&up.user.run(&["doctor"]).stdout, "could read everyone's secrets: open");
    let key = added.stdout.trim();
    for line in ["POST /open/mirror", "GET /open/openapi.json", "POST /@tools/all/open__mirror"] {
        assert_eq!(status(&up, key, line), "404", "{line}");
    }
    let found = send(&up, key, "POST /@tools/search/mcpo_search_tools", json!({ "query": "mirror" })).body;
    assert!(found.contains("mirror") && !found.contains("open"), "{found}");
    assert_has(&up.user.run(&["why", "open", "mirror", "--user", "reader"]).stdout, "does not confine it");
    assert_eq!(up.post("open/mirror", &[], "{}").second_word(), "200");
}

#[test]
fn each_person_has_their_own_process_unless_the_entry_is_per_all() {
    for (per, count) in [(json!(null), 2), (json!("folder"), 2), (json!("all"), 1)] {
        let mut entry = server();
        entry["per"] = per;
        let up = gateway(json!({ "mcpServers": { "s": entry } }));
        let keys = ["first", "second"].map(|name| add_key(&up.user, name, &[]));
        let mut ids = Vec::from([0, 0, 1].map(|person| evaluate(&up, &keys[person], "os.getpid()")));
        ids.dedup();
        assert_eq!(ids.len(), count, "{entry}");
    }
}

#[test]
fn one_persons_cookie_does_not_go_out_on_anothers_call() {
    let remote = Mock::raw(|request, stream| {
        let cookie = if request.body.contains("sets-cookie") { "set-cookie: session=first\r\n" } else { "" };
        mcp_reply(request, stream, cookie, "done")
    });
    let up = gateway(json!({ "mcpServers": { "r": { "url": remote.url } } }));
    let [first, second] = ["first", "second"].map(|name| add_key(&up.user, name, &[]));
    let tool = super::parsed(&send(&up, &first, "GET /r/openapi.json", json!({})))["paths"]
        .as_object()
        .unwrap()
        .keys()
        .next()
        .cloned()
        .unwrap();
    let has_cookie = |key: &str, note: &str| {
        let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": tool[1..], "arguments": { "note": note } } });
        super::toolsets::McpSession::open(&up, "@mcp/r", &[&format!("Authorization: Bearer {key}")]).send(call);
        remote.requests().iter().rfind(|request| request.body.contains(note)).unwrap().head.contains("session=first")
    };
    assert_eq!(
        [has_cookie(&first, "sets-cookie"), has_cookie(&second, "other"), has_cookie(&first, "again")],
        [false, false, true]
    );
}

#[test]
fn a_per_user_entry_with_a_secret_that_would_be_the_owners_is_refused() {
    let up = gateway(json!({ "mcpServers": {} }));
    let entry = json!({ "per": "user", "command": "x", "args": ["--token=${secret:GH}"] });
    assert_has(&up.user.granted().upsert("s", entry)["message"], "only env and headers");
}

#[test]
fn the_owner_learns_why_a_call_failed_and_doctor_passes_a_server_that_only_people_have_secrets_for() {
    let mut personal = server();
    personal["per"] = "user".into();
    personal["env"] = json!({ "TOKEN": "${secret:TOKEN}" });
    let config = json!({ "gateway": { "publicUrl": "https://tools.example/" }, "mcpServers": { "s": super::for_people(scripted(json!({}))), "own": personal } });
    let up = gateway(config);
    let key = add_key(&up.user, "first", &[]);
    let failure = json!({ "isError": true, "content": [{ "type": "text", "text": "the disk is full" }] });
    send(&up, &key, "POST /s/say", json!({ "result": failure.to_string() }));
    eventually("the log has it", || up.user.run(&["logs", "s"]).stdout.contains("the disk is full"));
    assert_has(&up.user.run(&["logs", "s"]).stdout, "say failed for first");
    assert_has(&send(&up, &key, "POST /own/mirror", json!({})).body, "https://tools.example/#view=credentials");
    let doctor = up.user.run(&["doctor"]);
    assert_eq!(doctor.code, 0, "{doctor:?}");
}
