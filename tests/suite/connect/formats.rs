//! Each client's file means here what it meant there.

use serde_json::json;

use super::{person, rules::import};
use crate::support::{assert_has, mcpo::scripted, up::Up};

#[test]
fn what_a_client_does_not_expand_reaches_the_server_as_it_is() {
    let user = person().with("mode", "expanded");
    let mut entry = scripted(json!({ "also": ["try"] }));
    let texts = ["${mode:-rw}", "a$${b", "${workspaceFolder}", "${input:x}"];
    entry["env"] = json!({ "TEXTS": texts.join(" ") });
    let theirs = json!({ "mcpServers": { "s": entry } }).to_string();
    import(&user, "me/.config/Claude/claude_desktop_config.json", &theirs);
    let up = Up::start(&user);
    assert_eq!(up.user.call("s", "try", json!({ "code": "os.environ['TEXTS']" }))["body"]["gave"], texts.join(" "));
}

#[test]
fn vs_codes_tilde_and_the_rules_of_amp_and_copilot_are_kept() {
    let user = person();
    import(
        &user,
        "me/.config/Code/User/mcp.json",
        r#"{"servers": {"v": {"command": "x", "args": ["~/a", "b~", "~c"]}}}"#,
    );
    let amp = json!({ "amp.mcpServers": { "a": { "command": "x" } }, "amp.tools.disable": ["mcp__a__drop"] });
    import(&user, "me/.config/amp/settings.json", &amp.to_string());
    let copilot = json!({ "mcpServers": { "c": { "type": "local", "command": "x", "tools": ["get_issue"] } } });
    let servers = &import(&user, "me/.copilot/mcp-config.json", &copilot.to_string())["mcpServers"];
    assert_eq!(servers["v"]["args"], json!(["${userHome}/a", "b~", "~c"]));
    assert_eq!(
        (&servers["a"]["disabledTools"], &servers["c"]["enabledTools"]),
        (&json!(["drop"]), &json!(["get_issue"]))
    );
}

#[test]
fn goose_and_continue_are_read_as_yaml() {
    let user = person();
    user.save("me/.config/goose/permission.yaml", "user:\n  never_allow: [git__reset]\n");
    let goose = "\u{feff}GOOSE_MODE: auto\r\nextensions:\r\n  developer: {type: builtin, enabled: true}\r\n  git:\r\n    \
        {type: stdio, cmd: x, args: [no, 8080], envs: {A: b}, env_keys: [TOKEN], available_tools: [], timeout: 300}\r\n  \
        wiki: {type: streamable_http, uri: 'https://wiki.example/mcp', enabled: true}\r\n";
    import(&user, "me/.config/goose/config.yaml", goose);
    let listed = "# mine\nname: Assistant\nmcpServers:\n  - name: db\n    command: y\n  - name: locked\n    command: y\n    \
        args: ['${{ secrets.KEY }}']\n";
    let servers = &import(&user, "me/.continue/config.yaml", listed)["mcpServers"];
    assert_eq!(Vec::from_iter(servers.as_object().unwrap().keys()), ["git", "wiki", "db"]);
    let git = &servers["git"];
    assert_eq!((&git["args"], &git["env"]), (&json!(["no", "8080"]), &json!({ "A": "b", "TOKEN": "${TOKEN}" })));
    assert_eq!((&git["disabledTools"], &git["timeoutSeconds"]), (&json!(["reset"]), &json!(300)));
    assert!(git["enabledTools"].is_null());

    let bomb = (1..12).fold("a0: &a0 [x]\n".to_owned(), |text, n| {
        format!("{text}a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))
    });
    let refused = user.granted().run(&["import", user.save("bomb.yaml", &bomb).to_str().unwrap()]);
    assert_has(&refused.stderr, "not valid YAML");
}

#[test]
fn a_bundles_manifest_gets_its_folder_its_defaults_and_its_secrets() {
    let user = person();
    let manifest = json!({
        "name": "notes",
        "server": { "mcp_config": {
            "command": "node.exe",
            "args": ["${__dirname}/index.js", "${user_config.folders}"],
            "env": { "KEY": "${user_config.api_key}", "THEME": "${user_config.theme}" },
            "platform_overrides": { "linux": { "command": "node" }, "darwin": { "command": "node" } },
        } },
        "user_config": {
            "folders": { "multiple": true, "default": ["${DOCUMENTS}", "/srv"] },
            "api_key": { "required": true, "sensitive": true },
            "theme": {},
        },
    });
    let folder = user.folder("notes");
    let expected = json!({
        "command": "node",
        "args": [format!("{folder}/index.js"), "${HOME}/Documents", "/srv"],
        "env": { "KEY": "${secret:API_KEY}" },
        "cwd": folder,
    });
    assert_eq!(import(&user, "notes/manifest.json", &manifest.to_string())["mcpServers"]["notes"], expected);
    assert_has(&user.granted().run(&["import", "notes.mcpb"]).stderr, "Unpack it");
}
