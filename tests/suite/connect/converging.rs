//! Whatever was run before, the result is what the last command asked for.

use std::{fs, os::unix::fs::symlink};

use serde_json::{Value, json};

use super::{our_config, person, read_json};
use crate::support::{BINARY, Running, User, assert_has, eventually, mcpo::scripted, script};

const CURSOR: &str = "me/.cursor/mcp.json";
const CLAUDE: &str = "me/.claude.json";
const CLAUDE_SETTINGS: &str = "me/.claude/settings.json";

/// Stops the gateway that `connect` has started.
struct Owner(User);

impl Drop for Owner {
    fn drop(&mut self) {
        self.0.run(&["down"]);
    }
}

impl Owner {
    /// With the server `s` in this client's file.
    fn with_server_in(file: &str) -> Self {
        let user = person().granted();
        user.save(file, &format!("{:#}", json!({ "mcpServers": { "s": scripted(json!({})) } })));
        Self(user)
    }

    fn run(&self, command: &str) -> String {
        let ran = self.0.run(&Vec::from_iter(command.split(' ')));
        assert_eq!(ran.code, 0, "{ran:?}");
        ran.stdout + &ran.stderr
    }

    fn servers_in(&self, file: &str) -> Value {
        read_json(&self.0.path(file))["mcpServers"].take()
    }

    fn names_in(&self, file: &str) -> Vec<String> {
        self.servers_in(file).as_object().unwrap().keys().cloned().collect()
    }

    fn text(&self, file: &str) -> String {
        fs::read_to_string(self.0.path(file)).unwrap()
    }
}

