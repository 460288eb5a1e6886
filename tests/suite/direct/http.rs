//! `/@mcp/NAME`.

use serde_json::{Value, json};

use crate::support::{
    assert_has,
    mock::{Message, request},
    questioning::user_with,
    up::Up,
};

const HELLO: &str =
    r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{}}}"#;
const LIST: &str = r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#;

fn session_of(reply: &Message) -> String {
    reply.head.lines().find(|line| line.starts_with("mcp-session-id")).unwrap().into()
}

#[test]
fn the_key_the_host_and_the_origin_are_checked() {
    let up = Up::with_flags(&user_with(json!({})), &["--allow-host", "tools.example"]);
    assert_eq!(request(&up.url, "POST /@mcp/fx", &[], HELLO).second_word(), "401");
    let cases = [
        ("Host: evil.example", "403"),
        ("Origin: https://evil.example", "403"),
        ("Origin: null", "403"),
        ("Host: tools.example:443", "200"),
        ("Origin: http://localhost:6274", "200"),
    ];
    for (header, status) in cases {
        assert_eq!(up.post("@mcp/fx", &[header], HELLO).second_word(), status, "{header}");
    }
    assert_eq!(up.post("@mcp/other", &[], HELLO).second_word(), "404");
    for body in ["", "[]", "{}", LIST, r#"{"id":1,"method":"a","method":"b"}"#] {
        assert_eq!(up.post("@mcp/fx", &[], body).second_word(), "400", "{body}");
    }
}

#[test]
fn a_session_ends_when_it_is_deleted_or_the_oldest_of_too_many() {
    let up = Up::start(&user_with(json!({})));
    let open = || session_of(&up.post("@mcp/fx", &[], HELLO));
    let status = |session: &str| up.post("@mcp/fx", &[session], LIST).second_word().to_owned();
    let deleted = open();
    let oldest = open();
    assert_eq!([status(&deleted), status(&oldest)], ["200", "200"]);
    request(&up.url, "DELETE /@mcp/fx", &[&up.authorization(), &deleted], "");
    assert_eq!(status(&deleted), "404");

    let newer: Vec<_> = (0..256).map(|_| open()).collect();
    assert_eq!([status(&oldest), status(&newer[0])], ["404", "200"]);
}

#[test]
fn a_stateless_client_can_use_a_server_that_has_sessions() {
    let up = Up::start(&user_with(json!({})));
    let meta = json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} });
    let params = json!({ "name": "read", "arguments": { "a": 1 }, "_meta": meta });
    let body = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }).to_string();
    let post = |name| up.post("@mcp/fx", &["Mcp-Protocol-Version: 2026-07-28", "Mcp-Method: tools/call", name], &body);

    let reply: Value = serde_json::from_str(&post("Mcp-Name: read").body).unwrap();
    assert_eq!(
        reply["result"],
        json!({ "content": [{ "type": "text", "text": r#"{"a": 1}"# }], "resultType": "complete" })
    );
    assert_has(&post("Mcp-Name: write").body, "-32020");
}
