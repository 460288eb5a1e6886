//! `connect`, and `import` with no file.

use std::fs;

use serde_json::{Value, json};

use super::person;
use crate::support::{BINARY, assert_has, mcpo::scripted};

#[test]
fn each_client_gets_an_entry_that_an_import_knows_for_ours() {
    let user = person();
    let clients = "claude-desktop claude-code vscode cursor windsurf cline gemini-cli zed opencode codex";
    assert_has(
        &user.run(&["connect", "codex", "--print"]).stdout,
        &format!("[mcp_servers.mcpo]\ncommand = \"{BINARY}\""),
    );
    assert!(!user.path("me").exists());
    for client in clients.split(' ') {
        assert_has(&user.run(&["connect", client]).stdout, "Connected");
        assert_has(&user.run(&["connect", client]).stdout, "connected already");
    }
    let listed = user.run(&["import"]).stdout;
    assert_eq!(listed.matches("Skipped mcpo: it is mcpo-tools itself").count(), 10, "{listed}");
}

#[test]
fn comments_and_layout_stay_and_there_is_a_backup() {
    let user = person();
    for (client, place, before) in [
        ("zed", "me/.config/zed/settings.json", "// Zed\r\n{\r\n    \"theme\":  \"One\", // dark\r\n"),
        (
            "codex",
            "me/.codex/config.toml",
            "# Codex\r\nmodel   = 'any'\r\n\r\n[mcp_servers.a] # one\r\ncommand = 'x'\r\n",
        ),
    ] {
        let whole = format!("{before}{}", if client == "zed" { "}\r\n" } else { "" });
        let file = user.save(place, &whole);
        assert_eq!(user.run(&["connect", client]).code, 0);
        let after = fs::read_to_string(&file).unwrap();
        assert!(
            after.starts_with(before) && after.contains(BINARY) && !after.replace("\r\n", "").contains('\n'),
            "{after}"
        );
        assert!(user.backups().contains(&whole) && !file.with_added_extension("bak").exists());
    }
    for unfit in ["{\"mcpServers\": ", r#"{"mcpServers": {"mcpo": {"command": "another"}}}"#, "[]"] {
        let file = user.save("me/.cursor/mcp.json", unfit);
        assert_has(&user.run(&["connect", "cursor"]).stderr, "mcp.json was left alone");
        assert_eq!(fs::read_to_string(file).unwrap(), unfit);
    }
}

#[test]
fn only_the_servers_that_became_ready_leave_the_clients_file() {
    let user = person();
    let servers = json!({ "My Notes": scripted(json!({})), "broken": { "command": "/no/such/a" }, "off": { "command": "x", "disabled": true } });
    let file = user.save("me/.cursor/mcp.json", &format!("{:#}", json!({ "mcpServers": servers })));
    assert_has(&user.run(&["import"]).stdout, "Would import My-Notes");
    assert_has(&user.run(&["connect", "cursor", "--import"]).stderr, "--grant");
    assert!(!user.path("home/config.json").exists());

    let ran = user.granted().run(&["connect", "cursor", "--import"]);
    user.run(&["down"]);
    assert_has(&ran.stdout, "Imported My-Notes: ready");
    let after: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    assert_eq!(Vec::from_iter(after["mcpServers"].as_object().unwrap().keys()), ["broken", "off", "mcpo"]);
}

#[test]
fn settings_become_flags_and_the_old_entrys_own_flags_stay() {
    let user = person();
    let old =
        json!({ "command": "/old/mcpo-tools", "args": ["serve", "--up", "--deny-tools", "a/*", "--tools-home=/old"] });
    let file = user.save("me/.cursor/mcp.json", &json!({ "mcpServers": { "mine": old } }).to_string());
    assert_eq!(user.run(&["--read-only", "connect", "cursor"]).code, 0);
    let after: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    let args = [
        "serve",
        "--up",
        "--max-result-chars",
        "60000",
        "--read-only",
        "true",
        "--home",
        "HOME",
        "--deny-tools",
        "a/*",
    ];
    let expected = json!({ "mine": { "command": BINARY, "args": args } }).to_string();
    assert_eq!(after["mcpServers"].to_string(), expected.replace("HOME", user.path("home").to_str().unwrap()));
    assert_has(&user.run(&["connect", "--read-only", "cursor"]).stdout, "connected already");
}

#[test]
fn a_blank_config_has_no_servers_and_a_projects_servers_move_too() {
    let user = person().granted();
    user.save("me/.codeium/windsurf/mcp_config.json", "// nothing yet\n");
    assert_has(&user.run(&["import"]).stdout, "It has no servers.");
    assert_has(&user.run(&["connect", "windsurf", "--import"]).stdout, "Connected");

    let projects = json!({ "/": { "mcpServers": { "s": scripted(json!({})) } } });
    let file = user.save("me/.claude.json", &json!({ "projects": projects }).to_string());
    let ran = user.run(&["connect", "claude-code", "--import"]);
    user.run(&["down"]);
    let after: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    assert_eq!(after["projects"]["/"]["mcpServers"], json!({}), "{ran:?}");
}
