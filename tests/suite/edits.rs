//! What an edit reports, and the secrets that it keeps.

use serde_json::json;

use crate::support::{User, assert_has};

#[test]
fn secrets_are_masked_and_a_mask_sent_back_keeps_them() {
    let user = User::new();
    let entries = json!({
        "local": {
            "command": "notes",
            "args": ["--api-key", "hunter2a", "--db=postgres://me:hunter2b@db/app", "--verbose"],
            "env": { "ANY": "hunter2c" },
        },
        "remote": {
            "type": "sse",
            "url": "https://me:hunter2d@wiki.example/sse?team=hunter2e",
            "headers": { "X-Any": "hunter2f" },
            "oauth": { "server_url": "https://wiki.example", "client_secret": "hunter2g" },
        },
    });
    user.write_servers(entries.clone());
    assert!(user.get_server("local", 0).get("config").is_none());
    let shown = |name| user.granted().get_server(name, 0)["config"].take();
    assert_eq!(shown("local")["args"], json!(["--api-key", "***", "--db=postgres://***@db/app", "--verbose"]));
    assert_eq!(shown("remote")["url"], "https://***@wiki.example/sse?team=***");

    for name in ["local", "remote"] {
        let mut entry = shown(name);
        entry["note"] = "edited".into();
        let result = user.upsert(name, entry.clone());
        let seen = format!("{entry} {result} {:?}", user.granted().run(&["show", name]));
        assert!(result["action"] == "updated" && !seen.contains("hunter2"), "{seen}");
        let mut expected = entries[name].clone();
        expected["note"] = "edited".into();
        assert_eq!(user.servers()[name], expected);
    }
    assert_eq!(user.upsert("copy", shown("local"))["error"], "invalid_server_config");
}

#[test]
fn an_edit_says_what_plain_mcpo_will_not_do() {
    let user = User::new();
    user.write_servers(json!({ "Old Name": { "type": "http", "url": "https://wiki.example" } }));
    let added = user.upsert("a", json!({ "command": "x" }));
    assert_eq!((&added["restart_required"], &added["path"]), (&json!(false), &json!(user.config_path())));
    assert_has(&added["warnings"], "keeps mcpo from starting");

    let updated = user.upsert("Old Name", json!({ "url": "https://wiki.example" }));
    assert!(updated["restart_required"] == true && updated["warnings"] == json!([]));
    assert_eq!(user.remove("Old Name")["restart_required"], true);
    assert_has(&user.remove("a")["warnings"], "last server");
    assert_eq!(user.servers(), json!({}));
}

#[test]
fn with_no_settings_the_config_is_the_home_folders() {
    let user = User::bare();
    let added = user.upsert("a", json!({ "command": "x", "env": { "A": "${A}" } }));
    assert_eq!((&added["path"], &added["warnings"]), (&json!(user.path("home/config.json")), &json!([])));
}
