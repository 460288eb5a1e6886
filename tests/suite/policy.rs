//! What operators allow, and the record of it.

use std::fs;

use serde_json::{Value, json};

use crate::support::{
    User, assert_has, each,
    mcpo::{Mcpo, fixture},
    mode,
};

fn visible(user: &User) -> Vec<String> {
    let listing = user.invoke("mcpo_list_tools", json!({ "server_name": "fx" }));
    let found = user.invoke("mcpo_search_tools", json!({ "query": "", "limit": 99 }));
    assert_eq!(each(&listing["tools"], "name"), each(&found["results"], "tool"));
    each(&listing["tools"], "name").into_iter().map(Into::into).collect()
}

#[test]
fn a_denied_tool_is_hidden_and_refused() {
    let mcpo = Mcpo::standard();
    let user = mcpo.user.with("MCPO_ALLOW_TOOLS", "fx/e*, fx/about").with("MCPO_DENY_TOOLS", "*/edit");
    assert_eq!(visible(&user), ["echo", "about"]);
    for name in ["edit", "rows", "e%64it", "eDIT"] {
        assert_eq!(user.call("fx", name, json!({}))["error"], "tool_not_allowed", "{name}");
    }
    let hidden = user.invoke("mcpo_get_tool_schema", json!({ "server_name": "fx", "tool_name": "edit" }));
    assert_eq!((&hidden["error"], &hidden["candidates"]), (&json!("tool_not_found"), &json!([])));
    assert!(!user.call("fx", "edits", json!({}))["hint"].to_string().contains("edit"));

    // mcpo has not reloaded, and would still run these.
    let mut entry = fixture(&[]);
    entry["disabledTools"] = json!(["echo"]);
    mcpo.user.write_servers(json!({ "fx": entry }));
    assert_eq!(visible(&user), ["about"]);
    assert_eq!(user.call("fx", "echo", json!({ "text": "" }))["error"], "tool_not_allowed");
    entry["disabled"] = true.into();
    mcpo.user.write_servers(json!({ "fx": entry }));
    assert_eq!(user.call("fx", "about", json!({}))["error"], "tool_not_allowed");
    fs::write(user.config_path(), "{").unwrap();
    assert_has(&user.call("fx", "about", json!({}))["notes"], "were not applied");
}

#[test]
fn the_audit_log_has_every_call_and_no_argument() {
    let mcpo = Mcpo::standard();
    let user = mcpo.user.with("MCPO_AUDIT_LOG", "logs/audit.jsonl").with("MCPO_DENY_TOOLS", "fx/edit");
    user.call("fx", "echo", json!({ "text": "hunter2" }));
    user.call("fx", "fail", json!({ "message": "hunter2" }));
    user.call("fx", "edit", json!({ "path": "hunter2" }));
    user.invoke("mcpo_remove_server", json!({ "server_name": "a\nb" }));
    user.invoke("nope", json!({}));

    let log = fs::read_to_string(user.path("logs/audit.jsonl")).unwrap();
    let lines: Value = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    assert_eq!(each(&lines, "outcome"), ["ok", "tool_error", "tool_not_allowed", "forbidden", "unknown_tool"]);
    assert_eq!((&lines[0]["tool"], &lines[0]["target"]), (&json!("mcpo_call_tool"), &json!("fx/echo")));
    assert!(lines[0]["duration_ms"].is_number() && lines[0]["time"].as_str().unwrap().ends_with('Z'));
    assert!(!log.contains("hunter2") && mode(user.path("logs/audit.jsonl")) == 0o600);

    assert_eq!(
        user.with("MCPO_AUDIT_LOG", "/dev/null/x").call("fx", "rows", json!({ "count": 1 }))["error"],
        "io_error"
    );
    assert_eq!(user.call("fx", "about", json!({}))["body"]["runs"], 0);
}
