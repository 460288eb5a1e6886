//! One gateway for several users.

mod drop_in;
mod groups;
mod history;
mod keys;
mod lifecycle;
pub mod personal;
mod routes;
mod separation;
mod statements;
mod toolsets;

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
    let tools = [&[read, json!({ "name": "strict", "inputSchema": strict })][..], &plain].concat();
    for_people(scripted(json!({ "tools": tools })))
}

/// The entry of a local server that people may use, though it is not confined.
pub fn for_people(mut entry: Value) -> Value {
    entry["confine"] = false.into();
    entry
}

fn gateway(config: Value) -> Up {
    let user = User::new();
    user.write_config(config);
    Up::with_flags(&user, &["--grant", "unsandboxed-exec"])
}

fn status(up: &Up, key: &str, line: &str) -> String {
    send(up, key, line, json!({})).second_word().into()
}

/// What a Python expression gives within the server `s`.
fn evaluate(up: &Up, key: &str, code: &str) -> Value {
    parsed(&send(up, key, "POST /s/try", json!({ "code": code })))["gave"].take()
}
