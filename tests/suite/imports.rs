//! An import keeps what the other client meant, and an edit keeps the file's layout.

use std::fs;

use serde_json::{Value, json};

use crate::support::{User, assert_has, each, mcpo::scripted, mock::Mock, script, up::Up};

/// The whole config afterwards, and the result.
fn import_into(user: &User, text: &str) -> (Value, Value) {
    let result = user.granted().invoke("mcpo_import_servers", json!({ "config_text": text }));
    (fs::read(user.config_path()).map_or(json!({}), |config| serde_json::from_slice(&config).unwrap()), result)
}

fn import(text: &str) -> (Value, Value) {
    let (config, result) = import_into(&User::new(), text);
    (config["mcpServers"].clone(), result)
}

#[test]
fn the_cases_hold_however_the_file_was_saved() {
    for case in serde_json::from_str::<Vec<Value>>(include_str!("../fixtures/more-imports.json")).unwrap() {
        let text = case["config_text"].as_str().unwrap();
        for text in [text.into(), format!("\u{feff}// mine\r\n{}\r\n", text.replace(", \"", ", /* and */\r\n\""))] {
            let (config, result) = import_into(&User::new(), &text);
            assert_eq!(result["error"], case["error"], "{case}\n{result}");
            let Some(expected) = case["imported"].as_object() else { continue };
            assert_eq!(result["imported"], json!(Vec::from_iter(expected.keys())), "{case}");
            assert_eq!(json!(each(&result["skipped"], "name")), *case.get("skipped").unwrap_or(&json!([])));
            let servers =
                case["project"].as_str().map_or(&config, |folder| &config["projects"][folder])["mcpServers"].clone();
            for (name, entry) in expected {
                entry
                    .as_object()
                    .unwrap()
                    .iter()
                    .for_each(|(key, value)| assert_eq!(&servers[name][key], value, "{case}"));
            }
        }
    }
}

#[test]
fn a_restriction_is_carried_over_or_is_the_reason_to_skip() {
    let s = json!({ "s": { "command": "x" } });
    let local = json!({ "s": { "type": "local", "command": ["x"] } });
    let sandboxed =
        |sandbox| json!({ "servers": { "s": { "command": "x", "sandboxEnabled": true, "sandbox": sandbox } } });
    let profile = json!({ "enable_all_context_servers": false, "context_servers": { "s": { "tools": { "a": true, "b": false } } } });
    for (config, expected) in [
        (
            json!({ "mcp": local, "tools": { "s_b": false, "bash": false, "t*": false } }),
            Ok(("disabledTools", json!(["b"]))),
        ),
        (json!({ "mcp": local, "permission": { "s_*": "deny", "s_a": "ask" } }), Ok(("enabledTools", json!(["a"])))),
        (json!({ "mcp": local, "tools": { "s*": false } }), Err("all of its tools")),
        (json!({ "mcp": local, "tools": { "*_delete": false } }), Ok(("disabledTools", json!(["*_delete", "delete"])))),
        (json!({ "mcp": local, "tools": { "s_rm_*": false, "s_rm_tmp": true } }), Err("an exception")),
        (json!({ "mcpServers": s, "mcp": { "allowed": ["t"] } }), Err("mcp.allowed")),
        (
            json!({ "mcpServers": s, "permissions": { "deny": ["mcp__s__b", "Bash(rm *)"] } }),
            Ok(("disabledTools", json!(["b"]))),
        ),
        (json!({ "mcp_servers": { "s": { "command": "x", "enabled_tools": [] } } }), Ok(("enabledTools", json!([])))),
        (
            json!({ "context_servers": s, "agent": { "profiles": { "write": profile } } }),
            Ok(("enabledTools", json!(["a"]))),
        ),
        (json!({ "context_servers": { "s": { "settings": {} } } }), Err("Zed extension")),
        (
            sandboxed(json!({ "filesystem": { "allowWrite": ["/a"] } })),
            Ok(("confine", json!({ "write": ["/a"], "network": false }))),
        ),
        (sandboxed(json!({ "network": { "allowedDomains": ["a.example"] } })), Err("only some domains")),
    ] {
        let (servers, result) = import(&config.to_string());
        match expected {
            Ok((key, value)) => assert_eq!(servers["s"][key], value, "{config}\n{result}"),
            Err(reason) => {
                assert_has(&result["skipped"][0]["reason"], reason);
                assert_has(&result["hint"], "every server was skipped");
            }
        }
    }
}

#[test]
fn a_projects_off_switch_holds_there_or_on_plain_mcpo_everywhere() {
    let text =
        json!({ "mcpServers": { "s": { "command": "x" } }, "projects": { "/a": { "disabledMcpServers": ["s"] } } })
            .to_string();
    let (config, _) = import_into(&User::new(), &text);
    assert_eq!(
        config,
        json!({ "mcpServers": { "s": { "command": "x" } }, "projects": { "/a": { "disabledServers": ["s"] } } })
    );

    let mcpo = Mock::always(404, "{}");
    let (_, result) = import_into(&User::new().with("MCPO_BASE_URL", &mcpo.url), &text);
    assert_has(&result["skipped"][0]["reason"], "disabledMcpServers");
}

