//! Clients and servers of different protocol versions, with faults and features that the SDKs' examples lack.

use std::{
    io::{Read, Write},
    net::TcpStream,
    sync::atomic::{AtomicBool, Ordering},
};

use serde_json::{Value, json};

use crate::support::{
    assert_has,
    client::Client,
    each,
    mcpo::{free_port, listening, scripted},
    mock::{Message, Mock, mcp_reply, reply, request},
    up::Up,
};

const TASKS: &str = "io.modelcontextprotocol/tasks";

/// A remote server of 2026-07-28, whose task asks one question.
fn modern() -> Mock {
    let is_answered = AtomicBool::new(false);
    Mock::raw(move |request, stream| {
        let message: Value = serde_json::from_str(&request.body).unwrap_or_default();
        let params = &message["params"];
        let tool = |name: &str| json!({ "name": name, "inputSchema": { "type": "object" } });
        let has_tasks = params["_meta"]["io.modelcontextprotocol/clientCapabilities"]["extensions"][TASKS].is_object();
        let is_named = has_tasks && request.head.contains("mcp-name: job-1");
        let mut result = match (message["method"].as_str().unwrap_or_default(), params["name"].as_str()) {
            ("server/discover", _) => {
                json!({ "supportedVersions": ["2026-07-28"], "capabilities": { "tools": {}, "extensions": { TASKS: {} } } })
            }
            ("tools/list", _) if params["cursor"] == "" => json!({ "tools": [tool("job")], "nextCursor": "" }),
            ("tools/list", _) => {
                let mut list = tool("list");
                list["outputSchema"] =
                    json!({ "type": "array", "items": { "$ref": "#/$defs/n" }, "$defs": { "n": {} } });
                json!({ "tools": [list], "nextCursor": "", "cacheScope": "public", "ttlMs": 60_000 })
            }
            ("tools/call", Some("list")) => json!({ "content": [], "structuredContent": [1, 2] }),
            ("tools/call", _) if has_tasks => {
                json!({ "resultType": "task", "taskId": "job-1", "status": "working", "pollIntervalMs": 1 })
            }
            ("tasks/update", _) if is_named => {
                is_answered.store(params["inputResponses"]["where"]["roots"].is_array(), Ordering::SeqCst);
                json!({})
            }
            ("tasks/get", _) if is_named && is_answered.load(Ordering::SeqCst) => {
                json!({ "taskId": "job-1", "status": "completed", "result": { "content": [{ "type": "text", "text": "job done" }] } })
            }
            ("tasks/get", _) if is_named => {
                json!({ "taskId": "job-1", "status": "input_required", "inputRequests": { "where": { "method": "roots/list" } } })
            }
            _ => return reply(stream, 400, "{}"),
        };
        result.as_object_mut().unwrap().entry("resultType").or_insert("complete".into());
        reply(stream, 200, &json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }).to_string())
    })
}

fn wrapped(up: &Up) -> Client {
    Client::greeted(&mut up.user.command(&["serve", "--server", "s"]), json!({})).0
}

/// A request of a stateless client's, which has these capabilities.
fn stateless(client: &mut Client, capabilities: &Value, method: &str, mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": capabilities,
    });
    client.request(method, params)
}

fn stateless_client(up: &Up) -> Client {
    Client::unintroduced(&mut up.user.command(&["serve", "--server", "s"]))
}

