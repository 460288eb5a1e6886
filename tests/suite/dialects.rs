//! Entries and whole configs as other clients write them.

use std::fs;

use serde_json::{Value, json};

use crate::support::{
    User, assert_has, each,
    mcpo::{Dependencies, Mcpo},
};

fn cases(text: &str) -> Vec<Value> {
    serde_json::from_str(text).unwrap()
}

/// The real mcpo must start on all that was stored. The commands are not on its PATH, and remote
/// addresses are moved to a closed local port, so that nothing is fetched.
fn assert_mcpo_starts_on(entries: impl IntoIterator<Item = Value>) {
    let local = |(index, mut entry): (usize, Value)| {
        match entry["command"].as_str() {
            Some(command) => entry["command"] = format!("/no/such/{command}").into(),
            None => entry["url"] = "http://127.0.0.1:1/".into(),
        }
        (format!("s{index}"), entry)
    };
    let user = User::new();
    // An unreachable streamable-http server brings mcpo down, however it is written.
    user.write_servers(
        entries.into_iter().filter(|entry| entry["type"] != "streamable-http").enumerate().map(local).collect(),
    );
    let mcpo = Mcpo::start(&user, Dependencies::Current, &[]);
    assert_eq!(mcpo.user.get_server("s0", 0)["state"], "failed");
}

#[test]
fn entries_are_stored_as_mcpo_needs_them_or_refused_with_the_cause() {
    let mut stored = Vec::new();
    for case in
        [cases(include_str!("../fixtures/server-entries.json")), cases(include_str!("../fixtures/more-entries.json"))]
            .concat()
    {
        let user = User::new();
        let text = &case["server_config_json"];
        let result = user.upsert("s", text.clone());
        assert_eq!(result["error"], case["error"], "{case}\n{result}");
        assert!(!result.to_string().contains("hunter2"), "{result}");
        if let Some(word) = case["message_names"].as_str() {
            assert_has(&result["message"], word);
            assert!(!user.config_path().exists());
            continue;
        }
        assert_eq!(user.servers()["s"], case["stored"], "{case}");
        assert_eq!(result["warnings"] != json!([]), case["warns"] == true, "{case}\n{result}");
        if let Ok(given) = serde_json::from_str::<Value>(text.as_str().unwrap()) {
            assert_eq!(result["changes"] == json!([]), given == case["stored"], "{case}\n{result}");
        }
        stored.push(case["stored"].clone());
    }
    assert_mcpo_starts_on(stored);
}

#[test]
fn every_clients_config_is_imported() {
    let mut stored = Vec::new();
    for case in cases(include_str!("../fixtures/imports.json")) {
        let user = User::new().granted();
        let result = user.invoke("mcpo_import_servers", json!({ "config_text": case["config_text"] }));
        assert_eq!(user.servers(), case["imported"], "{case}\n{result}");
        assert_eq!(result["imported"], json!(case["imported"].as_object().unwrap().keys().collect::<Vec<_>>()));
        assert_eq!(json!(each(&result["skipped"], "name")), *case.get("skipped").unwrap_or(&json!([])));
        stored.extend(user.servers().as_object().unwrap().values().cloned());
    }
    assert_mcpo_starts_on(stored);
}

#[test]
fn import_finds_nested_sections_and_keeps_colliding_names_apart() {
    let user = User::new().granted();
    let config = json!({
        "mcp": { "servers": { "a b": { "command": "first" }, "a-b": { "command": "second" }, "日本": { "command": "x" } } },
        "projects": { "/src": { "mcpServers": { "local": { "command": "third" } } } },
    });
    let result = user.invoke("mcpo_import_servers", json!({ "config_text": config }));
    let stored: Value = serde_json::from_slice(&std::fs::read(user.config_path()).unwrap()).unwrap();
    assert_eq!(stored["mcpServers"], json!({ "a-b": { "command": "first" } }));
    assert_eq!(stored["projects"], config["projects"]);
    assert_eq!(each(&result["skipped"], "name"), ["a-b", "日本"]);
}

#[test]
fn the_import_command_previews_and_overwrites_only_when_told() {
    let user = User::new().granted();
    user.write_servers(json!({ "notes": { "command": "old" } }));
    let source = "\u{feff}[mcp_servers.notes]\r\ncommand = \"new\"\r\nstartup_timeout_sec = 1_0\r\n";
    fs::write(user.path("codex.toml"), source.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();

    assert_has(&user.run(&["import", "codex.toml"]).stdout, "Skipped notes");
    assert_has(&user.run(&["import", "codex.toml", "--overwrite", "--dry-run"]).stdout, "Would import notes");
    assert_eq!(user.servers()["notes"]["command"], "old");
    assert_has(&user.run(&["import", "codex.toml", "--overwrite"]).stderr, "Restart mcpo");
    assert_eq!(user.servers()["notes"], json!({ "command": "new", "startup_timeout_sec": 10 }));
}

#[test]
fn a_config_reads_the_same_however_it_was_saved() {
    let clean =
        "{\n  \"z\": 1.10,\n  \"mcpServers\": {\n    \"café\": {\n      \"command\": \"/no/such/a\"\n    }\n  }\n}\n";
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{clean}").encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    let commented = clean.replace("\"z\"", "// mine\n/* too */ \"z\"").replace("a\"\n", "a\",\n");
    let edited = |bytes: &[u8]| {
        let user = User::new();
        fs::write(user.config_path(), bytes).unwrap();
        let result = user.upsert("new", json!({ "command": "/no/such/b" }));
        (fs::read(user.config_path()).unwrap(), result, user)
    };
    let (expected, ..) = edited(clean.as_bytes());
    assert!(expected.starts_with(&clean.as_bytes()[..clean.len() - 7]));
    for bytes in [
        clean.replace('\n', "\r\n").into(),
        format!("\u{feff}{clean}").into(),
        format!("```json\n{clean}```\n").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        let (written, result, _) = edited(&bytes);
        assert_eq!((written, &result["warnings"]), (expected.clone(), &json!([])));
    }
    let (written, result, user) = edited(commented.as_bytes());
    assert_eq!(written, expected);
    assert_has(&result["warnings"], "comments were removed");
    assert_eq!(Mcpo::start(&user, Dependencies::Current, &[]).user.get_server("café", 0)["state"], "failed");
    assert_eq!(edited(b" \n").2.servers(), json!({ "new": { "command": "/no/such/b" } }));

    for (ambiguous, cause) in
        [(&b"{\"caf\xe9\": 1}"[..], "UTF-8"), (br#"{"mcpServers": {}, "mcpServers": {"a": {}}}"#, "twice")]
    {
        let (written, result, _) = edited(ambiguous);
        assert_eq!((&written[..], &result["error"]), (ambiguous, &json!("existing_config_invalid_json")));
        assert_has(&result["message"], cause);
    }
}
