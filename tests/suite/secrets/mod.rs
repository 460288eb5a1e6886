//! No secret of an instance comes back from its server, on any route.

mod arguments;
mod commands;
mod property;
mod replies;
mod values;

use std::io::Write;

use serde_json::{Value, json};

use crate::support::{Ran, User, mcpo::scripted};

/// Each way of escaping changes some character of this secret. No output may hold either `v4lue`.
const SECRET: &str = "v4lue \"é\" it's\\n/😀\nv4lue";
const PLACEHOLDER: &str = "[secret KEY]";

fn set_secret(user: &User, words: &[&str], value: &str) -> Ran {
    let mut child = user.command(&[&["secret", "set"], words].concat()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(value.as_bytes()).unwrap();
    let ran = Ran::from(child.wait_with_output().unwrap());
    assert_eq!(ran.code, 0, "{ran:?}");
    ran
}

fn with_keys(mut entry: Value, keys: Value) -> Value {
    entry.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    entry
}

/// A server that evaluates Python, with these further keys.
fn evaluator(keys: Value) -> Value {
    with_keys(scripted(json!({ "also": ["try"], "instructions": "" })), keys)
}

/// A user whose server `fx` has [`SECRET`] as its variable `PLAIN`.
fn user_with_secret(entry: Value) -> User {
    let user = User::new();
    set_secret(&user, &["KEY"], SECRET);
    user.write_servers(json!({ "fx": with_keys(entry, json!({ "env": { "PLAIN": "${secret:KEY}" } })) }));
    user
}

#[track_caller]
fn assert_masked(output: &(impl ToString + ?Sized)) {
    let text = output.to_string();
    assert!(text.contains(PLACEHOLDER) && !text.contains("v4lue"), "{text:.2000}");
}
