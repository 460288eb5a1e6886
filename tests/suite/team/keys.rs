//! Named keys: their policies, their limit, and their removal.

use std::{fs, thread};

use serde_json::json;

use super::{add_key, page, parsed, send, server};
use crate::support::{Running, assert_has, each, eventually, mcpo::free_port, mock::request, mode, up::Up};

#[test]
fn a_key_is_stored_as_a_hash_and_gets_only_its_tools() {
    let up = Up::of(json!({ "s": server() }));
    assert_eq!(up.user.run(&["key", "add", "a"]).code, 1);
    let reader = add_key(&up.user, "reader", &["--read-only"]);
    let limited = add_key(&up.user, "limited", &["--allow-tools", "s/*r*", "--deny-tools", "strict,try"]);
    let stored = fs::read_to_string(up.user.path("home/keys.json")).unwrap();
    assert!(!stored.contains(&reader) && mode(up.user.path("home/keys.json")) == 0o600);
    assert_has(&up.user.run(&["key", "list"]).stdout, "reader: read-only");
    assert_has(&up.user.granted().run(&["key", "add", "Reader"]).stderr, "has a key already");

    for (key, tools) in [(&reader, &["/read"][..]), (&limited, &["/read", "/mirror"])] {
        let spec = parsed(&send(&up, key, "GET /s/openapi.json", json!({})));
        assert_eq!(Vec::from_iter(spec["paths"].as_object().unwrap().keys()), tools);
        assert_eq!(send(&up, key, "POST /s/read", json!({})).second_word(), "200");
        for line in ["POST /s/strict", "GET /s/strict", "POST /s/try"] {
            assert_eq!(send(&up, key, line, json!({})).body, r#"{"detail":"Not Found"}"#, "{line}");
        }
    }
}

#[test]
fn one_person_cannot_starve_another_and_removal_ends_what_they_have_open() {
    let mut entry = server();
    entry["askTools"] = json!(["try"]);
    let up = Up::of(json!({ "s": entry }));
    let busy = add_key(&up.user, "busy", &["--max-calls", "2"]);
    let calm = add_key(&up.user, "calm", &[]);
    assert_eq!(send(&up, &busy, "POST /s/try", json!({})).second_word(), "428");
    assert_eq!(page(&up, &calm, json!({ "ask": "pending" }))["calls"], json!([]));
    assert_eq!(each(&page(&up, &busy, json!({ "ask": "pending" }))["calls"], "user"), ["busy"]);
    let hello =
        json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": { "protocolVersion": "2025-06-18" } });
    let opened = send(&up, &busy, "POST /@mcp/s", hello);
    let session = opened.head.lines().find(|line| line.starts_with("mcp-session-id")).unwrap();
    let stream =
        |key: &str| request(&up.url, "DELETE /@mcp/s", &[&format!("Authorization: Bearer {key}"), session], "");
    assert_eq!(stream(&calm).second_word(), "404");

    thread::scope(|scope| {
        let hanging = [(); 2].map(|()| scope.spawn(|| send(&up, &busy, "POST /s/hang", json!({}))));
        eventually("both hang", || {
            page(&up, &busy, json!({ "ask": "activity" })).to_string().matches("running").count() == 2
        });
        let refused = send(&up, &busy, "POST /s/read", json!({}));
        assert_eq!(refused.second_word(), "429");
        assert_has(&refused.head, "retry-after: 1");
        assert_eq!(send(&up, &calm, "POST /s/read", json!({})).second_word(), "200");
        assert_eq!(up.user.granted().run(&["key", "remove", "busy"]).code, 0);
        assert_eq!(send(&up, &busy, "POST /s/read", json!({})).second_word(), "403");
        hanging.into_iter().for_each(|call| assert_has(&call.join().unwrap().body, "the key was removed"));
    });
    assert_has(&up.user.run(&["pending"]).stdout, "No call waits");
    assert_eq!(stream(&add_key(&up.user, "busy", &[])).second_word(), "404");
}

#[test]
fn serve_over_http_takes_named_keys_and_keeps_results_apart() {
    let up = Up::of(json!({ "s": server() }));
    let a = add_key(&up.user, "a", &[]);
    let b = add_key(&up.user, "b", &["--deny-tools", "mirror"]);
    let port = free_port().to_string();
    let user = up.user.granted().with("MCPO_SERVE_TOKEN", "the-token");
    let _serve =
        Running(user.with("MCPO_MAX_RESULT_CHARS", 1000).command(&["serve", "--http", &port]).spawn().unwrap());
    eventually("it listens", || std::net::TcpStream::connect(format!("127.0.0.1:{port}")).is_ok());
    let post = |key: &str, tool: &str, body: serde_json::Value| {
        let authorization = format!("Authorization: Bearer {key}");
        parsed(&request(
            &format!("http://127.0.0.1:{port}"),
            &format!("POST /{tool}"),
            &[&authorization],
            &body.to_string(),
        ))
    };
    let call = json!({ "server_name": "s", "tool_name": "mirror", "arguments_json": { "text": "x".repeat(5000) } });
    let read = json!({ "result_id": post(&a, "mcpo_call_tool", call.clone())["result_id"] });
    assert!(post(&a, "mcpo_read_result", read.clone()).get("error").is_none());
    assert_eq!(post(&b, "mcpo_read_result", read)["error"], "result_not_found");
    assert_eq!(post(&b, "mcpo_call_tool", call)["status_code"], 404);
    let sees_mirror = |key| post(key, "mcpo_search_tools", json!({ "query": "" })).to_string().contains("mirror");
    assert!(sees_mirror(&a) && !sees_mirror(&b));
    assert_eq!(post(&a, "mcpo_remove_server", json!({ "server_name": "s" }))["error"], "forbidden");
    assert_has(&post("wrong", "mcpo_list_servers", json!({})), "token is wrong");
}
