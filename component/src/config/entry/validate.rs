//! What mcpo cannot start on, and what it starts on but cannot run.

use mcpo_tools_shared::Result;
use serde_json::Value;

use super::{confine, sharing};
use crate::{
    config::strings::{Object, invalid},
    text::quote,
};

/// Why mcpo would exit on this entry, taking every other server down with it.
pub fn stops_mcpo(entry: &Value) -> Option<&'static str> {
    let given = |key: &str| entry[key].as_str().is_some_and(|text| !text.is_empty());
    let remote =
        ["sse", "streamable-http", "streamable_http", "streamablehttp"].iter().any(|kind| entry["type"] == *kind);
    let optional = |value: &Value, valid: fn(&Value) -> bool| value.is_null() || valid(value);
    let forwarding = &entry["client_header_forwarding"];
    let faults = [
        (remote && !given("url"), "a remote server needs a url"),
        (!remote && !given("command") && given("url") && given("type"), "its type is not sse or streamable-http"),
        (!given("command") && !given("url"), "command or url must be a string"),
        (!optional(&entry["args"], Value::is_array), "args must be a list"),
        (given("command") && entry.get("env").is_some_and(|env| !env.is_object()), "env must be an object"),
        (!optional(&entry["disabledTools"], is_strings), "disabledTools must be a list of tool names"),
        (!optional(&entry["disabled_tools"], is_strings), "disabled_tools must be a list of tool names"),
        (
            !optional(forwarding, Value::is_object)
                || !["enabled", "debug_headers"].iter().all(|key| forwarding.get(key).is_none_or(Value::is_boolean))
                || !["whitelist", "blacklist"].iter().all(|key| forwarding.get(key).is_none_or(Value::is_array)),
            "client_header_forwarding must be an object, with true or false for enabled and debug_headers, \
             and lists for whitelist and blacklist",
        ),
    ];
    faults.into_iter().find_map(|(found, fault)| found.then_some(fault))
}

fn is_strings(value: &Value) -> bool {
    value.as_array().is_some_and(|items| items.iter().all(Value::is_string))
}

/// Refuses a normalised entry that cannot work.
pub fn check(entry: &Value) -> Result<()> {
    if let Some(fault) = stops_mcpo(entry) {
        return Err(invalid(fault));
    }
    let wrong = |key: &str, valid: fn(&Value) -> bool| entry.get(key).is_some_and(|value| !valid(value));
    let faults = [
        (wrong("command", is_argument), "command must be a string with no NUL character"),
        (
            wrong("args", |args| args.as_array().into_iter().flatten().all(is_argument)),
            "args must be strings with no NUL character",
        ),
        (wrong("url", is_http_url), "url must be an http:// or https:// address with no spaces"),
        (wrong("cwd", is_argument), "cwd must be a string"),
        (wrong("disabled", |flag| flag.is_boolean() || flag.is_null()), "disabled must be true or false"),
        (
            wrong("oauth", is_oauth),
            "oauth must be an object with mcpo's server_url, or with a client_id, client_secret or scope. Its resource is a string or false, its callback_port a number, and its authorize_params an object of strings",
        ),
        (wrong("enabledTools", |list| is_strings(list) || list.is_null()), "enabledTools must be a list of tool names"),
        (
            wrong("askTools", |list| is_strings(list) || list.is_null()),
            "askTools must be a list of tool names or globs",
        ),
        (
            wrong("readOnlyTools", |list| is_strings(list) || list.is_null()),
            "readOnlyTools must be a list of tool names or globs",
        ),
        (wrong("elicitation", |flag| flag.is_boolean() || flag.is_null()), "elicitation must be true or false"),
        (
            wrong("timeoutSeconds", |seconds| seconds.as_f64().is_some_and(|seconds| seconds > 0.0)),
            "timeoutSeconds must be a positive number of seconds",
        ),
        (wrong("envFile", is_argument), "envFile must be the path of one file"),
        (
            wrong("idleSeconds", |seconds| seconds.as_f64().is_some_and(|seconds| seconds >= 0.0)),
            "idleSeconds must be a number of seconds",
        ),
    ];
    if let Some((_, fault)) = faults.into_iter().find(|(found, _)| *found) {
        return Err(invalid(fault));
    }
    confine::read(entry)?;
    sharing::read(entry)?;
    check_pairs(entry, "env", |name| !name.contains(['=', '\0']), &['\0'])?;
    let token = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c));
    check_pairs(entry, "headers", token, &['\0', '\r', '\n'])
}

fn is_argument(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.contains('\0'))
}

fn is_http_url(url: &Value) -> bool {
    let url = url.as_str().unwrap_or_default().to_lowercase();
    let rest = url.strip_prefix("http://").or(url.strip_prefix("https://")).or(url.strip_prefix("${"));
    let has_host = rest.is_some_and(|rest| !rest.is_empty() && !rest.starts_with(['/', '?', '#']));
    has_host && !url.contains(|c: char| c.is_whitespace() || c.is_control())
}

/// mcpo ignores the `false` and `{}` of other clients.
fn is_oauth(oauth: &Value) -> bool {
    let keys = ["server_url", "client_id", "client_secret", "scope", "issuer"];
    let fits = |key: &str, valid: fn(&Value) -> bool| oauth.get(key).is_none_or(valid);
    let is_usable =
        keys.iter().chain(&["callback_port", "resource", "authorize_params"]).any(|key| oauth.get(key).is_some())
            && keys.iter().all(|key| fits(key, Value::is_string))
            && fits("callback_port", |port| port.as_u64().is_some_and(|port| port <= u16::MAX.into()))
            && fits("resource", |resource| resource.is_string() || resource == false)
            && fits("authorize_params", |all| all.as_object().is_some_and(|all| all.values().all(Value::is_string)));
    oauth == false || oauth.as_object().is_some_and(Object::is_empty) || is_usable
}

fn check_pairs(entry: &Value, key: &str, valid_name: fn(&str) -> bool, forbidden: &[char]) -> Result<()> {
    let Some(pairs) = entry.get(key) else { return Ok(()) };
    let pairs = pairs.as_object().ok_or_else(|| invalid(format!("{key} must be an object of names and values")))?;
    for (position, (name, value)) in (1..).zip(pairs) {
        // A bad name is often a whole `NAME=secret` or `Name: secret`, so it is not quoted.
        if name.is_empty() || !valid_name(name) {
            return Err(invalid(format!("name {position} in {key} is empty or has a character that no name may have")));
        }
        if value.as_str().is_none_or(|text| text.contains(forbidden)) {
            let place = quote(&format!("{key}.{name}"));
            return Err(invalid(format!("{place} must be a string with none of {forbidden:?}")));
        }
    }
    Ok(())
}
