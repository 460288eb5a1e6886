//! The entry that `connect --wrap` leaves under a server's old name.

use serde_json::Value;

use crate::config::{
    entry::{
        keys::{self, Key},
        normalise::normalise_stored,
        own,
    },
    strings::{Object, items, members},
};

/// Keys that only other clients read, and that say how a server is started or reached.
const FOREIGN_LAUNCH_KEYS: &str = "env_vars auth scopes bearer_token sandbox sandboxEnabled \
    authProviderType oauth_resource";

/// All other keys are the client's own rules for the server.
fn is_launch_key(key: &str) -> bool {
    keys::find(key).is_some_and(Key::starts_server) || FOREIGN_LAUNCH_KEYS.split_whitespace().any(|known| known == key)
}

pub fn is_wrapper(entry: &Value) -> bool {
    server_of(entry).is_some()
}

/// The name in our config of the server that a wrapper serves.
pub fn server_of(entry: &Value) -> Option<String> {
    let entry = normalise_stored(entry.clone()).ok().filter(own::starts_us)?;
    Some(items(&entry["args"]).skip_while(|word| *word != "--server").nth(1)?.as_str()?.into())
}

/// `blank` is a wrapper that names no server yet.
pub fn for_server(mut blank: Value, server: &str) -> Value {
    let key = if blank["command"].is_array() { "command" } else { "args" };
    if let Value::Array(words) = &mut blank[key] {
        let place = words.iter().take(3).rposition(|word| word == "serve" || word == "--up").map_or(0, |last| last + 1);
        words.splice(place..place, ["--server".into(), server.into()]);
    }
    blank
}

/// The entry with the client's own keys of `rules`, and all others of `launch`.
pub fn combine(launch: &Value, rules: &Value) -> Value {
    let launching = members(launch).filter(|(key, _)| is_launch_key(key));
    let ruling = members(rules).filter(|(key, _)| !is_launch_key(key));
    launching.chain(ruling).map(|(key, value)| (key.clone(), value.clone())).collect::<Object>().into()
}
