//! Refuses entries that would keep mcpo from starting, and entries whose server could not run.

use mcpo_tools_shared::Result;
use serde_json::{Value, json};

use super::{
    confine,
    keys::{
        self, Check,
        checks::{self, is_tool_list},
    },
    kind::ServerKind,
    variables,
};
use crate::{config::strings::invalid, internal::Per};

/// Why mcpo would exit on this entry, taking every other server down with it.
pub fn stops_mcpo(entry: &Value) -> Option<&'static str> {
    let given = |key: &str| entry[key].as_str().is_some_and(|text| !text.is_empty());
    let remote =
        ["sse", "streamable-http", "streamable_http", "streamablehttp"].iter().any(|kind| entry["type"] == *kind);
    let optional = |value: &Value, valid: fn(&Value) -> bool| value.is_null() || valid(value);
    let forwarding = &entry["client_header_forwarding"];
    let faults = [
        (entry["type"] == "openapi", "only the built-in gateway can run a REST service"),
        (remote && !given("url"), "a remote server needs a url"),
        (!remote && !given("command") && given("url") && given("type"), "its type is not sse or streamable-http"),
        (!given("command") && !given("url"), "command or url must be a string"),
        (!optional(&entry["args"], Value::is_array), "args must be a list"),
        (given("command") && entry.get("env").is_some_and(|env| !env.is_object()), "env must be an object"),
        (!is_tool_list(&entry["disabledTools"]), "disabledTools must be a list of tool names"),
        (!is_tool_list(&entry["disabled_tools"]), "disabled_tools must be a list of tool names"),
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

/// Refuses a normalised entry that cannot work.
pub fn check(kind: ServerKind, entry: &Value) -> Result<()> {
    if let Some(fault) = fault_for_kind(kind, entry) {
        return Err(invalid(fault));
    }
    check_values(entry)?;
    refuse_owners_secrets(entry)
}

/// Each person's instance would get the owner's value, where they expect their own.
fn refuse_owners_secrets(entry: &Value) -> Result<()> {
    let has_secret = |key: &&str| !variables::secrets_in(&json!({ *key: entry[*key] })).is_empty();
    let is_per_user = entry.get("per").is_some_and(|per| checks::per(per).is_ok_and(|per| per == Some(Per::User)));
    if is_per_user && entry.get("headersHelper").is_some() {
        return Err(invalid(
            "headersHelper would give the owner's headers to each person. Use a ${secret:…} in headers",
        ));
    }
    match ["command", "args", "url", "spec"].into_iter().filter(|_| is_per_user).find(has_secret) {
        Some(key) => Err(invalid(format!(
            "{key} has a ${{secret:…}}, and with per: \"user\" only env and headers take a person's own. Move it there"
        ))),
        None => Ok(()),
    }
}

/// Applies the table's check to each key that the entry has.
pub fn check_values(entry: &Value) -> Result<()> {
    for key in keys::all() {
        let Some(value) = entry.get(key.name) else { continue };
        match key.check {
            Check::Any => {}
            Check::MustBe(is_valid, _) if is_valid(value) => {}
            Check::MustBe(_, expected) => return Err(invalid(format!("{} must be {expected}", key.name))),
            Check::With(check) => check(value)?,
        }
    }
    Ok(())
}

/// A restriction that cannot apply to a kind is refused, so that it is not taken for no restriction.
fn fault_for_kind(kind: ServerKind, entry: &Value) -> Option<&'static str> {
    let is_confined =
        confine::is_asked_for(entry).then_some("confine is for a local program, and this server is remote");
    let has = |key| entry.get(key).is_some();
    let is_file = entry["spec"].as_str().is_some_and(|spec| !spec.contains("://") && !spec.contains("${"));
    match kind {
        ServerKind::Local => {
            stops_mcpo(entry).or(has("headersHelper").then_some("headersHelper is for a remote server"))
        }
        ServerKind::Remote => stops_mcpo(entry).or(is_confined),
        ServerKind::Rest if is_file && !has("url") => Some("its spec is a file, so it needs the service's url"),
        ServerKind::Rest => is_confined,
    }
}

/// Refuses an entry that only our own gateway can run.
pub fn refuse_for_plain_mcpo(entry: &Value) -> Result<()> {
    variables::refuse_project(entry)?;
    stops_mcpo(entry).map_or(Ok(()), |fault| Err(invalid(fault).hint("Start that with `mcpo-tools up`.")))
}
