//! One address for a chosen set of tools.

use serde_json::{Value, json};

use super::{add_key, for_people, gateway, parsed, send, server, status};
use crate::support::{
    assert_has,
    client::Client,
    each,
    mcpo::scripted,
    mock::{Message, request},
    up::Up,
};

/// A session of streamable HTTP.
pub struct McpSession {
    url: String,
    line: String,
    headers: Vec<String>,
}

impl McpSession {
    pub fn open(up: &Up, route: &str, headers: &[&str]) -> Self {
        let headers = headers.iter().map(|header| (*header).into()).collect();
        let mut session = Self { url: up.url.clone(), line: format!("POST /{route}"), headers };
        let hello =
            session.send(json!({ "id": 0, "method": "initialize", "params": { "protocolVersion": "2025-11-25" } }));
        let id = hello.head.lines().find(|line| line.starts_with("mcp-session-id"));
        session.headers.push(id.unwrap_or_else(|| panic!("{hello:?}")).into());
        session
    }

    pub fn send(&self, mut message: Value) -> Message {
        message["jsonrpc"] = "2.0".into();
        request(&self.url, &self.line, &Vec::from_iter(self.headers.iter().map(String::as_str)), &message.to_string())
    }

    pub fn result(&self, method: &str, params: Value) -> Value {
        parsed(&self.send(json!({ "id": 1, "method": method, "params": params })))["result"].take()
    }
}

fn with_sets() -> Up {
    let tools = ["s/read", "s/strict", "t/say", "t/a.b"];
    let other = for_people(scripted(json!({ "also": ["a.b"] })));
    gateway(json!({
        "toolsets": { "desk": { "tools": tools }, "few": { "tools": tools, "search": true }, "none": { "tools": [] } },
        "mcpServers": { "s": server(), "t": other, "hidden": server() },
    }))
}

#[test]
fn a_set_has_the_same_tools_over_mcp_and_openapi_within_its_callers_rights() {
    let up = with_sets();
    let key = add_key(&up.user, "first", &["--deny-tools", "s/read"]);
    let session = McpSession::open(&up, "@tools/desk/mcp", &[&format!("Authorization: Bearer {key}")]);
    let listed = session.result("tools/list", json!({}));
    let names = each(&listed["tools"], "name");
    assert!(names.len() == 3 && names[..2] == ["s__strict", "t__say"], "{names:?}");
    assert_has(&session.result("tools/call", json!({ "name": names[2] })), "a.b");
    assert_has(
        &session.send(json!({ "id": 1, "method": "tools/call", "params": { "name": "s__mirror" } })).body,
        "no such tool",
    );

    let document = parsed(&send(&up, &key, "GET /@tools/desk/openapi.json", json!({})));
    let operations = document["paths"].as_object().unwrap().values().map(|item| &item["post"]["operationId"]);
    assert_eq!(Vec::from_iter(operations), names);
    for reference in document.to_string().split(r##""$ref":"#"##).skip(1) {
        assert!(document.pointer(reference.split('"').next().unwrap()).is_some(), "{reference}");
    }
    let calls = [names[2], "s__strict", "s__read", "s__mirror", "nonsense"]
        .map(|name| status(&up, &key, &format!("POST /@tools/desk/{name}")));
    assert_eq!(calls, ["200", "422", "404", "404", "404"]);
    assert_eq!(parsed(&send(&up, &key, "GET /@tools/none/openapi.json", json!({})))["paths"], json!({}));
    assert_eq!(
        ["GET /@tools/other/openapi.json", "POST /@tools/other/mcp"].map(|line| status(&up, &key, line) == "200"),
        [false; 2]
    );
}

#[test]
fn a_set_that_searches_reaches_only_its_members_and_shows_images() {
    let up = with_sets();
    let run = |set: &str, tool: &str, parameters: Value| {
        up.post(&format!("@tools/{set}/{tool}"), &[], &parameters.to_string())
    };
    assert_has(&run("search", "mcpo_search_tools", json!({ "query": "mirror" })).body, "hidden");
    let found = parsed(&run("few", "mcpo_search_tools", json!({ "query": "" })));
    assert_eq!(each(&found["results"], "tool").len(), 4, "{found}");
    assert!(!run("few", "mcpo_list_servers", json!({})).body.contains("hidden"));
    assert_has(&run("few", "mcpo_run_script", json!({ "script": "return await call('s', 'mirror')" })).body, "error");
    assert_eq!(run("few", "mcpo_remove_server", json!({ "server_name": "s" })).second_word(), "404");

    let data = "AAAA".repeat(53_000);
    let picture = json!({ "result": json!({ "content": [{ "type": "image", "data": data, "mimeType": "image/png" }] }).to_string() });
    let call = json!({ "server_name": "t", "tool_name": "say", "arguments_json": picture.to_string() });
    assert_eq!(parsed(&run("few", "mcpo_call_tool", call))[1], format!("data:image/png;base64,{data}"));
    assert_eq!(parsed(&run("desk", "t__say", picture)), format!("data:image/png;base64,{data}"));
}

#[test]
fn on_stdio_a_set_asks_for_approval_whether_it_searches_or_not() {
    let up = with_sets();
    let own = json!({ "server_name": "t", "tool_name": "a.b" });
    for (set, call) in
        [("all", json!({ "name": "s__mirror" })), ("few", json!({ "name": "mcpo_call_tool", "arguments": own }))]
    {
        let mut command = up.user.command(&["serve", "--toolset", set, "--ask", "writes"]);
        let mut client = Client::greeted(&mut command, json!({ "elicitation": {} })).0;
        for (choice, has_run) in [("No", false), ("Yes", true)] {
            client.send(json!({ "id": 5, "method": "tools/call", "params": call }));
            let question = client.question();
            client.answer(&question, "accept", json!({ "answer": choice }));
            assert_eq!(client.reply(5)["result"]["isError"] != true, has_run, "{set}");
        }
    }
}

#[test]
fn a_server_that_awaits_a_secret_has_one_tool_that_says_where_to_set_it() {
    let mut entry = server();
    entry["per"] = "user".into();
    entry["env"] = json!({ "TOKEN": "${secret:TOKEN}" });
    let up = gateway(json!({ "gateway": { "publicUrl": "https://tools.example" }, "mcpServers": { "s": entry } }));
    let key = add_key(&up.user, "first", &[]);
    let session = McpSession::open(&up, "@tools/all/mcp", &[&format!("Authorization: Bearer {key}")]);
    assert_eq!(each(&session.result("tools/list", json!({}))["tools"], "name"), ["s__mcpo_set_up"]);
    assert_has(
        &session.result("tools/call", json!({ "name": "s__mcpo_set_up" })),
        "https://tools.example/#view=credentials",
    );
}