#[test]
fn each_mode_converts_what_the_other_made_and_keeps_its_restrictions() {
    let owner = Owner::with_server_in(CURSOR);
    let before = owner.text(CURSOR);
    owner.run("connect cursor --import --read-only");
    owner.run("confine s --read /usr");
    owner.run("connect cursor --wrap");
    assert_eq!(owner.names_in(CURSOR), ["s"]);
    assert_has(&owner.servers_in(CURSOR)["s"], r#""--server","s""#);
    assert_has(&owner.servers_in(CURSOR)["s"], r#""--read-only","true""#);
    assert_eq!(our_config(&owner.0)["mcpServers"]["s"]["per"], "client");

    owner.run("connect cursor --import");
    assert_eq!(owner.names_in(CURSOR), ["mcpo"]);
    assert_has(&owner.servers_in(CURSOR)["mcpo"], r#""--read-only","true""#);
    let entry = &our_config(&owner.0)["mcpServers"]["s"];
    assert!(entry["per"] == "project" && entry["confine"].is_object(), "{entry}");
    assert_has(&owner.run("connect cursor --import"), "connected already");

    owner.run("disconnect cursor");
    assert_eq!(owner.text(CURSOR), before);
    owner.run("connect cursor --wrap");
    assert_has(&owner.servers_in(CURSOR)["s"], r#""--server","s""#);
}

#[test]
fn a_removed_server_does_not_come_back() {
    let owner = Owner::with_server_in(CURSOR);
    owner.run("connect cursor --import");
    owner.run("remove s");
    owner.run("connect cursor --import");
    assert_eq!(our_config(&owner.0)["mcpServers"], json!({}));
}

#[test]
fn a_second_client_adopts_the_same_server_with_the_rules_of_both_and_keeps_another() {
    let owner = Owner::with_server_in(CLAUDE);
    owner.0.save(CLAUDE_SETTINGS, r#"{"permissions": {"deny": ["mcp__s__die"]}}"#);
    owner.run("connect claude-code --import");
    let mut same = scripted(json!({}));
    same["excludeTools"] = json!(["hang"]);
    let gemini = "me/.gemini/settings.json";
    owner.0.save(gemini, &json!({ "mcpServers": { "s": same } }).to_string());
    owner.run("connect gemini-cli --import");
    assert_eq!(owner.names_in(gemini), ["mcpo"]);
    let entry = &our_config(&owner.0)["mcpServers"]["s"];
    assert_eq!(entry["disabledTools"], json!(["die", "hang"]));
    assert!(entry["timeoutSeconds"].as_u64() > Some(130), "{entry}");

    owner.0.save(CURSOR, &json!({ "mcpServers": { "s": scripted(json!({ "also": ["x"] })) } }).to_string());
    assert_has(&owner.run("connect cursor --import"), "which is another one");
    assert_eq!(owner.names_in(CURSOR), ["s", "mcpo"]);
}

#[test]
fn a_later_option_reaches_the_wrappers_and_claude_code_then_asks_once() {
    let owner = Owner::with_server_in(CLAUDE);
    let settings = "{ \"permissions\": { \"deny\": [\"Bash\"] } }";
    owner.0.save(CLAUDE_SETTINGS, settings);
    owner.run("connect claude-code --wrap");
    assert_eq!(owner.text(CLAUDE_SETTINGS), settings);
    owner.run("connect claude-code --ask writes");
    assert_has(&owner.servers_in(CLAUDE)["s"], r#""--ask","writes""#);
    let allowed = || read_json(&owner.0.path(CLAUDE_SETTINGS))["permissions"]["allow"].take();
    assert_eq!(allowed(), json!(["mcp__s", "mcp__mcpo"]));
    owner.run("connect claude-code --import");
    assert_eq!((owner.names_in(CLAUDE), allowed()), (vec!["mcpo".into()], json!(["mcp__mcpo"])));
    owner.run("disconnect claude-code");
    assert_eq!(owner.text(CLAUDE_SETTINGS), settings);
}

#[test]
fn a_server_with_allow_rules_keeps_the_name_that_they_need() {
    let owner = Owner::with_server_in(CLAUDE);
    owner.0.save(CLAUDE_SETTINGS, r#"{"permissions": {"allow": ["mcp__s__say"]}}"#);
    assert_has(&owner.run("connect claude-code --import"), "has allow rules for it");
    assert_has(&owner.servers_in(CLAUDE)["s"], r#""--server","s""#);
}

#[test]
fn entries_name_the_link_to_the_binary_and_doctor_notices_one_that_is_gone() {
    let owner = Owner::with_server_in(CURSOR);
    let link = owner.0.path("mcpo-tools");
    symlink(BINARY, &link).unwrap();
    let mut connect = owner.0.program(link.to_str().unwrap());
    assert!(connect.args(["connect", "cursor", "--wrap"]).output().unwrap().status.success());
    assert_eq!(owner.servers_in(CURSOR)["s"]["command"], json!(link));
    fs::remove_file(link).unwrap();
    assert_has(&owner.0.run(&["doctor"]).stdout, "Run `mcpo-tools connect cursor`");
    owner.run("connect cursor");
    assert_eq!(owner.servers_in(CURSOR)["s"]["command"], BINARY);
}

#[test]
fn an_entry_that_is_edited_during_the_wait_stays_and_moves_the_next_time() {
    let owner = Owner(person().granted());
    let (user, real) = (&owner.0, scripted(json!({})));
    let [begun, go] = ["begun", "go"].map(|name| user.path(name));
    let waiting = format!("touch {begun:?}; until [ -e {go:?} ]; do sleep 0.05; done; exec {} \"$@\"", real["command"]);
    script(&user.path("slow"), &waiting);
    let mut entry = json!({ "command": user.path("slow"), "args": real["args"] });
    user.save(CURSOR, &json!({ "mcpServers": { "s": entry } }).to_string());
    let mut first = Running(user.command(&["connect", "cursor", "--import"]).spawn().unwrap());
    eventually("the server is waited for", || begun.exists());
    entry["env"] = json!({ "MODE": "new" });
    user.save(CURSOR, &json!({ "mcpServers": { "s": entry } }).to_string());
    fs::write(go, "").unwrap();
    assert!(first.0.wait().unwrap().success());
    assert_eq!(owner.servers_in(CURSOR)["s"], entry);
    owner.run("connect cursor --import");
    assert_eq!(our_config(user)["mcpServers"]["s"]["env"]["MODE"], "new");
}

#[test]
fn the_servers_of_a_projects_file_are_named() {
    let owner = Owner::with_server_in(CURSOR);
    owner.0.save("shop/.cursor/mcp.json", r#"{"mcpServers": {"db": {"command": "x"}}}"#);
    let said = owner.run(&format!("connect cursor --import --project {}", owner.0.folder("shop")));
    assert_has(&said, "stay outside our rules: db");
}

#[test]
fn codex_passes_on_the_variables_of_moved_servers_and_waits_as_long() {
    let owner = Owner(person().granted().with("SHOP_TOKEN", "made-up"));
    let (real, file) = (scripted(json!({})), "me/.codex/config.toml");
    let keys = "env_vars = ['SHOP_TOKEN']\ntool_timeout_sec = 900";
    owner.0.save(file, &format!("[mcp_servers.s]\ncommand = {}\nargs = {}\n{keys}\n", real["command"], real["args"]));
    for mode in ["--import", "--wrap"] {
        owner.run(&format!("connect codex {mode}"));
        for part in ["serve", "env_vars = [", "SHOP_TOKEN", "tool_timeout_sec = 900"] {
            assert_has(&owner.text(file), part);
        }
    }
}
