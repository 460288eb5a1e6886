//! A key counts however it is spelt, and a slip for a restriction stops what it would have restricted.

use std::fs;

use serde_json::{Value, json};

use crate::support::{
    User, assert_has,
    mcpo::scripted,
    mock::{Mock, spec},
    up::Up,
};

fn scripted_with(keys: Value) -> Value {
    let mut entry = scripted(json!({}));
    entry.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    entry
}

#[test]
fn the_gateway_applies_a_list_under_any_spelling() {
    let user = User::new();
    let servers = json!({
        "upper": scripted_with(json!({ "DISABLED-TOOLS": ["say"] })),
        "twice": scripted_with(json!({ "disabledTools": ["big"], "Disabled_Tools": ["say"] })),
        "copilot": scripted_with(json!({ "tools": ["mirror"] })),
    });
    user.write_config(json!({ "mcp_servers": servers, "Gateway": { "pin_tools": "off" } }));
    let up = Up::start(&user);
    for server in ["upper", "twice", "copilot"] {
        assert_eq!(up.user.get_server(server, 60)["state"], "ready");
        assert_eq!(up.post(&format!("{server}/mirror"), &[], "{}").second_word(), "200", "{server}");
        assert_eq!(up.post(&format!("{server}/say"), &[], "{}").second_word(), "404", "{server}");
    }
    assert_has(&up.user.run(&["doctor"]).stdout, "ok       config");
}

#[test]
fn a_slip_stops_its_entry_and_fails_the_doctor() {
    let up = Up::of(json!({ "slip": scripted_with(json!({ "confined": true })), "fine": scripted(json!({})) }));
    let slip = up.user.get_server("slip", 60);
    assert_eq!(slip["state"], "failed");
    assert_has(slip["reason"].as_str().unwrap(), r#""confined", which is taken for a slip for confine"#);
    assert_eq!(up.user.get_server("fine", 60)["state"], "ready");
    let doctor = up.user.run(&["doctor"]);
    assert!(doctor.code == 1 && doctor.stdout.contains("a slip for confine"), "{doctor:?}");
}

#[test]
fn a_slip_at_the_top_level_starts_no_gateway() {
    let user = User::new();
    user.write_config(json!({ "mcpServers": {}, "gateways": { "ask": "writes" } }));
    let refused = user.run(&["up", "--detach", "--port", "0"]);
    assert_eq!(refused.code, 1, "{refused:?}");
    assert_has(&refused.stderr, r#""gateways", which is taken for a slip for gateway"#);
}

#[test]
fn in_front_of_plain_mcpo_a_restriction_is_applied_or_the_call_is_refused() {
    let mock = Mock::with_spec(spec([("wipe", json!({ "type": "object" }))]));
    let user = User::new().with("MCPO_BASE_URL", &mock.url);
    let shop = user.folder("shop");
    let user = user.with("MCPO_PROJECT", &shop);
    for (mut entry, mut config, error) in [
        (json!({ "Disabled-Tools": ["wipe"] }), json!({}), "tool_not_allowed"),
        (json!({ "enabledTools": ["wipe"], "enabled_tools": [] }), json!({}), "tool_not_allowed"),
        (json!({ "tools": ["read"] }), json!({}), "tool_not_allowed"),
        (json!({ "disabled": false, "Disabled": true }), json!({}), "tool_not_allowed"),
        (json!({ "askTools": [], "asktools": ["wipe"] }), json!({}), "approval_required"),
        (json!({ "PER": "client" }), json!({}), "no_project"),
        (json!({ "per": "user", "Per": "client" }), json!({}), "invalid_server_config"),
        (json!({ "DisabledTools": "wipe" }), json!({}), "invalid_server_config"),
        (json!({ "askTool": ["wipe"] }), json!({}), "invalid_server_config"),
        (json!({}), json!({ "GATEWAY": { "Ask": "writes" } }), "approval_required"),
        (json!({}), json!({ "gateways": { "ask": "writes" } }), "config_invalid_json"),
        (json!({}), json!({ "Projects": { &shop: { "disabled_servers": ["s"] } } }), "tool_not_allowed"),
        (
            json!({}),
            json!({ "projects": { &shop: { "Rules": { "s": { "ask_tools": ["*"] } } } } }),
            "approval_required",
        ),
        (json!({}), json!({ "projects": { &shop: { "rule": {} } } }), "config_invalid_json"),
    ] {
        entry["command"] = "x".into();
        config["mcpServers"] = json!({ "s": entry });
        user.write_config(config.clone());
        assert_eq!(user.call("s", "wipe", json!({}))["error"], error, "{config}");
    }
    assert_eq!(mock.posts(), 0);
    user.write_servers(json!({ "s": { "command": "x", "tools": ["*"] } }));
    assert_eq!(user.call("s", "wipe", json!({}))["status_code"], 200);

    user.write_servers(json!({ "s": { "command": "x", "askTool": [] } }));
    assert_has(&user.run(&["doctor"]).stdout, "a slip for askTools");
}

#[test]
fn an_edit_stores_our_spelling_in_the_section_that_the_file_has() {
    let user = User::new();
    user.write_config(json!({ "MCPServers": {} }));
    user.upsert("s", json!({ "Command": "x", "ask-tools": ["a"], "askTools": ["b"], "CONFINE": { "Network": false } }));
    let entry = json!({ "command": "x", "askTools": ["b", "a"], "confine": { "network": false } });
    let stored: Value = serde_json::from_slice(&fs::read(user.config_path()).unwrap()).unwrap();
    assert_eq!(stored, json!({ "MCPServers": { "s": entry } }));
}

#[test]
fn an_edit_refuses_a_slip_or_a_clash_and_takes_other_clients_keys() {
    let user = User::new();
    for (entry, words) in [
        (json!({ "command": "x", "disable": true }), "a slip for disabled"),
        (json!({ "command": "x", "excludedTools": ["a"] }), "a slip for excludeTools"),
        (json!({ "command": "x", "confine": { "network": false }, "Confine": { "write": ["/"] } }), "disagree"),
    ] {
        assert_has(&user.upsert("s", entry.clone())["message"], words);
        let text = json!({ "mcpServers": { "s": entry } }).to_string();
        let imported = user.granted().invoke("mcpo_import_servers", json!({ "config_text": text }));
        assert_has(&imported["skipped"][0]["reason"], words);
    }
    assert!(!user.config_path().exists());
    let theirs = json!({
        "command": "x", "config": {}, "autoApprove": [], "alwaysAllow": [], "timeout": 60, "trust": true, "source": "custom",
        "roots": [], "tools": [{ "name": "a", "description": "A tool" }],
    });
    user.upsert("s", theirs.clone());
    assert_eq!(user.servers()["s"], theirs);
}
