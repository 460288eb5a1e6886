//! Each caller gets a server in its own project, with that project's rules.

mod instances;
mod own_servers;

use serde_json::{Value, json};

use crate::support::{User, mcpo::scripted};

/// A server that evaluates Python, with these further keys.
fn server(keys: Value) -> Value {
    let mut entry = scripted(json!({ "also": ["try"] }));
    entry.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    entry
}

/// What the caller's instance of `fx` makes of a Python expression.
fn eval(user: &User, code: &str) -> String {
    let called = user.call("fx", "try", json!({ "code": code }));
    called["body"]["gave"].as_str().unwrap_or_else(|| panic!("{called}")).into()
}

fn within(user: &User, project: &str) -> User {
    user.with("MCPO_PROJECT", user.folder(project))
}