#[test]
fn a_server_or_a_key_that_is_left_out_is_named() {
    let config = json!({
        "mcpServers": { "s": { "command": "x", "retries": 3 }, "p": { "command": "x", "args": ["${CLAUDE_PLUGIN_ROOT}/a"] } },
        "profiles": { "work": { "mcpServers": { "hidden": { "command": "x" } } } },
    });
    let (_, result) = import(&config.to_string());
    assert_eq!(each(&result["skipped"], "name"), ["p", "hidden"], "{result}");
    assert_has(&result["warnings"], "retries");
}

#[test]
fn credentials_are_carried_over_or_named() {
    let url = "https://wiki.example/mcp";
    for (entry, key, value, warning) in [
        (json!({ "command": "x", "env_vars": ["A", { "name": "B" }] }), "env", json!({ "A": "${A}", "B": "${B}" }), ""),
        (
            json!({ "command": "x", "env": { "P": "pa$$W_1", "T": "$MY_TOKEN" } }),
            "env",
            json!({ "P": "pa$$W_1", "T": "${MY_TOKEN}" }),
            "",
        ),
        (
            json!({ "url": url, "auth": { "CLIENT_ID": "a", "scopes": ["b", "c"] } }),
            "oauth",
            json!({ "client_id": "a", "scope": "b c" }),
            "login",
        ),
        (
            json!({ "url": url, "oauth": { "clientId": "a", "callbackPort": 1 } }),
            "oauth",
            json!({ "client_id": "a", "callback_port": 1 }),
            "login",
        ),
        (json!({ "url": url, "oauth": { "enabled": true } }), "oauth", json!(null), "login"),
        (json!({ "url": url, "headersHelper": "x" }), "headersHelper", json!("x"), "headersHelper"),
        (json!({ "url": url, "autoApprove": [] }), "type", json!("sse"), ""),
    ] {
        let (servers, result) = import(&json!({ "mcpServers": { "s": entry } }).to_string());
        assert_eq!((&result["imported"], &servers["s"][key]), (&json!(["s"]), &value), "{result}");
        assert_has(&result["warnings"], warning);
    }
}

#[test]
fn paths_start_at_the_files_own_project() {
    let user = User::new().granted();
    fs::create_dir_all(user.path("app/.vscode")).unwrap();
    let servers = json!({
        "a": { "command": "./run", "args": [".", "${workspaceFolder}/x", "@scope/name"], "envFile": ".env" },
        "b": { "command": "node", "args": ["dist/index.js"] },
        "c": { "command": "bin/run", "cwd": "sub", "args": ["./kept"] },
    });
    fs::write(user.path("app/.vscode/mcp.json"), json!({ "servers": servers }).to_string()).unwrap();
    assert_eq!(user.run(&["import", "app/.vscode/mcp.json"]).code, 0);
    let expected = json!({
        "a": { "command": "APP/run", "args": ["APP", "APP/x", "@scope/name"], "envFile": "APP/.env", "inheritEnv": true },
        "b": { "command": "node", "args": ["dist/index.js"], "cwd": "APP", "inheritEnv": true },
        "c": { "command": "APP/sub/bin/run", "cwd": "APP/sub", "args": ["./kept"], "inheritEnv": true },
    });
    let config: Value = serde_json::from_slice(&fs::read(user.config_path()).unwrap()).unwrap();
    let app = user.folder("app");
    assert_eq!(config["projects"][&app]["mcpServers"].to_string(), expected.to_string().replace("APP", &app));

    fs::write(user.path("package.json"), r#"{"name": "a", "bugs": {"url": "https://a.example"}}"#).unwrap();
    let refused = user.run(&["import", "package.json"]);
    assert!(refused.code == 1 && refused.stderr.contains("package.json: this is no MCP"), "{refused:?}");
}

#[test]
fn under_up_an_edit_keeps_comments_and_layout_and_a_tilde_is_expanded() {
    let user = User::new();
    let user = user.with("HOME", user.path("").display());
    let before = "\u{feff}{\r\n\t// mine\r\n\t\"mcpServers\": {\r\n\t\t\"a\": {\"command\":  \"x\", /* off */ \"disabled\": true},\r\n\t}\r\n}";
    fs::write(user.config_path(), before).unwrap();
    let entry = scripted(json!({}));
    script(&user.path("run"), &format!("exec {} \"$@\"", entry["command"]));
    let up = Up::start(&user);
    let added = up.user.granted().upsert("b", json!({ "command": "~/run", "args": entry["args"], "cwd": "~" }));
    assert_eq!((&added["state"], &added["warnings"]), (&json!("ready"), &json!([])), "{added}");
    let after = fs::read_to_string(user.config_path()).unwrap();
    assert!(
        after.starts_with(&before[..before.len() - 6]) && after.contains("\t\t\"b\": {\r\n\t\t\t\"command\""),
        "{after}"
    );
    up.user.granted().remove("b");
    assert_eq!(fs::read_to_string(user.config_path()).unwrap(), before);
}
