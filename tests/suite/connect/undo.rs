//! `disconnect` gives back what `connect` took.

use std::fs;

use serde_json::json;

use super::{our_config, person};
use crate::support::{assert_has, mcpo::scripted};

/// Each client's name and file, and a config in which `ENTRY` is a server that works.
const CLIENTS: [(&str, &str, &str); 11] = [
    ("claude-desktop", ".config/Claude/claude_desktop_config.json", r#"{"mcpServers":{"s":ENTRY},"theme":1}"#),
    ("claude-code", ".claude.json", "{\n  \"numStartups\": 3,\n  \"mcpServers\": {\n    \"s\": ENTRY\n  }\n}"),
    ("vscode", ".config/Code/User/mcp.json", "{\n\t\"servers\": {\n\t\t// mine\n\t\t\"s\": ENTRY,\n\t},\n}\n"),
    ("cursor", ".cursor/mcp.json", "\u{feff}{\r\n  \"mcpServers\": {\r\n    \"s\": ENTRY\r\n  }\r\n}\r\n"),
    ("windsurf", ".codeium/windsurf/mcp_config.json", r#"{ "mcpServers": { "s": ENTRY } }"#),
    ("devin", ".config/devin/mcp_config.json", r#"{ "mcpServers": { "s": ENTRY } }"#),
    (
        "cline",
        ".cline/data/settings/cline_mcp_settings.json",
        r#"{"mcpServers": {"s": ENTRY, "off": {"command": "x", "disabled": true}}}"#,
    ),
    ("gemini-cli", ".gemini/settings.json", r#"{"mcp": {"allowed": ["s"]}, "mcpServers": {"s": ENTRY}}"#),
    (
        "zed",
        ".config/zed/settings.json",
        "// Zed\n{\n  \"context_servers\": {\"s\": ENTRY}, // one\n  \"theme\": \"One\"\n}\n",
    ),
    ("opencode", ".config/opencode/opencode.json", r#"{"mcp": {"servers": {"s": ENTRY}}}"#),
    (
        "codex",
        ".codex/config.toml",
        "# Codex\nmodel = 'any'\n\n# mine\n[mcp_servers.s]\nTABLE\n\n[tui]\nquiet = true\n",
    ),
];

fn filled_in(template: &str) -> String {
    let entry = scripted(json!({}));
    let table = format!("command = {}\nargs = {}", entry["command"], entry["args"]);
    template.replace("ENTRY", &entry.to_string()).replace("TABLE", &table)
}

#[test]
fn each_client_gets_its_config_back_byte_for_byte() {
    for (client, place, template) in CLIENTS {
        let user = person().granted();
        let before = filled_in(template);
        let file = user.save(&format!("me/{place}"), &before);
        let connected = user.run(&["connect", client, "--import"]);
        user.run(&["down"]);
        assert!(!fs::read_to_string(&file).unwrap().contains("scripted.py"), "{client}: {connected:?}");
        assert_has(&our_config(&user)["mcpServers"]["s"], "scripted.py");

        assert_has(&user.run(&["disconnect", client]).stdout, "Put back s");
        assert_eq!(fs::read_to_string(&file).unwrap(), before, "{client}");
        assert_has(&user.run(&["disconnect", client]).stdout, "is not connected");
    }
}

#[test]
fn edits_since_stay_even_on_the_lines_that_connect_changed() {
    for (client, old, new) in
        [("zed", "\"One\"", "\"Two\""), ("claude-desktop", "\"theme\":1", "\"theme\":2"), ("codex", "'any'", "'other'")]
    {
        let (_, place, template) = CLIENTS.iter().find(|(name, ..)| *name == client).unwrap();
        let user = person().granted();
        let before = filled_in(template);
        let file = user.save(&format!("me/{place}"), &before);
        user.run(&["connect", client, "--import"]);
        user.run(&["down"]);
        fs::write(&file, fs::read_to_string(&file).unwrap().replace(old, new)).unwrap();

        assert_eq!(user.run(&["disconnect", client]).code, 0);
        assert_eq!(fs::read_to_string(&file).unwrap(), before.replace(old, new), "{client}");
    }
}

#[test]
fn a_file_that_connect_made_is_deleted() {
    let user = person();
    user.run(&["connect", "cursor"]);
    assert!(user.path("me/.cursor/mcp.json").exists());
    assert_has(&user.run(&["disconnect", "cursor"]).stdout, "Disconnected");
    assert!(!user.path("me/.cursor/mcp.json").exists());
}

#[test]
fn a_wrapped_server_keeps_its_name_and_comes_back_byte_for_byte() {
    for (client, place, template) in CLIENTS {
        let user = person().granted();
        let before = filled_in(template);
        let file = user.save(&format!("me/{place}"), &before);
        let connected = user.run(&["connect", client, "--wrap"]);
        user.run(&["down"]);
        let wrapped = fs::read_to_string(&file).unwrap();
        assert!(wrapped.contains("--server") && !wrapped.contains("scripted.py"), "{client}: {connected:?} {wrapped}");
        assert_eq!(our_config(&user)["mcpServers"]["s"]["per"], "client");

        assert_eq!(user.run(&["disconnect", client]).code, 0);
        assert_eq!(fs::read_to_string(&file).unwrap(), before, "{client}");
    }
}
