//! A person may use what any of their groups allows and none denies.

use serde_json::json;

use super::{add_key, gateway, page, parsed, send, server, status};
use crate::support::{assert_has, questioning::person};

#[test]
fn groups_add_up_their_allowances_and_their_denials_and_a_key_still_limits() {
    let groups = json!({
        "readers": { "members": ["*@EXAMPLE.com"], "allowTools": ["s/*"], "readOnly": true },
        "writers": { "members": "w*", "allow_tools": ["s/mirror", "s/try", "t"] },
        "barred": { "members": ["w2@*"], "allowTools": [], "denyTools": ["s/try", "t"] },
    });
    let up = gateway(json!({ "groups": groups, "mcpServers": { "s": server(), "t": server() } }));
    for (name, flags, expected) in [
        ("r@example.com", &[][..], "200 404 404 404"),
        ("w1@example.com", &[], "200 200 200 200"),
        ("w2@example.com", &[], "200 200 404 404"),
        ("w3", &["--deny-tools", "s/mirror"], "404 404 200 200"),
        ("alone", &[], "200 200 200 200"),
    ] {
        let key = add_key(&up.user, name, flags);
        let calls = ["s/read", "s/mirror", "s/try", "t/read"]
            .map(|tool| send(&up, &key, &format!("POST /{tool}"), json!({ "code": "1" })).second_word().to_owned());
        assert_eq!(calls.join(" "), expected, "{name}");
        let listed = send(&up, &key, "GET /s/openapi.json", json!({})).body.contains("/mirror");
        assert_eq!(listed, calls[1] == "200", "{name}");
    }
    assert_has(&up.user.run(&["why", "s", "try", "--user", "w2@example.com"]).stdout, "denyTools of the group barred");
    assert_has(&up.user.run(&["user", "list"]).stdout, "w1@example.com: in readers, writers; by a key");
}

#[test]
fn where_only_the_owner_approves_a_member_cannot_allow_their_own_call() {
    let groups = json!({ "interns": { "members": ["intern"], "approver": "owner" } });
    let up = gateway(json!({ "gateway": { "ask": "writes" }, "groups": groups, "mcpServers": { "s": server() } }));
    let key = add_key(&up.user, "intern", &[]);
    let mut client = person(&up.user.with("MCPO_BASE_URL", &up.url).with("MCPO_API_KEY", &key), &["serve"]);
    let call = json!({ "server_name": "s", "tool_name": "mirror" });
    assert_eq!(client.invoke("mcpo_call_tool", call)["error"], "approval_required");

    let id = parsed(&send(&up, &key, "POST /s/mirror", json!({})))["detail"]["approval_id"].take();
    assert_has(&page(&up, &key, json!({ "ask": "decide", "id": id, "allowed": true })), "only the gateway's owner");
    assert_eq!(status(&up, &key, "POST /s/mirror"), "428");
    up.user.granted().run(&["allow", id.as_str().unwrap()]);
    assert_eq!(status(&up, &key, "POST /s/mirror"), "200");
}

#[test]
fn a_word_about_people_that_is_not_understood_stops_the_config() {
    let up = gateway(json!({ "mcpServers": {} }));
    for (config, cause) in [
        (json!({ "group": {} }), "a slip for groups"),
        (json!({ "groups": { "a": { "denyTool": ["x"] } } }), "denyTool"),
        (json!({ "groups": { "a": { "approver": "admin" } } }), "admin"),
        (json!({ "toolsets": { "a b": {} } }), "must be named"),
        (json!({ "gateway": { "identity": [{ "issuer": "https://login.example" }] } }), "needs an audience"),
        (json!({ "gateway": { "identity": [{ "issuer": "chat", "header": "x-who" }] } }), "needs a secret"),
        (json!({ "gateway": { "publicUrl": "tools.example" } }), "publicUrl must be"),
    ] {
        up.user.write_config(config);
        assert_has(&up.user.invoke("mcpo_list_servers", json!({}))["not_applied"], cause);
    }
}
