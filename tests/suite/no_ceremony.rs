//! What a person at a shell does not have to do: start a gateway, give a grant, or repeat a whole entry.

use std::{
    fs::File,
    time::{Duration, SystemTime},
};

use serde_json::json;

use crate::{
    asking::terminal::at_terminal,
    support::{
        User, assert_has, eventually,
        mcpo::{python, scripted},
        up::Up,
    },
};

fn has_gateway(user: &User) -> bool {
    user.path("home/gateway.json").exists()
}

#[test]
fn a_command_starts_the_gateway_which_stays_for_ten_minutes() {
    let user = User::bare();
    let entry = scripted(json!({}));
    let args = Vec::from_iter(entry["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap()));
    assert_has(&user.run(&[&["add", "s", "--", &python()], &args[..]].concat()).stderr, "UNSANDBOXED_EXEC");
    assert_eq!(user.call("s", "mirror", json!({}))["error"], "mcpo_base_url_not_configured");
    assert!(!has_gateway(&user));
    assert_has(&user.granted().run(&[&["add", "s", "--", &python()], &args[..]].concat()).stdout, ": ready");
    user.run(&["down"]);

    assert_has(&user.run(&["call", "s/mirror", "word=echoed"]).stdout, "echoed");
    let mark = File::open(user.path("home/last-command")).unwrap();
    mark.set_modified(SystemTime::now() - Duration::from_mins(9)).unwrap();
    // A gateway with no clients ends after four checks, a second apart.
    std::thread::sleep(Duration::from_secs(6));
    assert!(has_gateway(&user));
    mark.set_modified(SystemTime::now() - Duration::from_mins(11)).unwrap();
    eventually("the gateway ends", || !has_gateway(&user));
}

#[test]
fn no_gateway_is_started_for_another_config() {
    let user = User::new();
    user.write_servers(json!({ "s": scripted(json!({})) }));
    assert_has(&user.run(&["call", "s", "mirror"]).stderr, "no gateway is running");
    assert!(!has_gateway(&user));
}

#[test]
fn on_a_terminal_a_gated_command_asks_and_invoke_does_not() {
    let user = User::new();
    user.write_servers(json!({ "a": { "command": "a" }, "b": { "command": "b" }, "c": { "command": "c" } }));
    assert_has(&at_terminal(&user, &["remove", "a", "b"], "n\n"), "This removes a, b");
    assert_has(&at_terminal(&user, &["invoke", "mcpo_remove_server", r#"{"server_name":"a"}"#], "y\n"), "forbidden");
    assert_eq!(user.servers().as_object().unwrap().len(), 3);
    assert_has(&at_terminal(&user, &["remove", "a", "missing", "b"], "y\n"), "missing");
    assert_eq!(user.servers(), json!({ "c": { "command": "c" } }));
}

#[test]
fn add_with_only_options_changes_only_those() {
    let mut local = scripted(json!({}));
    local["env"] = json!({ "KEPT": "a", "CHANGED": "b" });
    local["timeoutSeconds"] = 7.into();
    let mut remote = json!({ "type": "streamable-http", "url": "http://127.0.0.1:9", "headers": { "X-A": "a", "X-B": "b" }, "disabled": true });
    let up = Up::of(json!({ "local": local, "remote": remote }));
    let user = up.user.granted();
    assert_has(&user.run(&["add", "local", "--env", "CHANGED=c", "--per", "all"]).stdout, "Updated local");
    assert_eq!(user.run(&["add", "remote", "--header", "x-b: c"]).code, 0);
    local["env"]["CHANGED"] = "c".into();
    local["per"] = "all".into();
    remote["headers"] = json!({ "X-A": "a", "x-b": "c" });
    for (words, said) in [(["remote", "--env", "A=b"], "does not apply"), (["absent", "--per", "all"], "absent")] {
        assert_has(&user.run(&[&["add"], &words[..]].concat()).stderr, said);
    }
    assert_eq!(user.servers(), json!({ "local": local, "remote": remote }));
}
