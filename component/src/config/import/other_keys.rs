//! The keys of an entry that only its own client reads. Each is carried over, is known not to matter, or is named.

use mcpo_tools_shared::clients::{Client, Timeout};
use serde_json::Value;

use crate::{
    config::entry::{draft::Draft, keys},
    text::quote,
};

/// Keys that need no warning: they do not affect how a server runs, only allow more than we do, or are carried over by
/// another step.
const UNIMPORTANT: &str = "name title icon icons version gallery source id notes $comment dev bundled display_name \
    autoApprove alwaysAllow trust required sandboxEnabled sandbox default_tools_approval_mode \
    authProviderType oauth_resource";

/// Gives Goose's keys the names that other clients have for them. To Goose, an empty list of tools means all.
pub fn respell_goose(entry: &mut Value) {
    let Value::Object(entry) = entry else { return };
    for (theirs, usual) in [("envs", "env"), ("env_keys", "env_vars"), ("available_tools", "enabledTools")] {
        if let Some(value) = entry.shift_remove(theirs).filter(|value| !value.as_array().is_some_and(Vec::is_empty)) {
            entry.entry(usual).or_insert(value);
        }
    }
}

/// The time-out of a call. `timeout` has another meaning and unit in each client.
pub fn carry_timeout(draft: &mut Draft, config: &Value, client: Option<&Client>) {
    let own = draft.entry.get("timeout").unwrap_or(&Value::Null);
    let milliseconds = |value: &Value| value.as_f64().map(|time| time / 1000.0);
    let (key, seconds) = match (client.map(|client| client.timeout), draft.entry.get("tool_timeout_sec")) {
        (_, Some(seconds)) => ("tool_timeout_sec", seconds.as_f64()),
        (Some(Timeout::Seconds), _) => ("timeout", own.as_f64()),
        (Some(Timeout::Milliseconds), _) => ("timeout", milliseconds(own)),
        (Some(Timeout::RequestMember) | None, _) => {
            ("timeout", milliseconds(&own["request"]).or(milliseconds(&config["mcp"]["timeout"]["request"])))
        }
    };
    if let Some(seconds) = seconds.filter(|seconds| *seconds > 0.0) {
        draft.entry.shift_remove(key);
        let seconds = if seconds.fract() == 0.0 { Value::from(seconds as u64) } else { seconds.into() };
        draft.entry.insert("timeoutSeconds".into(), seconds);
        draft.note(format!("turned {key} into timeoutSeconds"));
    }
}

pub fn warnings(draft: &Draft) -> Vec<String> {
    let is_known = |key: &str| keys::find(key).is_some() || UNIMPORTANT.split_whitespace().any(|known| known == key);
    let unknown = draft.entry.iter().filter(|(key, value)| !is_known(key) && !value.is_null());
    let mut warnings: Vec<_> = unknown.map(|(key, _)| format!("nothing here follows its key {}", quote(key))).collect();
    if draft.entry.get("default_tools_approval_mode").is_some_and(|mode| mode == "writes") {
        warnings.push(
            r#"its default_tools_approval_mode is not carried over: "ask": "writes" does that for all servers"#.into(),
        );
    }
    warnings
}
