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
const FOREIGN_LAUNCH_KEYS: &str = "env_vars auth scopes bearer_token sandbox sandboxEnabled headersHelper \
    http_headers_helper authProviderType oauth_resource";

/// All other keys are the client's own rules for the server.
fn is_launch_key(key: &str) -> bool {
    keys::find(key).is_some_and(Key::starts_server) || FOREIGN_LAUNCH_KEYS.split_whitespace().any(|known| known == key)
}

pub fn is_wrapper(entry: &Value) -> bool {
    normalise_stored(entry.clone())
        .is_ok_and(|entry| own::starts_us(&entry) && items(&entry["args"]).any(|word| word == "--server"))
}

/// The entry with the client's own keys of `rules`, and all others of `launch`.
pub fn combine(launch: &Value, rules: &Value) -> Value {
    let launching = members(launch).filter(|(key, _)| is_launch_key(key));
    let ruling = members(rules).filter(|(key, _)| !is_launch_key(key));
    launching.chain(ruling).map(|(key, value)| (key.clone(), value.clone())).collect::<Object>().into()
}
