//! `connect` can be stopped anywhere, and run again.

use std::fs;

use serde_json::{Value, json};

use super::{our_config, person, read_json};
use crate::support::{BINARY, Running, User, eventually, mcpo::scripted, script};

const CONNECT: [&str; 3] = ["connect", "cursor", "--import"];

fn names(config: &Value) -> Vec<&String> {
    config["mcpServers"].as_object().map(|servers| servers.keys().collect()).unwrap_or_default()
}

/// Runs it again, and checks that each server is in one place, and that the file can be had back.
fn finish_and_undo(user: &User, before: &str) {
    let file = user.path("me/.cursor/mcp.json");
    let ran = user.run(&CONNECT);
    user.run(&["down"]);
    assert_eq!(names(&read_json(&file)), ["broken", "mcpo"], "{ran:?}");
    assert_eq!(names(&our_config(user)), ["good"], "{ran:?}");
    user.run(&["disconnect", "cursor"]);
    assert_eq!(fs::read_to_string(file).unwrap(), before);
}

fn config_with(good: &Value) -> String {
    format!("{:#}", json!({ "mcpServers": { "good": good, "broken": { "command": "/no/such/program" } } }))
}

#[test]
fn a_run_that_is_killed_while_it_waits_for_a_server_is_finished_by_the_next() {
    let user = person().granted();
    let real = scripted(json!({}));
    let begun = user.path("begun");
    let go = user.path("go");
    let waiting = format!("touch {begun:?}; until [ -e {go:?} ]; do sleep 0.05; done; exec {} \"$@\"", real["command"]);
    script(&user.path("slow"), &waiting);
    let before = config_with(&json!({ "command": user.path("slow"), "args": real["args"] }));
    user.save("me/.cursor/mcp.json", &before);

    let first = Running(user.command(&CONNECT).spawn().unwrap());
    eventually("the server is waited for", || begun.exists());
    drop(first);
    fs::write(go, "").unwrap();
    finish_and_undo(&user, &before);
}

#[test]
#[ignore = "needs strace"]
fn a_kill_at_each_write_loses_nothing() {
    for nth in 1.. {
        let user = person().granted();
        let before = config_with(&scripted(json!({})));
        let file = user.save("me/.cursor/mcp.json", &before);
        let inject = format!("inject=rename,renameat,renameat2:signal=KILL:when={nth}");
        let mut traced = user.program("strace");
        let status = traced.args(["-qq", "-o", "/dev/null", "-e", &inject, BINARY]).args(CONNECT).status().unwrap();
        assert!(
            names(&read_json(&file)).contains(&&"good".into()) || names(&our_config(&user)).contains(&&"good".into())
        );
        finish_and_undo(&user, &before);
        if status.success() {
            return assert!(nth > 5, "only {nth} writes were seen");
        }
    }
}
