//! `connect` and `disconnect`, and what they read of each client.

mod converging;
mod entry;
mod formats;
mod interrupted;
mod rules;
mod undo;

use std::{fs, path::Path};

use serde_json::Value;

use crate::support::User;

/// One whose clients' configs are all within its own folder.
pub fn person() -> User {
    let user = User::bare();
    let unset = ["XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CLINE_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "LOCALAPPDATA"];
    unset.iter().fold(user.with("HOME", user.path("me").display()), |user, name| user.with(name, ""))
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap_or("{}".into())).unwrap()
}

fn our_config(user: &User) -> Value {
    read_json(&user.path("home/config.json"))
}