#[test]
fn an_array_output_is_wrapped_only_for_a_session_and_an_empty_cursor_is_followed() {
    let server = modern();
    let up = Up::of(json!({ "s": { "url": server.url } }));
    let mut older = wrapped(&up);
    let tools = older.tools();
    assert_eq!(each(&tools, "name"), ["list", "job"]);
    assert_eq!(tools[0]["outputSchema"]["type"], "object");
    assert_eq!(tools[0]["outputSchema"]["properties"]["result"]["items"]["$ref"], "#/properties/result/$defs/n");
    assert_eq!(
        older.request("tools/call", json!({ "name": "list" }))["result"]["structuredContent"],
        json!({ "result": [1, 2] })
    );

    let mut newer = stateless_client(&up);
    let listed = stateless(&mut newer, &json!({}), "tools/list", json!({}))["result"].take();
    assert_eq!([&listed["tools"][0]["outputSchema"]["type"], &listed["cacheScope"]], ["array", "private"]);
    assert_eq!(
        stateless(&mut newer, &json!({}), "tools/call", json!({ "name": "list" }))["result"]["structuredContent"],
        json!([1, 2])
    );

    let mut direct = Client::start(&up.user, &["serve", "--direct-tools", "s/list"]);
    assert_eq!(direct.tools().as_array().unwrap().last().unwrap().get("outputSchema"), None);
    assert_eq!(
        direct.request("tools/call", json!({ "name": "s__list" }))["result"]["structuredContent"],
        json!({ "result": [1, 2] })
    );
}

#[test]
fn a_stateless_servers_task_gives_its_result_to_every_kind_of_caller() {
    let server = modern();
    let up = Up::of(json!({ "own": { "url": server.url, "per": "project" }, "s": { "url": server.url } }));
    let project = up.user.with("MCPO_PROJECT", up.user.folder("project"));
    assert_eq!(project.call("own", "job", json!({}))["body"], "job done");
    assert_has(&wrapped(&up).request("tools/call", json!({ "name": "job" })), "job done");

    let able = json!({ "extensions": { TASKS: {} } });
    let [mut starter, mut other] = [(); 2].map(|()| stateless_client(&up));
    assert_eq!(stateless(&mut starter, &able, "tools/call", json!({ "name": "job" }))["result"]["taskId"], "job-1");
    assert_has(&stateless(&mut starter, &able, "tasks/get", json!({ "taskId": "job-1" })), "job done");
    assert_has(&stateless(&mut other, &able, "tasks/get", json!({ "taskId": "job-1" })), "no such task");
}

#[test]
fn a_client_lists_the_tasks_that_it_has_started_on_a_shared_server() {
    let tasks = json!({ "task": { "taskId": "mine" }, "tasks": [{ "taskId": "mine" }, { "taskId": "other" }] });
    let up = Up::of(json!({ "s": scripted(json!({ "instructions": "", "reply": tasks.to_string() })) }));
    let mut client = wrapped(&up);
    client.request("tools/call", json!({ "name": "mirror", "task": {} }));
    assert_eq!(each(&client.request("tasks/list", json!({}))["result"]["tasks"], "taskId"), ["mine"]);
}

#[test]
fn an_older_servers_need_for_an_address_becomes_a_request_for_input() {
    let has_asked = AtomicBool::new(false);
    let server = Mock::raw(move |request, stream| {
        if !request.body.contains("tools/call") || has_asked.swap(true, Ordering::SeqCst) {
            return mcp_reply(request, stream, "", "done");
        }
        let visit =
            json!({ "mode": "url", "url": "https://sign-in.example", "message": "Sign in", "elicitationId": "1" });
        let error = json!({ "code": -32042, "message": "Visit", "data": { "elicitations": [visit] } });
        let id = serde_json::from_str::<Value>(&request.body)?["id"].take();
        reply(stream, 200, &json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string())
    });
    let up = Up::of(json!({ "s": { "url": server.url } }));
    let mut client = stateless_client(&up);
    let able = json!({ "elicitation": { "url": {} } });
    let asked = stateless(&mut client, &able, "tools/call", json!({ "name": "whoami" }))["result"].take();
    let (key, request) = asked["inputRequests"].as_object().unwrap().iter().next().unwrap();
    assert_eq!(request["params"]["url"], "https://sign-in.example");
    let again = json!({ "name": "whoami", "requestState": asked["requestState"], "inputResponses": { key: { "action": "accept" } } });
    assert_has(&stateless(&mut client, &able, "tools/call", again), "done");
}

