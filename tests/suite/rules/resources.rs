//! Resources and prompts are under the same rules as tools.

use std::fs;

use serde_json::{Value, json};

use super::{
    draw::Caller,
    fixture::{Http, arguments, received, user_with},
    model::{
        Decision::{self, Allowed, Ask, Hidden},
        READS,
    },
    replies::response_in,
    routes::{Connections, Route},
};
use crate::support::up::Up;

/// Each case has an entry's keys, and the decisions for `resources/read` and `prompts/get`.
fn assert_on_every_route(cases: &[(Value, [Decision; 2])]) {
    let name = |number: usize| format!("s{number}");
    let up = Up::start(&user_with(cases.iter().enumerate().map(|(at, (keys, _))| (name(at), keys.clone())).collect()));
    let mut connections = Connections::open(&up, "", &Caller::default(), "");
    for (at, (keys, decisions)) in cases.iter().enumerate() {
        up.user.get_server(&name(at), 60);
        for route in Route::ALL.into_iter().filter(|route| route.callable().contains(&READS[0])) {
            for (method, decision) in READS.into_iter().zip(*decisions) {
                let before = received(&up.user, "tagged");
                let seen = connections.call(route, &name(at), method, "tagged");
                let reached = received(&up.user, "tagged") > before;
                assert_eq!((seen, reached), (Ok(decision), decision == Allowed), "{method} by {route:?} under {keys}");
            }
        }
    }
}

#[test]
fn a_list_that_matches_a_method_binds_it() {
    assert_on_every_route(&[
        (json!({ "askTools": ["*"] }), [Ask, Ask]),
        (json!({ "askTools": ["Resources/*"] }), [Ask, Allowed]),
        (json!({ "enabledTools": ["get_note"] }), [Hidden, Hidden]),
        (json!({ "disabledTools": ["prompts/*"], "askTools": ["*"], "resources": true }), [Ask, Hidden]),
    ]);
}

#[test]
fn a_hidden_tool_hides_them_unless_they_are_named() {
    assert_on_every_route(&[
        (json!({ "disabledTools": ["get_note"] }), [Hidden, Hidden]),
        (json!({ "disabledTools": ["get_note"], "enabledTools": ["*"] }), [Hidden, Hidden]),
        (json!({ "disabledTools": ["no_such_tool"] }), [Allowed, Allowed]),
        (json!({ "enabledTools": ["get_note"], "resources": true }), [Allowed, Allowed]),
        (json!({ "enabledTools": ["get_note", "resources/*"] }), [Allowed, Hidden]),
    ]);
}

#[test]
fn a_hidden_list_is_empty_and_any_other_hidden_request_is_an_error() {
    let up = Up::start(&user_with(json!({ "fx": { "disabledTools": ["get_note"] } })));
    let session = Http::owner(&up).session("fx").unwrap();
    let lists = [
        ("resources/list", "resources"),
        ("resources/templates/list", "resourceTemplates"),
        ("prompts/list", "prompts"),
    ];
    for (method, key) in lists {
        assert_eq!(response_in(&session.rpc("fx", method, json!({})))["result"][key], json!([]), "{method}");
    }
    let completion =
        json!({ "ref": { "type": "ref/prompt", "name": "greet" }, "argument": { "name": "tag", "value": "tagged" } });
    let others = ["resources/subscribe", "vendor/purge"].map(|method| (method, arguments(method, "tagged")));
    for (method, params) in others.into_iter().chain([("completion/complete", completion)]) {
        assert_eq!(response_in(&session.rpc("fx", method, params))["error"]["code"], -32602, "{method}");
    }
    assert_eq!(received(&up.user, "tagged"), 0);
}

#[test]
fn each_read_at_an_mcp_endpoint_has_an_audit_line() {
    let user = user_with(json!({ "open": {}, "asking": { "askTools": ["*"] } }));
    let up = Up::start(&user.with("MCPO_AUDIT_LOG", user.path("audit").display()));
    for server in ["open", "asking"] {
        for method in READS {
            Http::owner(&up).stateless(server, method, arguments(method, "tagged"));
        }
    }
    let log = fs::read_to_string(user.path("audit")).unwrap();
    let lines = Vec::from_iter(log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    for (server, outcome) in [("open", "ok"), ("asking", "approval_required")] {
        for method in READS {
            let target = format!("{server}/{method}");
            assert!(lines.iter().any(|line| line["target"] == target && line["outcome"] == outcome), "{target}: {log}");
        }
    }
    assert!(!log.contains("tagged"), "{log}");
}
