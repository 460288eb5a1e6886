//! Translates results between the session-based protocol versions and the stateless one, in both directions.

use mcpo_tools_protocol::{
    event::Answer,
    raw_object::RawObject,
    rpc::{INVALID_PARAMS, SERVER_KEY, SESSION_VERSIONS, STATELESS_VERSION},
};
use serde_json::{Value, json};

/// The stateless revision wants to be told how long these may be kept.
const CACHEABLE: [&str; 6] =
    ["server/discover", "tools/list", "prompts/list", "resources/list", "resources/templates/list", "resources/read"];
/// Before that revision, which has `INVALID_PARAMS` for it.
const RESOURCE_NOT_FOUND: i32 = -32002;

/// For a server that cannot start before its client has named its roots.
pub fn stand_in(server: &str) -> String {
    let lists = json!({ "listChanged": true });
    let capabilities = json!({ "tools": lists, "prompts": lists, "resources": lists });
    json!({ "capabilities": capabilities, "serverInfo": { "name": server, "version": "0" } }).to_string()
}

/// The result of `initialize`, from a server's own or from that of its `server/discover`.
pub fn initialize_result(introduction: &str, server: &str, wanted_version: &str) -> String {
    let mut result = RawObject::parse(introduction).unwrap_or_default();
    let latest = SESSION_VERSIONS[SESSION_VERSIONS.len() - 1];
    let ours = SESSION_VERSIONS.into_iter().find(|known| *known == wanted_version).unwrap_or(latest);
    let theirs: Option<String> = result.get("protocolVersion");
    result.set("protocolVersion", theirs.as_deref().map_or(ours, |theirs| theirs.min(ours)));
    if result.take("supportedVersions").is_some() {
        let mut meta: RawObject = result.take("_meta").and_then(|meta| RawObject::parse(&meta)).unwrap_or_default();
        let unnamed = || json!({ "name": server, "version": "0" }).to_string();
        result.set_raw("serverInfo", meta.take(SERVER_KEY).unwrap_or_else(unnamed));
        for key in ["resultType", "ttlMs", "cacheScope"] {
            result.take(key);
        }
    }
    result.to_string()
}

/// The reverse.
pub fn discover_result(introduction: &str) -> String {
    let mut result = RawObject::parse(introduction).unwrap_or_default();
    if result.take("protocolVersion").is_some() {
        let mut meta: RawObject = result.get("_meta").unwrap_or_default();
        result.take("serverInfo").into_iter().for_each(|about| meta.set_raw(SERVER_KEY, about));
        result.set_raw("_meta", meta.to_string());
        result.set("supportedVersions", [STATELESS_VERSION]);
        // The gateway waits for such a server's tasks itself.
        let mut capabilities: RawObject = result.get("capabilities").unwrap_or_default();
        capabilities.take("tasks");
        result.set_raw("capabilities", capabilities.to_string());
    }
    result.to_string()
}

pub fn for_session(answer: Answer) -> Answer {
    answer.map(|result| match result.contains("\"resultType\"").then(|| RawObject::parse(&result)).flatten() {
        Some(mut object) => {
            object.take("resultType");
            object.to_string()
        }
        None => result,
    })
}

pub fn for_stateless(method: &str, answer: Answer) -> Answer {
    let is_ok = answer.is_ok();
    let Some(mut object) = RawObject::parse(answer.as_ref().unwrap_or_else(|error| error)) else { return answer };
    if !is_ok {
        if object.get("code") == Some(RESOURCE_NOT_FOUND) {
            object.set("code", INVALID_PARAMS);
        }
        return Err(object.to_string());
    }
    if object.raw("resultType").is_none() {
        object.set("resultType", "complete");
        if CACHEABLE.contains(&method) {
            object.extend(&RawObject::parse(r#"{"ttlMs":0,"cacheScope":"private"}"#).unwrap_or_default());
        }
    }
    Ok(object.to_string())
}

/// The kinds of list that a server has, such as `tools`.
pub fn lists_of(introduction: &str) -> Vec<&'static str> {
    let capabilities: Value =
        RawObject::parse(introduction).and_then(|all| all.get("capabilities")).unwrap_or_default();
    ["tools", "prompts", "resources"].into_iter().filter(|kind| capabilities.get(kind).is_some()).collect()
}
