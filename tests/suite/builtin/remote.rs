//! Remote servers: finding their transport, their faults, and the way to them.

use std::{
    fs,
    io::{self, Write},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use serde_json::{Value, json};

use crate::support::{
    User, assert_has,
    mcpo::{free_port, remote_fixture},
    mock::{Message, Mock},
    tls,
    up::Up,
};

fn respond(stream: &mut dyn Write, status: &str, headers: &str, body: &str) -> io::Result<()> {
    write!(stream, "HTTP/1.1 {status}\r\nconnection: close\r\n{headers}content-length: {}\r\n\r\n{body}", body.len())
}

/// A streamable HTTP server with one tool, which sends the reply that its arguments spell out, if any.
fn obliging(request: &Message, stream: &mut dyn Write) -> io::Result<()> {
    let message: Value = serde_json::from_str(&request.body).unwrap_or_default();
    let result = match message["method"].as_str() {
        None => return respond(stream, "405 X", "", ""),
        _ if message["id"].is_null() => return respond(stream, "202 X", "", ""),
        Some("initialize") => {
            json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} }, "serverInfo": { "name": "m", "version": "1" } })
        }
        Some("tools/list") => json!({ "tools": [{ "name": "t" }] }),
        _ => match message["params"]["arguments"]["reply"].as_array() {
            Some(parts) => {
                let [status, headers, body] = [0, 1, 2].map(|index| parts[index].as_str().unwrap());
                return respond(stream, status, headers, body);
            }
            None => json!({ "content": [{ "type": "text", "text": "ran" }] }),
        },
    };
    let body = json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }).to_string();
    respond(stream, "200 X", "content-type: application/json\r\nmcp-session-id: one\r\n", &body)
}

fn count(mock: &Mock, method: &str) -> usize {
    mock.requests().iter().filter(|request| request.body.contains(&format!("\"{method}\""))).count()
}

#[test]
fn each_transport_is_found_whichever_the_entry_names_and_a_dead_server_is_not_ready() {
    for (transport, path, wrong) in [("sse", "sse", "streamable-http"), ("streamable-http", "mcp", "sse")] {
        let port = free_port();
        let remote = remote_fixture(transport, port);
        let up = Up::of(json!({ "fx": { "type": wrong, "url": format!("http://127.0.0.1:{port}/{path}") } }));
        assert_eq!(up.about("fx")["tag"], transport);
        drop(remote);
        assert_ne!(up.user.get_server("fx", 0)["state"], "ready");
        assert_has(&up.user.call("fx", "about", json!({}))["message"], "cannot connect to 127.0.0.1");
    }
}

#[test]
fn a_fault_is_told_with_its_status_and_words_and_the_call_is_not_sent_again() {
    let mock = Mock::raw(|request, stream| obliging(request, stream));
    let up = Up::of(json!({ "r": { "url": mock.url, "headers": { "X-Key": "hunter2hunter2" } } }));
    let rows = [
        (["429 X", "retry-after: 7\r\n", "slow down"], "429 Too Many Requests (Retry-After: 7): slow down"),
        (["401 X", "", r#"{"error":{"message":"bad key hunter2hunter2"}}"#], "401 Unauthorized: bad key ***"),
        (["403 X", "", "not yours"], "403 Forbidden: not yours"),
        (["400 X", "", "malformed"], "400 Bad Request: malformed"),
        (["500 X", "", ""], "500 Internal Server Error"),
        (["307 X", "location: http://127.0.0.1:1/?key=1\r\n", ""], "moved to http://127.0.0.1:1/"),
        (["200 X", "content-type: text/html\r\n", "a login page"], "a login page"),
        (["200 X", "content-type: text/event-stream\r\n", ": nothing\n\n"], "its reply broke off"),
    ];
    for (reply, said) in rows {
        let called = up.user.call("r", "t", json!({ "reply": reply }));
        assert!(called["status_code"] == 502 && !called["hint"].to_string().contains("own error"), "{called}");
        assert_has(&called["message"], said);
    }
    assert_eq!((count(&mock, "tools/call"), count(&mock, "initialize")), (rows.len(), 1));
    assert_has(&up.post("r/t", &[], &json!({ "reply": rows[0].0 }).to_string()).head, "retry-after: 7");

    let refusing = Mock::always(401, "sign in first");
    let failed = up.user.upsert("locked", json!({ "url": format!("{}/?token=hunter2", refusing.url) }));
    assert_has(&failed["reason"], "401 Unauthorized: sign in first");
    assert!(!format!("{failed} {}", up.stderr()).contains("hunter2"));
}

#[test]
fn an_expired_session_is_renewed_and_the_call_runs_once() {
    for (status, words) in [("404 X", ""), ("400 X", "Bad Request: No valid session ID provided")] {
        let expired = Arc::new(AtomicBool::new(false));
        let is_expired = expired.clone();
        let mock = Mock::raw(move |request, stream| {
            if request.body.contains("tools/call") && is_expired.swap(false, SeqCst) {
                return respond(stream, status, "", words);
            }
            obliging(request, stream)
        });
        let up = Up::of(json!({ "r": { "url": mock.url } }));
        for _ in 0..8 {
            expired.store(true, SeqCst);
            assert_eq!(up.post("r/t", &[], "{}").body, r#""ran""#);
        }
        assert_eq!((count(&mock, "tools/call"), count(&mock, "initialize")), (16, 9));
        up.user.remove("r");
        crate::support::eventually("it leaves", || {
            mock.requests().iter().any(|request| request.head.starts_with("DELETE"))
        });
    }
}

#[test]
fn a_proxy_and_a_private_authority_are_honoured() {
    let proxy = Mock::raw(|request, stream| obliging(request, stream));
    let direct = Mock::raw(|request, stream| obliging(request, stream));
    let user = ["NO_PROXY", "no_proxy"].iter().fold(User::new(), |user, name| user.with(name, ""));
    let user = user.with("HTTP_PROXY", &proxy.url).with("http_proxy", &proxy.url);
    user.write_servers(json!({ "r": { "url": "http://server.invalid" }, "loopback": { "url": direct.url } }));
    let up = Up::start(&user);
    assert_eq!(["r/t", "loopback/t"].map(|route| up.post(route, &[], "{}").body), [r#""ran""#; 2]);
    assert!(proxy.requests().iter().all(|request| request.second_word().starts_with("http://server.invalid")));
    assert!(proxy.posts() > 0 && direct.posts() > 0);

    let (url, authority) = tls::serve(obliging);
    let user = User::new();
    user.write_servers(json!({ "r": { "url": url } }));
    assert_has(&Up::start(&user).post("r/t", &[], "{}").body, "certificate");
    fs::write(user.path("ca.pem"), authority).unwrap();
    let trusting = Up::start(&user.with("SSL_CERT_FILE", user.path("ca.pem").display()));
    assert_eq!(trusting.post("r/t", &[], "{}").body, r#""ran""#);
}
