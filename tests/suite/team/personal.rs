//! Servers that are per user, and headers that say who a user is.

use std::{fs, io::Write};

use serde_json::{Value, json};

use super::{add_key, page, parsed, send, server};
use crate::support::{
    User, assert_has,
    mock::{Mock, mcp_reply, request},
    up::Up,
};

pub fn set_secret(user: &User, flags: &[&str], value: &str) {
    let mut child = user.command(&[&["secret", "set", "TOKEN"], flags].concat()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(value.as_bytes()).unwrap();
    assert!(child.wait().unwrap().success());
}

pub fn per_user() -> Value {
    let mut entry = server();
    entry["per"] = "user".into();
    entry["env"] = json!({ "TOKEN": "${secret:TOKEN}" });
    entry["showSecrets"] = true.into();
    entry
}

pub fn token_of(up: &Up, key: &str) -> Value {
    parsed(&send(up, key, "POST /s/try", json!({ "code": "os.environ['TOKEN']" })))
}

#[test]
fn each_person_has_their_own_secret_or_an_error() {
    let up = Up::of(json!({ "s": per_user() }));
    let a = add_key(&up.user, "a", &[]);
    let b = add_key(&up.user, "b", &[]);
    let owner = up.user.run(&["key"]).stdout;
    set_secret(&up.user, &[], "the owner's");
    set_secret(&up.user, &["--user", "a"], "a's first");
    assert_eq!(token_of(&up, &a)["gave"], "a's first");
    assert_has(&token_of(&up, &b)["detail"]["message"], "needs b's own secret TOKEN");

    assert_eq!(
        page(&up, &b, json!({ "ask": "secrets" }))["secrets"],
        json!([{ "server": "s", "name": "TOKEN", "is_set": false }])
    );
    page(&up, &b, json!({ "ask": "set_secret", "name": "TOKEN", "value": "b's own" }));
    set_secret(&up.user, &["--user", "a"], "a's second");
    assert_eq!(
        [&a, &b, owner.trim()].map(|key| token_of(&up, key)["gave"].take()),
        ["a's second", "b's own", "the owner's"]
    );
    let instances = send(&up, &a, "GET /@instances", json!({})).body;
    assert!(instances.contains("user a") && !instances.contains("user b"), "{instances}");
    assert!(!page(&up, &a, json!({ "ask": "activity" })).to_string().contains(r#""user":"b""#));
}

#[test]
fn the_audit_log_names_the_person() {
    let user = User::new();
    user.write_servers(json!({ "s": server() }));
    let up = Up::start(&user.with("MCPO_AUDIT_LOG", user.path("audit").display()));
    send(&up, &add_key(&user, "a", &[]), "POST /s/read", json!({}));
    assert_has(&fs::read_to_string(user.path("audit")).unwrap(), r#""user":"a""#);
}

#[test]
fn listed_headers_reach_a_remote_server_and_our_key_never_does() {
    let remote = Mock::raw(|request, stream| mcp_reply(request, stream, "", "done"));
    let forwarding = json!({ "enabled": true, "whitelist": ["X-OpenWebUI-*", "Authorization"], "blacklist": ["*-role", "x-openwebui-user-role"] });
    let entry =
        json!({ "url": remote.url, "headers": { "X-OpenWebUI-Team": "ours" }, "client_header_forwarding": forwarding });
    let up = Up::of(json!({ "s": entry }));
    let authorization = up.authorization();
    let copy = authorization.replace("Authorization", "X-OpenWebUI-Copy");
    let headers = [
        &authorization,
        &copy,
        "X-OpenWebUI-User-Name: a",
        "X-OpenWebUI-User-Role: b",
        "X-OpenWebUI-Team: c",
        "X-Other: d",
    ];
    assert_eq!(request(&up.url, "POST /s/whoami", &headers, "{}").body, r#""done""#);
    let call = remote.requests().into_iter().find(|request| request.body.contains("tools/call")).unwrap();
    let mut sent: Vec<_> =
        call.head.lines().filter(|line| line.starts_with("x-") || line.starts_with("authorization")).collect();
    sent.sort();
    assert_eq!(sent, ["x-openwebui-team: ours", "x-openwebui-user-name: a"]);
}
