//! A server that is moved works where it did, and may do what it might.

use std::{env, fs};

use serde_json::{Value, json};

use super::{our_config, person, read_json};
use crate::support::{User, assert_has, mcpo::scripted, script, up::Up};

/// Our config after an import of this file.
pub fn import(user: &User, place: &str, content: &str) -> Value {
    let file = user.save(place, content);
    let ran = user.granted().run(&["import", file.to_str().unwrap()]);
    assert_eq!(ran.code, 0, "{ran:?}");
    our_config(user)
}

#[test]
fn claude_codes_settings_files_restrict_its_servers_everywhere_or_in_their_project() {
    let user = person();
    let shop = user.folder("shop");
    user.save(
        "me/.claude/settings.json",
        r#"{"permissions": {"deny": ["mcp__git__reset"], "ask": ["mcp__git__push_*"]}}"#,
    );
    user.save(
        "shop/.claude/settings.local.json",
        r#"{"permissions": {"deny": ["mcp__git__commit", "mcp__db__drop", "mcp__web"]}}"#,
    );
    let theirs = json!({
        "mcpServers": { "git": { "command": "x" }, "web": { "url": "https://web.example/mcp" } },
        "projects": { &shop: { "mcpServers": { "db": { "command": "y" } } } },
    });
    let config = import(&user, "me/.claude.json", &theirs.to_string());
    let git = json!({
        "command": "x", "per": "project", "inheritEnv": true, "disabledTools": ["reset"], "askTools": ["push_*"],
        "resources": true,
    });
    assert_eq!(config["mcpServers"]["git"], git);
    let expected = json!({
        "mcpServers": { "db": { "command": "y", "inheritEnv": true, "disabledTools": ["drop"], "resources": true } },
        "disabledServers": ["web"],
        "rules": { "git": { "disabledTools": ["commit"] } },
    });
    assert_eq!(config["projects"][&shop], expected);
}

