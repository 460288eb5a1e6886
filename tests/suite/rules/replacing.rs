//! An entry that is replaced keeps its rules.

use std::fs;

use serde_json::{Value, json};

use crate::support::{User, assert_has, mcpo::scripted, up::Up};

fn ruled(command: &str) -> Value {
    json!({
        "command": command, "confine": { "network": false }, "disabledTools": ["a"], "enabledTools": ["b*"], "per": "client",
        "askTools": ["c"], "resources": true, "readOnlyTools": ["d"],
    })
}

fn user_with(entry: Value) -> User {
    let user = User::new().granted();
    user.write_servers(json!({ "s": entry }));
    user
}

#[test]
fn add_and_import_keep_every_rule_and_say_so() {
    let user = user_with(ruled("old"));
    let kept = "kept the old entry's confine, disabledTools, enabledTools, per, askTools, resources, readOnlyTools";
    assert_has(&user.run(&["add", "s", "--", "new"]).stderr, kept);
    assert_eq!(user.servers()["s"], ruled("new"));

    let text = json!({ "mcpServers": { "s": { "command": "theirs" } } }).to_string();
    assert_has(&user.invoke("mcpo_import_servers", json!({ "config_text": text, "overwrite": true }))["changes"], kept);
    assert_eq!(user.servers()["s"], ruled("theirs"));
}

#[test]
fn a_given_key_replaces_a_rule_and_null_removes_one() {
    let user = user_with(ruled("old"));
    let entry = json!({ "command": "new", "confine": null, "disabledTools": null, "Per": null, "ask_tools": ["e"] });
    assert_eq!(user.upsert("s", entry)["kept"], json!(["enabledTools", "resources", "readOnlyTools"]));
    let expected = json!({ "command": "new", "askTools": ["e"], "enabledTools": ["b*"], "resources": true, "readOnlyTools": ["d"] });
    assert_eq!(user.servers()["s"], expected);
}

#[test]
fn a_server_that_becomes_remote_loses_only_confine() {
    let user = user_with(ruled("old"));
    assert_eq!(user.upsert("s", json!({ "url": "http://127.0.0.1:1/mcp" }))["dropped"], json!(["confine"]));
    assert_eq!(user.servers()["s"]["askTools"], json!(["c"]));
}

#[test]
fn a_broken_entry_keeps_its_rules_and_a_mistyped_rule_is_not_dropped() {
    let user = user_with(json!({ "command": "a && b", "exclude_tools": ["a"], "confined": true }));
    assert_has(&user.upsert("s", json!({ "command": "new" }))["message"], "a slip for confine");
    user.upsert("s", json!({ "command": "new", "confine": true }));
    assert_eq!(user.servers()["s"], json!({ "command": "new", "confine": true, "disabledTools": ["a"] }));
}

#[test]
fn a_projects_entry_keeps_its_own_rules() {
    let user = User::new();
    let shop = user.folder("shop");
    let config = |command| {
        let global = json!({ "s": { "command": "x", "askTools": ["global"] } });
        json!({ "mcpServers": global, "projects": { &shop: { "mcpServers": { "s": ruled(command) } } } })
    };
    user.write_config(config("old"));
    user.with("MCPO_PROJECT", &shop).upsert("s", json!({ "command": "new" }));
    assert_eq!(serde_json::from_slice::<Value>(&fs::read(user.config_path()).unwrap()).unwrap(), config("new"));
}

#[test]
fn the_new_server_starts_under_the_old_rules() {
    let mut entry = scripted(json!({}));
    entry["disabledTools"] = json!(["say"]);
    let up = Up::of(json!({ "s": entry }));
    assert_eq!(up.user.upsert("s", scripted(json!({ "also": ["more"] })))["state"], "ready");
    assert_eq!(up.post("s/more", &[], "{}").second_word(), "200");
    assert_eq!(up.post("s/say", &[], "{}").second_word(), "404");
}