#[test]
fn a_stateless_client_is_asked_for_the_roots_that_an_older_server_wants() {
    let mut entry = scripted(json!({ "instructions": "" }));
    entry["per"] = "client".into();
    let up = Up::of(json!({ "s": entry }));
    let mut client = stateless_client(&up);
    let able = json!({ "roots": {} });
    let mut call = json!({ "name": "ask", "arguments": { "method": "roots/list" } });
    call["requestState"] = stateless(&mut client, &able, "tools/call", call.clone())["result"]["requestState"].take();
    let root = format!("file://{}", up.user.folder("work"));
    call["inputResponses"] = json!({ "roots": { "roots": [{ "uri": root }] } });
    assert_has(&stateless(&mut client, &able, "tools/call", call), &root);
}

#[test]
fn a_clients_own_instance_is_offered_that_clients_protocol_version() {
    let mut entry = scripted(json!({ "instructions": "" }));
    entry["per"] = "client".into();
    let up = Up::of(json!({ "s": entry }));
    wrapped(&up).tools();
    assert_has(&up.stderr(), "with MCP 2025-06-18");
}

fn open_session(up: &Up) -> String {
    let hello =
        json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": { "protocolVersion": "2025-03-26" } });
    let reply = up.post("@mcp/s", &[], &hello.to_string());
    reply.head.lines().find(|line| line.starts_with("mcp-session-id")).unwrap().into()
}

#[test]
fn a_batch_is_answered_as_one_on_every_transport() {
    let up = Up::of(json!({ "s": scripted(json!({ "instructions": "" })) }));
    let batch = json!([
        { "jsonrpc": "2.0", "id": "a", "method": "tools/list" },
        { "jsonrpc": "2.0", "method": "notifications/roots/list_changed" },
        { "jsonrpc": "2.0", "id": "b", "method": "ping" },
    ]);
    let check = |responses: &str| {
        let responses: Value = serde_json::from_str(responses).expect(responses);
        let mut ids = each(&responses, "id");
        ids.sort_unstable();
        assert_eq!(ids, ["a", "b"]);
    };
    check(&up.post("@mcp/s", &[&open_session(&up)], &batch.to_string()).body);
    for mut client in [wrapped(&up), Client::start(&up.user, &["serve"])] {
        client.send_raw(&batch.to_string());
        check(&client.receive_raw());
    }
    let port = free_port();
    let _serve = listening(&mut up.user.command(&["serve", "--http", &port.to_string()]), port);
    let headers = [&up.authorization(), "Accept: application/json, text/event-stream"];
    check(&request(&format!("127.0.0.1:{port}"), "POST /mcp", &headers, &batch.to_string()).body);
}

#[test]
fn a_silent_call_sends_bytes_before_it_ends() {
    let up = Up::of(json!({ "s": scripted(json!({ "instructions": "" })) }));
    let body = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "hang" } }).to_string();
    let host = up.url.trim_start_matches("http://");
    let headers =
        [&format!("Host: {host}"), &up.authorization(), &open_session(&up), "Accept: text/event-stream"].join("\r\n");
    let mut stream = TcpStream::connect(host).unwrap();
    stream.set_read_timeout(Some(std::time::Duration::from_mins(1))).unwrap();
    write!(stream, "POST /@mcp/s HTTP/1.1\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    assert_has(&Message::read(Read::by_ref(&mut stream)).unwrap().head, "text/event-stream");
}

#[test]
fn an_error_with_no_id_fails_the_one_call_in_flight() {
    let up = Up::of(json!({ "s": scripted(json!({ "instructions": "" })) }));
    let error = "{\"jsonrpc\":\"2.0\",\"id\":null,\"error\":{\"code\":-32700,\"message\":\"cannot read that\"}}\n";
    let hex = String::from_iter(error.bytes().map(|byte| format!("{byte:02x}")));
    assert_has(&up.post("s/write", &[], &json!({ "hex": hex }).to_string()).body, "cannot read that");
}
