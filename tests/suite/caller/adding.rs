//! What `add` and `import` write about callers.

use std::fs;

use serde_json::{Value, json};

use crate::support::{User, assert_has, mock::Mock};

/// The servers of the default config, which only our own gateway reads.
fn servers(user: &User) -> Value {
    serde_json::from_slice::<Value>(&fs::read(user.path("home/config.json")).unwrap()).unwrap()["mcpServers"].take()
}

#[test]
fn add_makes_only_a_new_local_entry_per_folder() {
    let user = User::bare().granted();
    user.upsert("old", json!({ "command": "true" }));
    for words in [
        &["new", "--", "true"][..],
        &["old", "--", "false"],
        &["one", "--per", "all", "--", "true"],
        &["one", "--", "false"],
        &["remote", "--url", "http://127.0.0.1:1/mcp"],
    ] {
        user.run(&[&["add"], words].concat());
    }
    let stored = servers(&user);
    assert_eq!([&stored["new"]["per"], &stored["one"]["per"]], ["folder", "all"]);
    assert_eq!(stored["old"], json!({ "command": "false" }));
    assert!(stored["remote"]["url"].is_string() && stored["remote"].get("per").is_none(), "{stored}");
    assert_eq!(user.run(&["add", "odd", "--per", "team", "--", "true"]).code, 2);
    user.run(&["down"]);
}

#[test]
fn a_plain_mcpo_gets_no_per_from_add_and_no_call_that_needs_one() {
    let mcpo = Mock::always(200, "{}");
    let user = User::new().granted().with("MCPO_BASE_URL", &mcpo.url).with("MCPO_EDIT_WAIT_SECONDS", 0);
    user.run(&["add", "s", "--", "true"]);
    assert_eq!(user.servers()["s"], json!({ "command": "true" }));

    user.write_servers(
        json!({ "each": { "command": "true", "per": "folder" }, "one": { "command": "true", "per": "all" } }),
    );
    let posts = mcpo.posts();
    assert_eq!((user.call("each", "t", json!({}))["error"].take(), mcpo.posts()), (json!("no_project"), posts));
    assert_eq!(user.call("one", "t", json!({}))["status_code"], 200);
}

#[test]
fn an_import_inherits_variables_where_its_client_passed_them_all_and_says_so() {
    let local = json!({ "command": "true" });
    let both = json!({ "s": local, "remote": { "url": "http://127.0.0.1:1/mcp" } });
    for (place, content, inherits) in [
        (".claude.json", json!({ "mcpServers": both }).to_string(), true),
        (
            ".config/opencode/opencode.json",
            json!({ "mcp": { "s": { "type": "local", "command": ["true"] } } }).to_string(),
            true,
        ),
        (".gemini/settings.json", json!({ "mcpServers": both }).to_string(), false),
        (".codex/config.toml", "[mcp_servers.s]\ncommand = 'true'\n".into(), false),
    ] {
        let user = crate::connect::person().granted();
        let file = user.save(&format!("me/{place}"), &content);
        let ran = user.run(&["import", file.to_str().unwrap()]);
        let stored = servers(&user);
        assert_eq!(stored["s"].get("inheritEnv"), inherits.then_some(&json!(true)), "{place}");
        assert_eq!(stored["remote"].get("inheritEnv"), None);
        if inherits {
            assert_has(&format!("{ran:?}"), "set inheritEnv to true");
        }
    }
}
