//! A server gets its own caller's folder and variables.

mod adding;
mod folders;
mod inherited;
mod room;
mod whose_variables;

use serde_json::{Value, json};

use crate::support::{User, client::Client, mcpo::scripted};

/// A server that evaluates Python, with these further keys.
fn server(keys: Value) -> Value {
    let mut entry = scripted(json!({ "also": ["try"], "instructions": "" }));
    entry.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    entry
}

fn user_with(keys: Value) -> User {
    let user = User::new();
    user.write_servers(json!({ "fx": server(keys) }));
    user
}

/// What a command in `folder` gets from its instance of `fx` for a Python expression.
fn eval_in(user: &User, folder: &str, code: &str) -> String {
    let mut command = user.command(&["call", "fx", "try", &format!("code={code}")]);
    let output = command.current_dir(user.folder(folder)).output().unwrap();
    let body: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    body["gave"].as_str().unwrap_or_else(|| panic!("{output:?}")).into()
}

fn client_in(user: &User, folder: &str) -> Client {
    Client::spawn(user.command(&["serve", "--up"]).current_dir(user.folder(folder)))
}

fn client_with_roots(user: &User, roots: &[&str]) -> Client {
    let mut client = Client::capable(&mut user.command(&["serve", "--up"]), json!({ "roots": {} }));
    client.roots = roots.iter().map(|name| format!("file://{}", user.folder(name))).collect();
    client
}

fn gave(client: &mut Client, code: &str) -> String {
    let called = client.call("try", json!({ "code": code })).1;
    called["body"]["gave"].as_str().unwrap_or_else(|| panic!("{called}")).into()
}

/// As [`gave`], for a client of `serve --server`.
fn wrapped_gave(client: &mut Client, code: &str) -> String {
    let reply = client.request("tools/call", json!({ "name": "try", "arguments": { "code": code } }));
    let text = reply["result"]["content"][0]["text"].as_str().unwrap_or_default();
    let body: Value = serde_json::from_str(text).unwrap_or_default();
    body["gave"].as_str().unwrap_or_else(|| panic!("{reply}")).into()
}
