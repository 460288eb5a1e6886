//! `serve`, at the level of the wire. `scripts/check-examples` runs the official clients.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use serde_json::{Value, json};

use crate::support::{
    User, assert_has, await_text, chars,
    client::Client,
    each, eventually,
    mcpo::{Mcpo, fixture, free_port, listening, python},
    mock::{Mock, reply, request, spec},
    up::is_alive,
};

#[test]
fn the_list_is_small_true_and_gated() {
    let tools = Client::start(&User::bare(), &["serve"]).tools();
    assert!(chars(&tools) <= 6000, "{}", chars(&tools));
    let writers = tools.as_array().unwrap().iter().filter(|tool| tool["annotations"]["readOnlyHint"] != true);
    assert_eq!(each(&writers.cloned().collect(), "name"), ["mcpo_call_tool", "mcpo_run_script"]);
    let all = Client::start(&User::bare().granted(), &["serve"]).tools();
    assert_eq!(
        each(&all, "name").into_iter().filter(|name| !each(&tools, "name").contains(name)).collect::<Vec<_>>(),
        [
            "mcpo_search_registry",
            "mcpo_upsert_server",
            "mcpo_remove_server",
            "mcpo_import_servers",
            "mcpo_install_runtime"
        ]
    );
}

#[test]
fn results_failures_and_images() {
    let mcpo = Mcpo::standard();
    let mut client = Client::start(&mcpo.user, &["serve"]);
    let labels: Value = serde_json::from_str(r#"{"large": 123456789012345678901234567890, "small": 0.1}"#).unwrap();
    let (result, text) = client.call("edit", json!({ "path": "", "edits": [], "labels": labels }));
    assert_eq!((&result["isError"], &text["body"]["labels"]), (&json!(false), &labels));
    // Only as text, since a parsed number has lost its last digits.
    let exact = r#""labels":{"large":123456789012345678901234567890,"small":0.1}"#;
    client.begin_raw(1, "edit", &format!(r#"{{"path":"","edits":[],{exact}}}"#));
    assert_has(client.receive()["result"]["content"][0]["text"].as_str().unwrap(), exact);
    assert_eq!(client.call("fail", json!({ "message": "no" })).0["isError"], true);
    assert_eq!(client.call("echo", json!({ "text": "x", "times": 70_000 })).1["truncated"], true);

    let (result, text) = client.call("picture", json!({ "size": 300_000 }));
    assert_eq!(text, json!({ "status_code": 200, "body": ["a caption", "[image 1]"] }));
    let image = &result["content"][1];
    assert!(
        image["type"] == "image"
            && image["mimeType"] == "image/png"
            && image["data"].as_str().unwrap().len() == 400_000
    );
}

#[test]
fn calls_run_concurrently_and_can_be_cancelled() {
    let mcpo = Mcpo::standard();
    let marker = mcpo.user.path("begun");
    let log = mcpo.user.path("audit");
    let mut client = Client::start(&mcpo.user.with("MCPO_AUDIT_LOG", log.display()), &["serve"]);
    client.begin(7, "sleep", json!({ "seconds": 600, "marker": marker }));
    eventually("the slow call runs", || marker.exists());
    assert_eq!(client.call("echo", json!({ "text": "quick" })).1["body"], "quick");

    client.send(json!({ "method": "notifications/cancelled", "params": { "requestId": 7 } }));
    await_text(&log, "cancelled");
    assert_eq!(client.call("echo", json!({ "text": "after" })).1["body"], "after");
}

#[test]
fn with_up_clients_share_a_gateway_that_ends_with_the_last() {
    let user = User::new().with("MCPO_PYTHON", python());
    user.write_servers(json!({ "fx": fixture(&[]) }));
    let pid = |client: &mut Client| client.call("about", json!({})).1["body"]["pid"].as_u64();
    let mut first = Client::start(&user, &["serve", "--up"]);
    let original = pid(&mut first).unwrap();
    let mut second = Client::start(&user, &["serve", "--up"]);
    assert_eq!(pid(&mut second), Some(original));

    // Waiting closes its stdin.
    assert!(first.process.0.wait().unwrap().success());
    assert_eq!(pid(&mut second), Some(original));
    drop(second);
    eventually("the server ends", || !is_alive(original));
}

#[test]
fn http_checks_host_origin_and_token() {
    let user = User::new();
    let port = free_port();
    for (user, address) in [(user.granted(), "127.0.0.1:0"), (user.clone(), "0.0.0.0:0")] {
        let refused = user.run(&["serve", "--http", address]);
        assert!(refused.code == 2 && refused.stderr.contains("MCPO_SERVE_TOKEN"), "{refused:?}");
    }
    let mut command = user.with("MCPO_SERVE_TOKEN", "t").command(&[
        "serve",
        "--http",
        &port.to_string(),
        "--allow-host",
        "mcp.example",
    ]);
    let _server = listening(&mut command, port);
    let status = |headers: &[&str]| {
        let headers = [headers, &["Accept: application/json, text/event-stream"]].concat();
        let list = r#"{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}"#;
        request(&format!("http://127.0.0.1:{port}"), "POST /mcp", &headers, list).second_word().to_owned()
    };
    let token = "Authorization: Bearer t";
    assert_eq!([status(&[]), status(&["Authorization: Bearer u"])], ["401"; 2]);
    assert_eq!([status(&[token, "Host: evil.example"]), status(&[token, "Origin: https://evil.example"])], ["403"; 2]);
    assert_eq!(
        [status(&[token]), status(&[token, "Host: mcp.example"]), status(&[token, "Origin: http://localhost:3000"])],
        ["200"; 3]
    );
}

#[test]
fn a_misspelt_argument_is_refused_while_another_request_for_the_spec_is_held() {
    let spec = spec([("edit", json!({ "properties": { "dry_run": { "type": "boolean" } } }))]).to_string();
    for (other, parameters) in [
        ("mcpo_list_tools", json!({ "server_name": "fx" })),
        ("mcpo_search_tools", json!({ "server_name": "fx", "query": "edit" })),
    ] {
        let gate = Arc::new(Mutex::new(()));
        let holding = Arc::new(AtomicBool::new(false));
        let _closed = gate.lock().unwrap();
        let gate = gate.clone();
        let held = holding.clone();
        let spec = spec.clone();
        let mock = Mock::raw(move |request, stream| {
            if request.second_word() == "/fx/openapi.json" && !held.swap(true, SeqCst) {
                drop(gate.lock());
            }
            reply(stream, 200, if request.is_post() { "0" } else { &spec })
        });
        let mut client = Client::start(&mock.user(), &["serve"]);
        client.send(json!({ "id": 1, "method": "tools/call", "params": { "name": other, "arguments": parameters } }));
        eventually("the gateway holds the request", || holding.load(SeqCst));

        // The check gets a third of this time, which is less than a search waits.
        let call = json!({
            "server_name": "fx", "tool_name": "edit", "arguments_json": { "dryRun": true }, "timeout_seconds": 9,
        });
        client.send(
            json!({ "id": 2, "method": "tools/call", "params": { "name": "mcpo_call_tool", "arguments": call } }),
        );
        assert_eq!((&client.result(2).1["error"], mock.posts()), (&json!("unknown_arguments"), 0), "behind {other}");
    }
}

/// Arguments whose quotes, once escaped, make them half as large again as text.
fn words(mebibytes: usize) -> String {
    format!(r#"{{"words":[{}"a"]}}"#, r#""a","#.repeat(mebibytes << 18))
}

#[test]
fn stdio_takes_15_mib_of_arguments_as_an_object_or_as_text() {
    let mock = Mock::with_spec(spec([("t", json!({ "properties": { "words": { "type": "array" } } }))]));
    let mut client = Client::start(&mock.user(), &["serve"]);
    let arguments = words(15);
    for (id, sent) in [(1, arguments.clone()), (2, json!(arguments).to_string())] {
        client.begin_raw(id, "t", &sent);
        assert_eq!(client.result(id).1["status_code"], 200);
        assert!(mock.requests().last().unwrap().body == arguments);
    }
}

#[test]
fn stdio_answers_larger_arguments_with_too_large_and_carries_on() {
    let mock = Mock::always(200, "0");
    let mut client = Client::start(&mock.user(), &["serve"]);
    // The second is past the limit of a whole message.
    for mebibytes in [17, 101] {
        let call = format!(r#"{{"server_name":"fx","tool_name":"t","arguments_json":{}}}"#, words(mebibytes));
        let members = format!(r#""method":"tools/call","params":{{"name":"mcpo_call_tool","arguments":{call}}}"#);
        // The TypeScript SDK writes the id last.
        for (id, before, after) in [(7, r#""id":7,"#, ""), (8, "", r#","id":8"#)] {
            client.send_raw(&format!(r#"{{"jsonrpc":"2.0",{before}{members}{after}}}"#));
            let (result, text) = client.result(id);
            assert_eq!((&result["isError"], &text["error"]), (&json!(true), &json!("too_large")), "{mebibytes} MiB");
        }
    }
    assert_eq!((&client.call("t", json!({})).1["status_code"], mock.posts()), (&json!(200), 1));
}
