//! The history, and the metrics.

use std::fs;

use serde_json::{Value, json};

use super::{add_key, send, server};
use crate::support::{User, assert_has, mock::request, up::Up};

fn history(user: &User, flags: &[&str]) -> Vec<Value> {
    user.run(&[&["history", "--json"], flags].concat())
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn it_survives_a_kill_and_holds_no_arguments() {
    let up = Up::of(json!({ "s": server(), "t": server() }));
    send(&up, &add_key(&up.user, "a", &[]), "POST /s/mirror", json!({ "text": "private" }));
    up.user.call("t", "do", json!({ "code": "private" }));
    let user = up.user.clone();
    drop(up);
    let calls = history(&user, &[]);
    let summary =
        |call: &Value| ["user", "server", "tool", "outcome"].map(|key| call[key].as_str().unwrap().to_owned());
    assert_eq!(
        Vec::from_iter(calls.iter().map(summary)),
        [["a", "s", "mirror", "ok"], ["owner", "t", "do", "tool_error"]]
    );
    assert!(!json!(calls).to_string().contains("private") && calls[0]["duration_ms"].is_f64());
    assert_eq!(
        [history(&user, &["--failed"]), history(&user, &["--server", "t"])],
        [[calls[1].clone()], [calls[1].clone()]]
    );
}

#[test]
fn it_is_bounded_and_never_stops_a_call() {
    let user = User::new();
    let current = user.save("home/history/v1/current.jsonl", &"cut short".repeat(500_000));
    user.write_servers(json!({ "s": server() }));
    assert_eq!(Up::start(&user).post("s/read", &[], "{}").second_word(), "200");
    assert!(current.metadata().unwrap().len() < 1000 && history(&user, &[]).len() == 1);
    fs::remove_file(&current).and_then(|()| std::os::unix::fs::symlink("/dev/full", &current)).unwrap();
    assert_eq!(Up::start(&user).post("s/read", &[], "{}").second_word(), "200");
}

#[test]
fn metrics_count_calls_and_restarts_and_take_no_invented_label() {
    let up = Up::of(json!({ "s": server() }));
    for route in ["s/read", "s/read", "s/invented", "invented/read"] {
        up.post(route, &[], "{}");
    }
    up.user.run(&["restart", "s"]);
    let metrics = request(&up.url, "GET /metrics", &[&up.authorization()], "").body;
    assert!(!metrics.contains("invented"), "{metrics}");
    assert_has(&metrics, "# TYPE mcpo_tools_calls_total counter");
    assert_has(&metrics, r#"mcpo_tools_calls_total{server="s",tool="read",outcome="ok"} 2"#);
    assert_has(&metrics, r#"mcpo_tools_call_duration_seconds_count{server="s"} 3"#);
    assert_has(&metrics, r#"mcpo_tools_server_restarts_total{server="s"} 1"#);
    assert_has(&metrics, r#"mcpo_tools_server_instances{server="s",state="ready"} 1"#);
}
