//! What the gateway will make of an edit. Plain mcpo's hot reload applies only a never-used name.

use serde::Serialize;
use serde_json::Value;

use super::{Entry, command, variables};
use crate::context::Context;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Added,
    Updated,
    Unchanged,
    Removed,
}

impl Action {
    pub fn of_writing(entry: &Value, stored: Option<Entry>) -> Self {
        match stored {
            None => Self::Added,
            Some(Entry(stored)) if stored == entry => Self::Unchanged,
            Some(_) => Self::Updated,
        }
    }
}

#[derive(Serialize)]
pub struct Effect {
    restart_required: bool,
    hint: &'static str,
}

impl Effect {
    pub fn of(action: Action, context: &Context) -> Self {
        let (restart_required, hint) = match (action, context.managed()) {
            (Action::Unchanged, _) => (false, "The config already says this, so nothing changes."),
            (Action::Removed, true) => (false, "A running `mcpo-tools up` stops the server by itself."),
            (_, true) => {
                (false, "A running `mcpo-tools up` applies this by itself. mcpo_get_server gives a server's state.")
            }
            (Action::Added, false) => {
                (false, "mcpo starts a new server by itself if it runs with --hot-reload; otherwise restart it.")
            }
            (Action::Updated, false) => (
                true,
                "Restart mcpo: even with --hot-reload it does not apply an update. It keeps the old process, or \
                 leaves the server dead.",
            ),
            (Action::Removed, false) => (
                true,
                "Restart mcpo: even with --hot-reload it keeps a removed server mounted, and may still run its \
                 tools. mcpo_call_tool refuses them from now on.",
            ),
        };
        Self { restart_required, hint }
    }
}

/// What an entry asks for that will not happen.
pub fn warnings(entry: &Value, context: &Context) -> Vec<String> {
    let plain = !context.managed();
    let command = entry["command"].as_str().unwrap_or_default();
    let has = |keys: &[&str]| keys.iter().any(|key| entry.get(key).is_some());
    let all = [
        (
            plain && variables::used_in(entry),
            "Plain mcpo passes ${VAR} on as literal text; `mcpo-tools up` expands it.",
        ),
        (
            plain && Entry(entry).disabled(),
            "Plain mcpo ignores disabled and runs the server; mcpo_call_tool refuses its tools.",
        ),
        (plain && has(&["cwd"]), "Plain mcpo ignores cwd; `mcpo-tools up` honours it."),
        (command.starts_with("~/"), "Nothing expands the ~ in command: give the full path."),
        (
            command::is_doubtful(command),
            "command is taken as one program's name, spaces and all: arguments belong in args.",
        ),
        (has(&["envFile"]), "mcpo ignores envFile: put the variables in env."),
        (
            has(&["includeTools", "enabled_tools"]),
            "mcpo ignores a list of enabled tools and serves them all: use disabledTools or MCPO_ALLOW_TOOLS.",
        ),
    ];
    all.into_iter().filter(|(applies, _)| *applies).map(|(_, warning)| warning.to_owned()).collect()
}
