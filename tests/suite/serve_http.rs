//! What `serve --http` offers browsers and OpenAPI clients.

use serde_json::{Value, json};

use crate::support::{
    User, assert_has,
    client::Client,
    mcpo::{free_port, listening},
    mock::{Mock, request},
};

const TOKEN: &str = "Authorization: Bearer t";

#[test]
fn our_tools_are_an_openapi_server_under_the_same_token_gate_and_origins() {
    let gateway = Mock::always(200, "7");
    let port = free_port();
    let flags = ["serve", "--http", &port.to_string(), "--allow-origin", "https://webui.example"];
    let _server = listening(&mut gateway.user().with("MCPO_SERVE_TOKEN", "t").command(&flags), port);
    let send = |line, headers: &[&str], body| request(&format!("http://127.0.0.1:{port}"), line, headers, body);

    let spec: Value = serde_json::from_str(&send("GET /openapi.json", &[TOKEN], "").body).unwrap();
    let offered = mcpo_tools::tools().iter().filter(|tool| !tool.is_gated()).map(|tool| format!("/{}", tool.name()));
    assert!(spec["paths"].as_object().unwrap().keys().cloned().eq(offered));
    let call = r#"{"server_name": "s", "tool_name": "t"}"#;
    let called = send("POST /mcpo_call_tool", &[TOKEN, "Origin: https://webui.example"], call);
    assert_eq!(called.body, r#"{"status_code":200,"body":7}"#);
    assert_has(&called.head, "access-control-allow-origin: https://webui.example");

    for (line, headers, status) in [
        ("GET /openapi.json", &[][..], "401"),
        ("POST /mcpo_call_tool", &[], "401"),
        ("POST /mcpo_call_tool", &[TOKEN, "Origin: https://evil.example"], "403"),
        ("POST /mcpo_call_tool", &[TOKEN, "Host: evil.example"], "403"),
        ("OPTIONS /mcp", &["Origin: https://evil.example"], "403"),
    ] {
        assert_eq!(send(line, headers, call).second_word(), status, "{line} {headers:?}");
    }
    assert_eq!(send("POST /mcpo_remove_server", &[TOKEN], r#"{"server_name": "s"}"#).second_word(), "403");
    assert_eq!(gateway.posts(), 1);

    let preflight =
        send("OPTIONS /mcp", &["Origin: https://webui.example", "Access-Control-Request-Headers: authorization"], "");
    assert_eq!(preflight.second_word(), "200");
    assert_has(&preflight.head, "access-control-allow-headers: authorization");
}

#[test]
fn an_unknown_tool_is_an_error_of_the_protocol() {
    let mut client = Client::start(&User::bare(), &["serve"]);
    client.send(json!({ "id": 1, "method": "tools/call", "params": { "name": "mcpo_list_tool" } }));
    let error = client.receive()["error"].take();
    assert_eq!(error["code"], -32602);
    assert_has(&error["message"], "Did you mean mcpo_list_tools?");
}
