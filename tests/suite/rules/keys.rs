//! A key is always needed, shows only its own servers, and resumes only its own calls.

use std::{
    io::{self, Write},
    net::TcpStream,
    time::Duration,
};

use serde_json::{Value, json};

use super::fixture::{CAPABILITIES, Http, arguments, received, user_with};
use crate::{
    support::{
        Running, assert_has, eventually,
        mcpo::{free_port, listening},
        up::Up,
    },
    team::{add_key, page, parsed},
};

/// `serve --http` with no token, and a caller of it that has no key.
fn serve_http(up: &Up) -> (Running, Http) {
    let port = free_port();
    let process = listening(&mut up.user.command(&["serve", "--http", &port.to_string()]), port);
    (process, Http { url: format!("http://127.0.0.1:{port}"), headers: Vec::new() })
}

#[test]
fn serve_http_with_no_token_takes_the_gateways_key() {
    let up = Up::start(&user_with(json!({ "fx": {} })));
    let (_serve, keyless) = serve_http(&up);
    let call = |tag| json!({ "server_name": "fx", "tool_name": "put_note", "arguments_json": { "tag": tag } });
    let assert_refused = || {
        for caller in [keyless.clone(), keyless.with("Authorization: Bearer wrong".into())] {
            for line in ["POST /mcpo_call_tool", "POST /mcp", "GET /openapi.json"] {
                assert_eq!(caller.send(line, &call("refused")).second_word(), "401", "{line} {:?}", caller.headers);
            }
        }
    };
    assert_refused();
    let named = format!("Authorization: Bearer {}", add_key(&up.user, "ann", &[]));
    assert_refused();
    for header in [up.authorization(), named] {
        assert_eq!(parsed(&keyless.with(header).send("POST /mcpo_call_tool", &call("keyed")))["status_code"], 200);
    }
    assert_eq!(["refused", "keyed"].map(|tag| received(&up.user, tag)), [0, 2]);
}

#[test]
fn a_key_for_one_server_learns_nothing_of_another() {
    let up = Up::start(&user_with(json!({ "time": {}, "payroll": {} })));
    assert_eq!(["time", "payroll"].map(|server| up.user.get_server(server, 60)["state"].take()), ["ready"; 2]);
    let gateway = Http::with_key(&up, &add_key(&up.user, "ann", &["--allow-tools", "time/*"]));
    let (_serve, keyless) = serve_http(&up);
    let serve = Http { url: keyless.url, ..gateway.clone() };
    let ask_page = |request: Value| gateway.send("POST /@page/api", &request);

    let overviews = [
        gateway.send("GET /openapi.json", &json!({})),
        serve.send("POST /mcpo_list_servers", &json!({})),
        serve.send("POST /mcpo_search_tools", &json!({ "query": "note" })),
        ask_page(json!({ "ask": "servers" })),
        ask_page(json!({ "ask": "search", "query": "note", "limit": 20 })),
    ];
    overviews.iter().for_each(|reply| assert_has(&reply.body, "time"));
    let others = [
        gateway.send("GET /@instances", &json!({})),
        serve.send("GET /openapi.json", &json!({})),
        serve.send("POST /mcpo_get_server", &json!({ "server_name": "payrol" })),
        ask_page(json!({ "ask": "pulse" })),
    ];
    for reply in overviews.iter().chain(&others) {
        assert!(!reply.body.contains("payroll"), "{reply:?}");
    }
    let hello =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "a", "version": "1" } });
    let initialize = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello });
    let greeting = greeting(&serve, &initialize);
    assert!(greeting.contains("mcpo_search_tools") && !greeting.contains("payroll"), "{greeting}");

    let replies_about = |server: &str| {
        let tool = json!({ "server_name": server, "tool_name": "get_note" });
        [
            gateway.send(&format!("GET /{server}/openapi.json"), &json!({})),
            gateway.send(&format!("POST /{server}/get_note"), &arguments("get_note", "tagged")),
            gateway.send(&format!("POST /@mcp/{server}"), &initialize),
            gateway.stateless(server, "server/discover", json!({})),
            gateway.stateless(server, "vendor/purge", arguments("vendor/purge", "tagged")),
            serve.send("POST /mcpo_get_server", &json!({ "server_name": server })),
            serve.send("POST /mcpo_list_tools", &json!({ "server_name": server })),
            serve.send("POST /mcpo_get_tool_schema", &tool),
            serve.send("POST /mcpo_call_tool", &tool),
            ask_page(json!({ "ask": "server", "server": server })),
            ask_page(json!({ "ask": "schema", "server": server, "tool": "get_note" })),
        ]
        .map(|reply| format!("{} {}", reply.second_word(), reply.body.replace(server, "SERVER")))
    };
    let hidden = replies_about("payroll");
    assert_eq!(hidden, replies_about("missing"));
    assert!(hidden[..3].iter().all(|reply| reply.starts_with("404")), "{hidden:?}");
    assert_eq!(received(&up.user, "tagged"), 0);
}

