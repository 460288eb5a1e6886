//! Balancers, broken streams, and lists that go stale.

use std::{
    io::Write,
    sync::atomic::{AtomicUsize, Ordering},
};

use serde_json::{Value, json};

use crate::support::{
    eventually,
    mock::{Mock, mcp_reply, reply, reply_with},
    up::Up,
};

const STREAM: &str = "HTTP/1.1 200 X\r\nconnection: close\r\ncontent-type: text/event-stream\r\n\r\n";

#[test]
fn a_balancers_cookie_goes_back_to_its_own_server_only() {
    let sticky = Mock::raw(|request, stream| match request.head.contains("cookie: own=1; replica=a") {
        false if request.body.contains("tools/") => reply(stream, 404, "no such session"),
        _ => mcp_reply(request, stream, "set-cookie: replica=a; Path=/\r\n", "done"),
    });
    let other = Mock::raw(|request, stream| mcp_reply(request, stream, "", "done"));
    let up =
        Up::of(json!({ "s": { "url": sticky.url, "headers": { "Cookie": "own=1" } }, "other": { "url": other.url } }));
    for route in ["s/whoami", "other/whoami"].repeat(3) {
        assert_eq!(up.post(route, &[], "{}").body, r#""done""#);
    }
    assert!(other.requests().iter().all(|request| !request.head.contains("cookie")));
}

#[test]
fn a_stream_that_breaks_inside_an_event_goes_on_before_that_event() {
    let id = AtomicUsize::new(0);
    let server = Mock::raw(move |request, stream| {
        if request.body.contains("tools/call") {
            id.store(serde_json::from_str::<Value>(&request.body)?["id"].as_u64().unwrap() as usize, Ordering::SeqCst);
            return write!(stream, "{STREAM}id: 1\nretry: 10\ndata:\n\nid: 2\ndata: {{\"jsonrpc\"");
        }
        if request.head.contains("last-event-id: 1") {
            let result = json!({ "content": [{ "type": "text", "text": "whole" }] });
            return write!(
                stream,
                "{STREAM}id: 2\ndata: {}\n\n",
                json!({ "jsonrpc": "2.0", "id": id.load(Ordering::SeqCst), "result": result })
            );
        }
        mcp_reply(request, stream, "", "")
    });
    assert_eq!(Up::of(json!({ "s": { "url": server.url } })).post("s/whoami", &[], "{}").body, r#""whole""#);
}

#[test]
fn a_stateless_server_is_listed_again_once_its_list_is_stale() {
    let listings = AtomicUsize::new(0);
    let server = Mock::raw(move |request, stream| {
        let message: Value = serde_json::from_str(&request.body)?;
        let mut result = json!({ "supportedVersions": ["2026-07-28"], "capabilities": { "tools": {} } });
        if message["method"] == "tools/list" {
            result =
                json!({ "tools": [{ "name": format!("tool{}", listings.fetch_add(1, Ordering::SeqCst).min(1)) }] });
        }
        result["ttlMs"] = 100.into();
        result["cacheScope"] = "private".into();
        result["resultType"] = "complete".into();
        reply_with(stream, 200, "", &json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }).to_string())
    });
    let up = Up::of(json!({ "s": { "url": server.url } }));
    eventually("the new tool is listed", || up.user.run(&["tools", "s"]).stdout.contains("tool1"));
}
