//! The tests that the table of keys applies to values.

use mcpo_tools_shared::Result;
use serde_json::Value;

use crate::{
    config::strings::{Object, invalid, items},
    internal::Per,
    text::quote,
};

/// What [`is_oauth`] accepts.
pub const OAUTH: &str = "an object with mcpo's server_url, or with a client_id, client_secret or scope. Its resource \
    is a string or false, its callback_port a number, and its authorize_params an object of strings";

/// What [`inherited_globs`] accepts.
pub const INHERIT_ENV: &str = "true, false or a list of variable names or globs";

pub fn is_flag(value: &Value) -> bool {
    value.is_boolean() || value.is_null()
}

pub fn is_seconds(value: &Value) -> bool {
    value.as_f64().is_some_and(|seconds| seconds >= 0.0)
}

pub fn is_positive_seconds(value: &Value) -> bool {
    value.as_f64().is_some_and(|seconds| seconds > 0.0)
}

pub fn is_tool_list(value: &Value) -> bool {
    value.is_null() || value.as_array().is_some_and(|items| items.iter().all(Value::is_string))
}

pub fn is_argument(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.contains('\0'))
}

pub fn is_arguments(args: &Value) -> bool {
    items(args).all(is_argument)
}

pub fn is_http_url(url: &Value) -> bool {
    let url = url.as_str().unwrap_or_default().to_lowercase();
    let rest = url.strip_prefix("http://").or(url.strip_prefix("https://")).or(url.strip_prefix("${"));
    let has_host = rest.is_some_and(|rest| !rest.is_empty() && !rest.starts_with(['/', '?', '#']));
    has_host && !url.contains(|c: char| c.is_whitespace() || c.is_control())
}

/// mcpo ignores the `false` and `{}` of other clients.
pub fn is_oauth(oauth: &Value) -> bool {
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

/// The sharing that a `per` asks for. `None` for null.
pub fn per(value: &Value) -> Result<Option<Per>> {
    match value {
        Value::Null => Ok(None),
        per if per == "all" => Ok(Some(Per::All)),
        per if per == "folder" => Ok(Some(Per::Folder)),
        per if per == "project" => Ok(Some(Per::Project)),
        per if per == "client" => Ok(Some(Per::Client)),
        per if per == "user" => Ok(Some(Per::User)),
        _ => Err(invalid(r#"per must be "all", "folder", "project", "client" or "user""#)),
    }
}

/// The globs that an `inheritEnv` stands for. `None` if the value is no flag and no list of strings.
pub fn inherited_globs(value: &Value) -> Option<Vec<String>> {
    match value {
        Value::Bool(inherits_all) => Some(Vec::from_iter(inherits_all.then(|| "*".into()))),
        Value::Array(globs) => globs.iter().map(|glob| glob.as_str().map(String::from)).collect(),
        _ => None,
    }
}

pub fn env(pairs: &Value) -> Result<()> {
    check_pairs(pairs, "env", |name| !name.contains(['=', '\0']), &['\0'])
}

pub fn headers(pairs: &Value) -> Result<()> {
    let is_token = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c));
    check_pairs(pairs, "headers", is_token, &['\0', '\r', '\n'])
}

fn check_pairs(pairs: &Value, key: &str, valid_name: fn(&str) -> bool, forbidden: &[char]) -> Result<()> {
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
