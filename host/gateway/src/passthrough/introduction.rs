//! What a server says of itself, as the result of `initialize`.

use mcpo_tools_protocol::{
    raw_object::RawObject,
    rpc::{SERVER_KEY, SESSION_VERSIONS},
};
use serde_json::{Value, json};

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

/// The kinds of list that a server has, such as `tools`.
pub fn lists_of(introduction: &str) -> Vec<&'static str> {
    let capabilities: Value =
        RawObject::parse(introduction).and_then(|all| all.get("capabilities")).unwrap_or_default();
    ["tools", "prompts", "resources"].into_iter().filter(|kind| capabilities.get(kind).is_some()).collect()
}