/// The whole reply of `serve --http` to `initialize`, which may be a stream of events.
fn greeting(serve: &Http, initialize: &Value) -> String {
    let authority = serve.url.trim_start_matches("http://");
    let body = initialize.to_string();
    let head = [
        "POST /mcp HTTP/1.1",
        &format!("Host: {authority}"),
        &serve.headers[0],
        "Accept: application/json, text/event-stream",
        "Content-Type: application/json",
        &format!("Content-Length: {}", body.len()),
        "Connection: close",
    ]
    .join("\r\n");
    let mut stream = TcpStream::connect(authority).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    write!(stream, "{head}\r\n\r\n{body}").unwrap();
    io::read_to_string(stream).unwrap()
}

/// A gateway that asks before `put_note`, and the keys of Ann, Bob and the owner.
fn asking_gateway() -> (Up, [String; 3]) {
    let up = Up::start(&user_with(json!({ "fx": { "askTools": ["put_note"] } })).granted());
    let [ann, bob] = ["ann", "bob"].map(|name| add_key(&up.user, name, &[]));
    let owner = up.user.run(&["key"]).stdout.trim().to_owned();
    (up, [ann, bob, owner])
}

#[test]
fn another_key_cannot_resume_or_spoil_a_call_at_an_mcp_endpoint() {
    let (up, [ann, others @ ..]) = asking_gateway();
    let send =
        |key: &str, params: &Value| parsed(&Http::with_key(&up, key).stateless("fx", "tools/call", params.clone()));
    let meta = json!({ CAPABILITIES: { "elicitation": { "form": {} } } });
    let mut params = json!({ "name": "put_note", "arguments": { "tag": "tagged" }, "_meta": meta });
    let asked = send(&ann, &params)["result"].take();
    let prompt = asked["inputRequests"].as_object().unwrap().keys().next().unwrap();
    params["requestState"] = asked["requestState"].clone();
    params["inputResponses"] = json!({ prompt: { "action": "accept" } });
    for other in others {
        assert_eq!(send(&other, &params)["error"]["code"], -32602);
    }
    assert_eq!(received(&up.user, "tagged"), 0);
    assert_eq!(send(&ann, &params)["result"]["content"][0]["text"], "done");
    assert_eq!(received(&up.user, "tagged"), 1);
}

#[test]
fn another_key_cannot_resume_or_spoil_a_call_on_the_page() {
    let (up, [ann, others @ ..]) = asking_gateway();
    let call = json!({ "ask": "call", "server": "fx", "tool": "put_note", "arguments": r#"{"tag": "tagged"}"# });
    let asked = page(&up, &ann, call);
    let resume = |ask| {
        let state = if ask == "wait" { &asked["running"] } else { &asked["question"]["state"] };
        json!({ "ask": ask, "state": state, "action": "accept" })
    };
    for other in others {
        for ask in ["answer", "wait"] {
            assert_eq!(Http::with_key(&up, &other).send("POST /@page/api", &resume(ask)).second_word(), "400", "{ask}");
        }
    }
    assert_eq!(received(&up.user, "tagged"), 0);
    page(&up, &ann, resume("answer"));
    eventually("the call ends", || page(&up, &ann, resume("wait"))["status"] == 200);
    assert_eq!(received(&up.user, "tagged"), 1);
}
