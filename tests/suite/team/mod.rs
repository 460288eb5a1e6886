//! One gateway for several users.

mod drop_in;
mod history;
mod keys;
pub mod personal;
mod replicas;
mod routes;

use serde_json::{Value, json};

use crate::support::{
    User,
    mcpo::scripted,
    mock::{Message, request},
    up::Up,
};

pub fn add_key(user: &User, name: &str, flags: &[&str]) -> String {
    let ran = user.granted().run(&[&["key", "add", name], flags].concat());
    assert_eq!((ran.code, ran.stdout.lines().count()), (0, 1), "{ran:?}");
    ran.stdout.trim().into()
}

/// `line` is like `POST /s/mirror`.
pub fn send(up: &Up, key: &str, line: &str, body: Value) -> Message {
    request(&up.url, line, &[&format!("Authorization: Bearer {key}")], &body.to_string())
}

pub fn parsed(reply: &Message) -> Value {
    serde_json::from_str(&reply.body).unwrap_or_else(|_| panic!("{reply:?}"))
}

pub fn page(up: &Up, key: &str, question: Value) -> Value {
    parsed(&send(up, key, "POST /@page/api", question))
}

fn server() -> Value {
    let strict = json!({ "type": "object", "properties": { "n": { "type": "integer" } }, "required": ["n"] });
    let read = json!({ "name": "read", "annotations": { "readOnlyHint": true } });
    let plain = ["mirror", "hang", "try", "do", "big"].map(|name| json!({ "name": name }));
    scripted(json!({ "tools": ([&[read, json!({ "name": "strict", "inputSchema": strict })][..], &plain].concat()) }))
}
