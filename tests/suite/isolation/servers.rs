//! Servers that misbehave.

use std::{fs, io::Write, net::TcpStream, thread};

use serde_json::{Value, json};

use super::figure;
use crate::support::{
    ROOT, User, assert_has, each, eventually,
    mcpo::{python, scripted},
    mock::{Mock, reply},
    up::Up,
};

/// Runs the servers `bad` and `calm`.
fn start(user: &User) -> Up {
    let bad = json!({ "command": python(), "args": [format!("{ROOT}/tests/fixtures/unruly.py"), user.path("")] });
    user.write_servers(json!({ "bad": bad, "calm": scripted(json!({})) }));
    let up = Up::start(user);
    assert_eq!(up.post("bad/echo", &[], "{}").second_word(), "200");
    assert_calm(&up);
    up
}

#[track_caller]
fn assert_calm(up: &Up) {
    assert_eq!(up.post("calm/mirror", &[], "{}").second_word(), "200");
}

fn mebibytes(up: &Up) -> u64 {
    figure(up.process.0.id(), "status", "RssAnon") >> 10
}

fn listings(up: &Up) -> u64 {
    fs::metadata(up.user.path("listings")).unwrap().len()
}

fn read_only_call(user: &User, tool: &str) -> Value {
    user.invoke("mcpo_call_read_only_tool", json!({ "server_name": "bad", "tool_name": tool }))
}

#[test]
fn a_list_that_never_comes_holds_up_no_known_tool_and_all_others_wait_for_one_listing() {
    let up = start(&User::new());
    assert_eq!(read_only_call(&up.user, "peek")["body"], "peek");
    up.user.call("bad", "change", json!({}));
    let called = up.user.call("bad", "echo", json!({ "text": "checked" }));
    assert_eq!((&called["body"], called.get("notes")), (&json!("echo"), None));
    let found = up.user.invoke("mcpo_search_tools", json!({ "query": "echo" }));
    assert_eq!((each(&found["results"], "tool")[0], &found["unavailable"]), ("echo", &json!([])));

    thread::scope(|scope| {
        let unknown: Vec<_> = (0..4).map(|_| scope.spawn(|| up.post("bad/added", &[], "{}").body)).collect();
        let read_only = scope.spawn(|| read_only_call(&up.user, "peek"));
        assert_eq!(up.post("bad/echo", &[], "{}").body, r#""echo""#);
        fs::write(up.user.path("list"), "").unwrap();
        unknown.into_iter().for_each(|call| assert_eq!(call.join().unwrap(), r#""added""#));
        assert_has(&read_only.join().unwrap()["message"], "does not give it readOnlyHint");
    });
    assert_eq!(listings(&up), 2);
}

#[test]
fn a_call_that_depends_on_the_definition_is_refused_if_the_new_list_does_not_come() {
    let up = start(&User::new().with("MCPO_PIN_TOOLS", "block"));
    up.user.call("bad", "change", json!({}));
    thread::scope(|scope| {
        let read_only = scope.spawn(|| read_only_call(&up.user, "peek"));
        let pinned = up.post("bad/echo", &[], "{}");
        assert_eq!(pinned.second_word(), "503");
        assert_has(&pinned.body, r#""fault":"unlisted""#);
        assert_has(&read_only.join().unwrap()["message"], "has not listed them since");
    });
}

#[test]
fn pings_from_a_server_that_reads_nothing_are_all_read_and_their_answers_are_not_kept() {
    let up = start(&User::new());
    let before = mebibytes(&up);
    up.post("bad/flood_pings", &[], r#"{"text":"100000"}"#);
    eventually("100 MB of pings have been read", || up.user.path("flooded").exists());
    assert_calm(&up);
    assert!(mebibytes(&up) < before + 20, "{before} MiB became {}", mebibytes(&up));
}

#[test]
fn the_arguments_of_calls_that_were_given_up_are_freed() {
    let up = start(&User::new());
    up.post("bad/stop_reading", &[], "{}");
    let before = mebibytes(&up);
    let body = json!({ "text": "x".repeat(4 << 20) }).to_string();
    let activity = || up.post("@page/api", &[], r#"{"ask":"activity"}"#).body;
    for _ in 0..40 {
        let mut stream = TcpStream::connect(up.url.trim_start_matches("http://")).unwrap();
        let head = format!("{}\r\nContent-Length: {}", up.authorization(), body.len());
        write!(stream, "POST /bad/echo HTTP/1.1\r\nHost: x\r\n{head}\r\n\r\n{body}").unwrap();
        eventually("the call has begun", || activity().contains(r#""outcome":"running""#));
        // Long enough for most of them to be queued.
        thread::sleep(std::time::Duration::from_millis(150));
        drop(stream);
        eventually("it is cancelled", || !activity().contains(r#""outcome":"running""#));
    }
    assert_calm(&up);
    assert!(mebibytes(&up) < before + 80, "{before} MiB became {}", mebibytes(&up));
}

#[test]
fn a_flood_of_lines_is_logged_in_few_writes_and_its_log_stays_bounded() {
    for (tool, lines) in [("flood_stderr", 1_000_000), ("flood_stdout", 100_000)] {
        let up = start(&User::new());
        let before = figure(up.process.0.id(), "io", "syscw");
        up.post(&format!("bad/{tool}"), &[], &json!({ "text": lines.to_string() }).to_string());
        eventually("all has been read", || up.user.path("flooded").exists());
        let writes = figure(up.process.0.id(), "io", "syscw") - before;
        assert!(writes < lines / 20, "{writes} writes for {tool}");
        let log = up.user.run(&["logs", "bad"]).stdout;
        assert!(log.contains("a line of a very busy log\n") && log.len() <= 1 << 20);
        assert_eq!(up.post("bad/echo", &[], "{}").body, r#""echo""#);
    }
}

#[test]
fn a_remote_server_that_forgets_each_session_is_tried_with_a_back_off() {
    let mock = Mock::raw(|request, stream| {
        let message: Value = serde_json::from_str(&request.body).unwrap_or_default();
        let result = match message["method"].as_str() {
            Some("initialize") => {
                let about = json!({ "name": "m", "version": "1" });
                json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} }, "serverInfo": about })
            }
            Some("tools/list") => json!({ "tools": [{ "name": "t" }] }),
            _ => return reply(stream, 404, "no such session"),
        };
        let body = json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }).to_string();
        let head = "HTTP/1.1 200 X\r\nconnection: close\r\ncontent-type: application/json\r\nmcp-session-id: s";
        write!(stream, "{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
    });
    let up = Up::of(json!({ "r": { "type": "streamable-http", "url": mock.url } }));
    eventually("it is said to have failed", || up.post("r/t", &[], "{}").body.contains("its session has expired"));
    let sessions = mock.requests().iter().filter(|request| request.body.contains(r#""initialize""#)).count();
    assert!(sessions <= 8, "{sessions} sessions");
    assert_has(&up.stderr(), "next try in 4s");
}

#[test]
fn a_list_with_too_many_pages_is_said_to_have_too_many_pages() {
    let user = User::new();
    fs::write(user.path("endless"), "").unwrap();
    let bad = json!({ "command": python(), "args": [format!("{ROOT}/tests/fixtures/unruly.py"), user.path("")] });
    user.write_servers(json!({ "bad": bad }));
    let up = Up::start(&user);
    eventually("it fails", || up.stderr().contains("over the limit of 10000 pages"));
    assert!(!up.stderr().contains("MiB"));
}
