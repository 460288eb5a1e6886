//! A signed statement beside a key names the person, as Open WebUI sends one.

use jsonwebtoken::{EncodingKey, Header, encode, get_current_timestamp};
use serde_json::{Value, json};

use super::{add_key, evaluate, gateway, server, status, toolsets::McpSession};
use crate::support::{
    assert_has,
    mock::{Message, Mock, mcp_reply, request},
    up::Up,
};

const SECRET: &str = "made-up-secret-0123456789-0123456789";

struct Chat {
    up: Up,
    key: String,
}

fn statement(secret: &str, changes: Value) -> String {
    let now = get_current_timestamp();
    let mut claims =
        json!({ "iss": "chat", "sub": "1", "email": "one@example.com", "iat": now - 10, "exp": now + 300 });
    claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    format!(
        "X-Who: {}",
        encode(&Header::default(), &claims, &EncodingKey::from_secret(secret.as_bytes()).unwrap()).unwrap()
    )
}

impl Chat {
    fn with(servers: Value) -> Self {
        let identity = json!([{ "header": "X-Who", "issuer": "chat", "secret": SECRET, "key": "chat" }]);
        let groups =
            json!({ "staff": { "members": ["*@example.com"] }, "help": { "claims": ["desk"], "readOnly": true } });
        let up = gateway(json!({ "gateway": { "identity": identity }, "groups": groups, "mcpServers": servers }));
        Self { key: add_key(&up.user, "chat", &["--deny-tools", "s/do"]), up }
    }

    fn authorization(&self) -> String {
        format!("Authorization: Bearer {}", self.key)
    }

    fn call(&self, tool: &str, statement: &str, arguments: Value) -> Message {
        request(&self.up.url, &format!("POST /{tool}"), &[&self.authorization(), statement], &arguments.to_string())
    }

    fn status(&self, tool: &str, claims: Value) -> String {
        self.call(tool, &statement(SECRET, claims), json!({})).second_word().into()
    }
}

#[test]
fn the_request_is_the_persons_within_the_keys_limits_and_the_key_alone_only_lists() {
    let chat = Chat::with(json!({ "s": server() }));
    assert_eq!(["s/mirror", "s/do"].map(|tool| chat.status(tool, json!({}))), ["200", "404"]);
    assert_has(&chat.up.user.run(&["history"]).stdout, "one@example.com  s mirror");
    let by_claim = json!({ "sub": "2", "email": "two@elsewhere.example", "groups": ["desk"] });
    assert_eq!(["s/read", "s/mirror"].map(|tool| chat.status(tool, by_claim.clone())), ["200", "404"]);
    assert_eq!(chat.status("s/read", json!({ "sub": "3", "email": "three@elsewhere.example" })), "404");
    let alone = ["GET /@tools/all/openapi.json", "POST /s/read", "POST /@tools/all/s__read"];
    assert_eq!(alone.map(|line| status(&chat.up, &chat.key, line)), ["200", "403", "403"]);

    let own_key = add_key(&chat.up.user, "One@example.com", &[]);
    let by_statement = chat.call("s/try", &statement(SECRET, json!({})), json!({ "code": "os.getpid()" }));
    assert_eq!(super::parsed(&by_statement)["gave"], evaluate(&chat.up, &own_key, "os.getpid()"));
}

#[test]
fn a_statement_that_does_not_verify_gets_401() {
    let chat = Chat::with(json!({ "s": server() }));
    assert_eq!(chat.status("s/read", json!({})), "200");
    let now = get_current_timestamp();
    for claims in [
        json!({ "exp": now - 60 }),
        json!({ "exp": null }),
        json!({ "nbf": now + 600 }),
        json!({ "iss": "other" }),
        json!({ "sub": "another subject" }),
        json!({ "sub": null }),
        json!({ "email_verified": false }),
        json!({ "email": "owner" }),
        json!({ "email": "../../x@example.com" }),
        json!({ "email": "one@example.com~2" }),
    ] {
        assert_eq!(chat.status("s/read", claims.clone()), "401", "{claims}");
    }
    let good = statement(SECRET, json!({}));
    let unsigned = format!("X-Who: eyJhbGciOiJub25lIn0.{}.", good.split('.').nth(1).unwrap());
    for bad in [&*statement("another-secret-0123456789-0123456789", json!({})), &unsigned, "X-Who: nothing"] {
        assert_eq!(chat.call("s/read", bad, json!({})).second_word(), "401", "{bad}");
    }
    assert_eq!(request(&chat.up.url, "POST /s/read", &[&good], "{}").second_word(), "401");
}

#[test]
fn removing_a_person_ends_their_sessions_and_tokens_and_frees_the_name() {
    let chat = Chat::with(json!({ "s": server() }));
    let first = statement(SECRET, json!({}));
    let session = McpSession::open(&chat.up, "@tools/all/mcp", &[&chat.authorization(), &first]);
    assert_has(&chat.up.user.run(&["user", "list"]).stdout, "one@example.com: in staff; by chat");
    chat.up.user.granted().run(&["user", "remove", "one@example.com"]);
    assert_eq!(session.send(json!({ "id": 1, "method": "tools/list" })).second_word(), "401");
    assert_eq!(chat.status("s/read", json!({ "sub": "another subject" })), "200");
}

#[test]
fn other_headers_reach_a_remote_server_on_every_route_and_the_statement_never_does() {
    let remote = Mock::raw(|request, stream| mcp_reply(request, stream, "", "done"));
    let chat = Chat::with(json!({ "r": { "url": remote.url, "client_header_forwarding": { "enabled": true } } }));
    let headers = [&*chat.authorization(), &statement(SECRET, json!({})), "X-Chat-Id: 7"];
    let listed = McpSession::open(&chat.up, "@tools/all/mcp", &headers).result("tools/list", json!({}));
    let name = listed["tools"][0]["name"].as_str().unwrap();
    let own = json!({ "server_name": "r", "tool_name": name[3..] });
    McpSession::open(&chat.up, "@tools/all/mcp", &headers).result("tools/call", json!({ "name": name }));
    McpSession::open(&chat.up, "@tools/search/mcp", &headers)
        .result("tools/call", json!({ "name": "mcpo_call_tool", "arguments": own }));
    request(&chat.up.url, &format!("POST /@tools/all/{name}"), &headers, "{}");
    let calls = Vec::from_iter(remote.requests().into_iter().filter(|request| request.body.contains("tools/call")));
    assert_eq!(calls.len(), 3);
    for call in calls {
        assert!(
            call.head.contains("x-chat-id: 7") && !call.head.contains("x-who") && !call.head.contains("earer"),
            "{call:?}"
        );
    }
}
