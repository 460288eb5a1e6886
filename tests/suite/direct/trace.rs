//! Trace context reaches the server on every route.

use serde_json::{Value, json};

use crate::support::{
    assert_has,
    client::Client,
    mcpo::{free_port, listening, scripted},
    mock::{Mock, mcp_reply, request},
    up::Up,
};

const PARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

#[test]
fn from_headers_or_meta_to_meta_and_headers() {
    let remote = Mock::raw(|request, stream| mcp_reply(request, stream, "", &request.head));
    let up = Up::of(json!({ "fx": scripted(json!({ "instructions": "" })), "far": { "url": remote.url } }));
    let parent = format!("traceparent: {PARENT}");
    let headers = [&*parent, "tracestate: a=1"];
    let check = |reply: &dyn ToString| [PARENT, "a=1"].map(|part| assert_has(&reply.to_string(), part));
    let own = json!({ "server_name": "fx", "tool_name": "mirror" });
    for route in ["fx/mirror", "far/whoami", "@tools/all/fx__mirror"] {
        check(&up.post(route, &headers, "{}").body);
    }
    check(&up.post("@tools/search/mcpo_call_tool", &headers, &own.to_string()).body);
    assert!(!up.post("fx/mirror", &["traceparent: no context"], "{}").body.contains("traceparent"));

    let code = json!({ "script": "return await call('fx', 'mirror')" });
    let rows: [(&[&str], &str, Value); 5] = [
        (&["serve"], "mcpo_call_tool", own.clone()),
        (&["serve"], "mcpo_run_script", code),
        (&["serve", "--server", "fx"], "mirror", json!({})),
        (&["serve", "--server", "far"], "whoami", json!({})),
        (&["serve", "--toolset", "search"], "mcpo_call_tool", own.clone()),
    ];
    for (words, name, arguments) in rows {
        let (mut client, _) = Client::greeted(&mut up.user.command(words), json!({}));
        let meta = json!({ "traceparent": PARENT, "tracestate": "a=1" });
        check(&client.request("tools/call", json!({ "name": name, "arguments": arguments, "_meta": meta })));
    }

    let port = free_port();
    let _serve = listening(&mut up.user.command(&["serve", "--http", &port.to_string()]), port);
    let all = [headers[0], headers[1], &up.authorization()];
    check(&request(&format!("127.0.0.1:{port}"), "POST /mcpo_call_tool", &all, &own.to_string()).body);
}
