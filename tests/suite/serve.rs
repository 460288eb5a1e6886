//! `serve`, at the level of the wire. `scripts/check-examples` runs the official clients.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    process::ChildStdout,
};

use serde_json::{Value, json};

use crate::support::{
    Running, User, assert_has, chars, each, eventually,
    mcpo::{Mcpo, fixture, free_port, listening, python},
    mock::request,
    up::is_alive,
};

struct Client {
    process: Running,
    replies: BufReader<ChildStdout>,
}

impl Client {
    fn start(user: &User, arguments: &[&str]) -> Self {
        let mut process = Running(user.command(arguments).spawn().unwrap());
        let mut client = Self { replies: BufReader::new(process.0.stdout.take().unwrap()), process };
        let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
        client.send(json!({ "id": 0, "method": "initialize", "params": hello }));
        assert_has(&client.receive()["result"]["instructions"], "mcpo_search_tools");
        client.send(json!({ "method": "notifications/initialized" }));
        client
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.process.0.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn receive(&mut self) -> Value {
        serde_json::from_str(&self.replies.by_ref().lines().next().unwrap().unwrap()).unwrap()
    }

    fn begin(&mut self, id: u32, tool: &str, arguments: Value) {
        let parameters = json!({ "server_name": "fx", "tool_name": tool, "arguments_json": arguments });
        self.send(json!({ "id": id, "method": "tools/call", "params": { "name": "mcpo_call_tool", "arguments": parameters } }));
    }

    /// The MCP result, and its text parsed.
    fn call(&mut self, tool: &str, arguments: Value) -> (Value, Value) {
        self.begin(1, tool, arguments);
        let result = self.receive()["result"].take();
        let text = serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
        (result, text)
    }

    fn tools(&mut self) -> Value {
        self.send(json!({ "id": 1, "method": "tools/list" }));
        self.receive()["result"]["tools"].take()
    }
}

#[test]
fn the_list_is_small_true_and_gated() {
    let tools = Client::start(&User::bare(), &["serve"]).tools();
    assert!(chars(&tools) <= 6000, "{}", chars(&tools));
    let writers = tools.as_array().unwrap().iter().filter(|tool| tool["annotations"]["readOnlyHint"] != true);
    assert_eq!(each(&writers.cloned().collect(), "name"), ["mcpo_call_tool"]);
    let all = Client::start(&User::bare().granted(), &["serve"]).tools();
    assert_eq!(
        each(&all, "name")[7..],
        ["mcpo_upsert_server", "mcpo_remove_server", "mcpo_import_servers", "mcpo_install_runtime"]
    );
}

#[test]
fn results_failures_and_images() {
    let mcpo = Mcpo::standard();
    let mut client = Client::start(&mcpo.user, &["serve"]);
    let labels: Value = serde_json::from_str(r#"{"large": 123456789012345678901234567890, "small": 0.1}"#).unwrap();
    let (result, text) = client.call("edit", json!({ "path": "", "edits": [], "labels": labels }));
    assert_eq!((&result["isError"], &text["body"]["labels"]), (&json!(false), &labels));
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
    let (marker, log) = (mcpo.user.path("begun"), mcpo.user.path("audit"));
    let mut client = Client::start(&mcpo.user.with("MCPO_AUDIT_LOG", log.display()), &["serve"]);
    client.begin(7, "sleep", json!({ "seconds": 600, "marker": marker }));
    eventually("the slow call runs", || marker.exists());
    assert_eq!(client.call("echo", json!({ "text": "quick" })).1["body"], "quick");

    client.send(json!({ "method": "notifications/cancelled", "params": { "requestId": 7 } }));
    eventually("it is cancelled", || fs::read_to_string(&log).unwrap().contains("cancelled"));
    assert_eq!(client.call("echo", json!({ "text": "after" })).1["body"], "after");
}

#[test]
fn with_up_the_first_client_starts_the_gateway_and_the_second_takes_it_over() {
    let user = User::new().with("MCPO_PYTHON", python());
    user.write_servers(json!({ "fx": fixture(&[]) }));
    let pid = |client: &mut Client| client.call("about", json!({})).1["body"]["pid"].as_u64();
    let mut first = Client::start(&user, &["serve", "--up"]);
    let original = pid(&mut first).unwrap();
    let mut second = Client::start(&user, &["serve", "--up"]);
    assert_eq!(pid(&mut second), Some(original));

    // Waiting closes its stdin.
    assert!(first.process.0.wait().unwrap().success() && !is_alive(original));
    assert!(pid(&mut second).is_some_and(|pid| pid != original));
}

#[test]
fn http_checks_host_origin_and_token() {
    let (user, port) = (User::new(), free_port());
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
