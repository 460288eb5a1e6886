//! The keys of an entry that mean something here.

use serde_json::Value;

/// The keys that mcpo reads.
pub const MCPO_KEYS: [&str; 9] =
    ["type", "command", "args", "env", "url", "headers", "disabledTools", "oauth", "client_header_forwarding"];

/// Other clients' keys, and mcpo's for the same thing.
pub const ALIASES: [(&str, &str); 13] = [
    ("serverUrl", "url"),
    ("baseUrl", "url"),
    ("httpUrl", "url"),
    ("uri", "url"),
    ("cmd", "command"),
    ("environment", "env"),
    ("http_headers", "headers"),
    ("transport", "type"),
    ("transportType", "type"),
    ("disabled_tools", "disabledTools"),
    ("excludeTools", "disabledTools"),
    ("enabled_tools", "enabledTools"),
    ("includeTools", "enabledTools"),
];

/// Other clients' keys that name the variables which hold header values.
pub const HEADER_VARIABLES: [&str; 4] =
    ["bearer_token_env_var", "bearerTokenEnv", "bearerTokenEnvVar", "env_http_headers"];

/// The keys that mcpo ignores and `up` honours.
const MANAGED_KEYS: [&str; 12] = [
    "addedWith",
    "askTools",
    "readOnlyTools",
    "elicitation",
    "per",
    "confine",
    "cwd",
    "disabled",
    "enabled",
    "enabledTools",
    "envFile",
    "idleSeconds",
];

/// Whether a key has a part in how its server is started.
pub fn matters(key: &str) -> bool {
    MCPO_KEYS.contains(&key)
        || MANAGED_KEYS.contains(&key)
        || HEADER_VARIABLES.contains(&key)
        || ALIASES.iter().any(|(theirs, _)| *theirs == key)
}

/// Whether a value says what to run or where to connect.
pub fn is_entry(value: &Value) -> bool {
    let has = |key: &str| value[key].is_string() || value[key].is_array();
    let has_alias = ALIASES.iter().any(|(theirs, ours)| ["url", "command"].contains(ours) && has(theirs));
    has("url")
        || has("command")
        || has_alias
        || value["command"]["path"].is_string()
        || value.get("transport").is_some_and(is_entry)
}

pub fn is_disabled(entry: &Value) -> bool {
    entry["disabled"] == true || entry["enabled"] == false
}
