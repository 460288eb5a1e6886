//! `confine`. `scripts/check-interop` runs real `npx` and `uvx` servers under it.

mod default;
mod escapes;
mod homes;
mod hosts;
mod metadata;
mod privilege;
mod programs;
mod refusals;
mod rules;

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{ROOT, User, mcpo::scripted, up::Up};

fn prober(confine: Value) -> Value {
    let mut entry = scripted(json!({ "tools": [{ "name": "try" }, { "name": "do" }] }));
    entry["env"] = json!({ "OWN": "its own" });
    entry["confine"] = confine;
    entry
}

/// What a Python expression gives in the server, or the name of what it raises.
fn attempt(up: &Up, server: &str, code: &str) -> Value {
    let mut result = up.user.call(server, "try", json!({ "code": code }));
    assert_eq!(result["status_code"], 200, "{result}");
    result["body"].take()
}

fn works(up: &Up, server: &str, code: &str) -> bool {
    attempt(up, server, code).get("gave").is_some()
}

/// The user's programs see a kernel that lacks something, as `tests/fixtures/older_kernel.c` describes.
fn lacking(user: &User, flags: &[&str]) -> User {
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", &format!("{ROOT}/tests/fixtures/older_kernel.c"), "-o"]).arg(user.path("kernel.so"));
    assert!(cc.args(flags.iter().map(|flag| format!("-D{flag}"))).status().unwrap().success());
    user.with("LD_PRELOAD", user.path("kernel.so").display())
}