#[test]
fn a_server_whose_rules_cannot_be_read_stays_in_its_client() {
    let user = person().granted();
    user.save("me/.claude/settings.json", r#"{"permissions": {"deny": ["#);
    let file = user.save("me/.claude.json", &json!({ "mcpServers": { "s": scripted(json!({})) } }).to_string());
    assert_has(&user.run(&["connect", "claude-code", "--import"]).stdout, "settings.json cannot be read");
    user.run(&["down"]);
    assert!(read_json(&file)["mcpServers"]["s"].is_object() && our_config(&user)["mcpServers"]["s"].is_null());
}

#[test]
fn gemini_keeps_a_server_off_and_allows_our_entry() {
    let user = person();
    user.save("me/.gemini/mcp-server-enablement.json", r#"{"off": {"enabled": false}}"#);
    let theirs = json!({ "mcp": { "allowed": ["on", "off"] }, "mcpServers": { "on": { "command": "x" }, "off": { "command": "x" } } });
    let config = import(&user, "me/.gemini/settings.json", &theirs.to_string());
    assert_eq!(Vec::from_iter(config["mcpServers"].as_object().unwrap().keys()), ["on"]);
    user.run(&["connect", "gemini-cli"]);
    assert_eq!(read_json(&user.path("me/.gemini/settings.json"))["mcp"]["allowed"], json!(["on", "off", "mcpo"]));
}

#[test]
fn codex_keeps_its_time_out_and_its_port_and_is_told_our_folders() {
    let user = person();
    let theirs =
        "mcp_oauth_callback_port = 5555\n[mcp_servers.s]\nurl = 'https://s.example/mcp'\ntool_timeout_sec = 600\n";
    let entry = &import(&user, "me/.codex/config.toml", theirs)["mcpServers"]["s"];
    assert_eq!((&entry["timeoutSeconds"], &entry["oauth"]["callback_port"]), (&json!(600), &json!(5555)));

    let user = user.with("MCPO_TOOLS_HOME", "").with("XDG_CACHE_HOME", user.folder("cache"));
    user.folder("cache/mcpo-tools");
    std::os::unix::fs::symlink(user.path("home/compiled"), user.path("cache/mcpo-tools/compiled")).unwrap();
    assert_has(
        &user.run(&["connect", "codex", "--print"]).stdout,
        &format!("XDG_CACHE_HOME = {:?}", user.folder("cache")),
    );
}

#[test]
fn opencodes_second_form_is_read_and_written_with_a_cap_below_its_own() {
    let user = person();
    let theirs = json!({
        "mcp": { "servers": { "s": { "type": "local", "command": ["x"] } } },
        "permissions": [{ "action": "s_drop", "resource": "*", "effect": "deny" }],
    });
    let config = import(&user, "me/.config/opencode/opencode.json", &theirs.to_string());
    assert_eq!(config["mcpServers"]["s"]["disabledTools"], json!(["drop"]));
    user.run(&["connect", "opencode"]);
    let ours = &read_json(&user.path("me/.config/opencode/opencode.json"))["mcp"]["servers"]["mcpo"];
    assert_has(ours, r#""--max-result-chars","16000""#);
}

#[test]
fn the_packaged_claude_desktop_is_written_where_it_reads() {
    let user = person();
    let folder = user.folder("local/Packages/Claude_abc/LocalCache/Roaming/Claude");
    assert_has(
        &user.with("LOCALAPPDATA", user.path("local").display()).run(&["connect", "claude-desktop"]).stdout,
        "Packages",
    );
    assert!(fs::exists(format!("{folder}/claude_desktop_config.json")).unwrap());
}

#[test]
fn windows_paths_and_other_spellings_keep_their_meaning() {
    let user = person();
    let servers = json!({
        "a": { "command": "C:/tools/srv.exe", "args": ["${userHome}/x"] },
        "b": { "command": ".\\venv\\x" },
        "c": { "url": "https://c.example/mcp", "bearerTokenEnv": "C_TOKEN" },
    });
    let app = user.folder("app");
    let own = &import(&user, "app/.cursor/mcp.json", &json!({ "mcpServers": servers }).to_string())["projects"][&app]["mcpServers"];
    assert_eq!(own["a"], servers["a"]);
    assert_eq!(own["b"]["command"], format!("{app}/venv\\x"));
    assert_eq!(own["c"]["headers"]["Authorization"], "Bearer ${C_TOKEN}");
}

#[test]
fn connecting_again_keeps_the_options_that_it_is_not_given() {
    let user = person();
    user.run(&["connect", "cursor", "--max-result-chars", "900", "--read-only"]);
    user.run(&["connect", "cursor", "--lazy"]);
    let entry = read_json(&user.path("me/.cursor/mcp.json"))["mcpServers"]["mcpo"].take();
    for kept in [r#""--max-result-chars","900""#, r#""--read-only","true""#, r#""--lazy","true""#] {
        assert_has(&entry, kept);
    }
}

#[test]
fn a_server_that_needs_the_shells_path_still_starts_under_a_client_without_it() {
    let user = person().granted();
    let real = scripted(json!({}));
    let tools = user.folder("nvm/bin");
    script(&user.path("nvm/bin/my-node"), &format!("shift; exec {} \"$@\"", real["command"]));
    script(&user.path("nvm/bin/my-npx"), "");
    let rewrite = "printf '#!/usr/bin/env my-node\\n' > nvm/bin/my-npx";
    assert!(user.program("sh").args(["-c", rewrite]).status().unwrap().success());
    let entry = json!({ "command": format!("{tools}/my-npx"), "args": real["args"] });

    user.save("home/config.json", &json!({ "mcpServers": { "s": entry } }).to_string());
    let up = Up::start(&user.with("PATH", "/usr/bin:/bin"));
    assert_has(&user.get_server("s", 30)["reason"], "my-node was not found on the PATH /usr/bin:/bin");

    user.with("PATH", format!("{tools}:{}", env::var("PATH").unwrap())).run(&["connect", "cursor"]);
    assert_eq!(our_config(&user)["gateway"]["path"], tools);
    assert_eq!(up.user.get_server("s", 30)["state"], "ready");
}
