//! Another client's rules for tools mean the same here.

use serde_json::{Value, json};

use crate::support::{User, assert_has};

fn import(user: &User, config: &Value) -> Value {
    user.granted().invoke("mcpo_import_servers", json!({ "config_text": config.to_string(), "overwrite": true }))
}

#[test]
fn copilots_tools_become_enabled_tools() {
    for (tools, expected) in [
        (json!(["get_issue"]), json!({ "command": "x", "enabledTools": ["get_issue"], "resources": true })),
        (json!([]), json!({ "command": "x", "enabledTools": [], "resources": true })),
        (json!(["*"]), json!({ "command": "x" })),
    ] {
        let user = User::new();
        let config = json!({ "mcpServers": { "s": { "type": "local", "command": "x", "tools": tools } } });
        import(&user, &config);
        assert_eq!(user.servers()["s"], expected);
        user.upsert("pasted", config);
        assert_eq!(user.servers()["pasted"]["enabledTools"], expected["enabledTools"]);
    }
}

#[test]
fn patterns_become_globs_and_no_denial_is_undone_by_asking() {
    let s = json!({ "s": { "command": "x" } });
    let asks = json!([{ "mcpName": "s", "decision": "ask_user" }]);
    let codex = json!({ "command": "x", "tools": { "rm": { "enabled": false, "approval_mode": "prompt" } } });
    for (config, disabled, enabled) in [
        (json!({ "mcpServers": s, "permissions": { "deny": ["mcp__s__rm_*"] } }), json!(["rm_*"]), json!(null)),
        (
            json!({ "mcp": s, "tools": { "s_*": false, "s_get_*": true, "s_get_key": false } }),
            json!(["get_key"]),
            json!(["get_*"]),
        ),
        (json!({ "mcpServers": s, "tools": { "exclude": ["s__rm"] }, "rule": asks }), json!(["rm"]), json!(null)),
        (json!({ "MCPServers": { "s": codex } }), json!(["rm"]), json!(null)),
    ] {
        let user = User::new();
        import(&user, &config);
        let entry = &user.servers()["s"];
        assert_eq!([&entry["disabledTools"], &entry["enabledTools"]], [&disabled, &enabled], "{config}");
        assert_eq!(entry["resources"], true, "{config}");
    }
}

#[test]
fn a_table_of_tools_that_is_not_understood_skips_the_server() {
    let config = json!({ "mcpServers": { "s": { "command": "x", "tools": { "exclude": ["rm"] } } } });
    assert_has(&import(&User::new(), &config)["skipped"][0]["reason"], "tools.exclude");
}

#[test]
fn a_pasted_entry_keeps_its_clients_restrictions() {
    let user = User::new();
    let tools = json!({ "rm": { "enabled": false } });
    user.upsert("s", json!({ "command": "x", "sandboxEnabled": true, "isActive": false, "tools": tools }));
    let entry = &user.servers()["s"];
    assert_eq!(entry["confine"], json!({ "write": [], "network": false }));
    assert_eq!([&entry["disabled"], &entry["disabledTools"]], [&json!(true), &json!(["rm"])]);
}

#[test]
fn an_import_does_not_show_the_resources_that_a_kept_list_hides() {
    let user = User::new();
    user.write_servers(json!({ "s": { "command": "x", "disabledTools": ["read_graph"] } }));
    import(&user, &json!({ "mcpServers": { "s": { "command": "x", "tools": ["a"] } } }));
    assert_eq!(user.servers()["s"], json!({ "command": "x", "disabledTools": ["read_graph"], "enabledTools": ["a"] }));
}
