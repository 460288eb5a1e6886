//! A server's tools as it defines them itself: the interface `listed_tools` of `wit/internal`.

use std::{collections::BTreeSet, time::Duration};

use mcpo_tools_shared::{Result, rules};
use serde_json::json;

use crate::{
    catalog::{openapi, publish::is_for_apps},
    config::file::Config,
    context::Context,
    gateway::{Freshness, Gateway, json_body},
    internal::{KnownTool, ListedTool},
    json::{Json, Splice, to_string},
    limits,
    names::{ServerName, matches_exactly},
    overview,
    policy::Policy,
    text::head,
};

/// The key in a tool's `_meta` that marks it as new or changed.
const CHANGED_KEY: &str = "mcpo-tools/changed";
/// The strictest clients take no longer name.
const MAX_NAME_CHARS: usize = 64;
const ROOT_TIMEOUT: Duration = Duration::from_secs(1);
/// Past this many, there is no room for more than their names.
const MAX_DESCRIBED_SERVERS: usize = 60;

pub(crate) fn tools_in(result: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    result.get("tools").unwrap_or(Json::NULL).children().map(|item| item.value)
}

/// The object with another value under one key, or without that key.
fn with_member(object: Json, key: &str, value: Option<&str>) -> String {
    let members = object.members().filter_map(|(name, old)| {
        Some(format!("{}:{}", to_string(&name), if name == key { value? } else { old.as_str() }))
    });
    format!("{{{}}}", members.collect::<Vec<_>>().join(","))
}

pub(crate) fn with_tools(result: Json, tools: impl Iterator<Item = String>) -> String {
    with_member(result, "tools", Some(&format!("[{}]", tools.collect::<Vec<_>>().join(","))))
}

/// The pages of `tools/list` as one. A tool that has changed is marked, and loses its claim to be read-only.
pub fn merge_tools(pages: &[String], changed: &[String]) -> String {
    let pages: Vec<_> = pages.iter().filter_map(|page| Json::parse(page).ok()).collect();
    let mut seen = BTreeSet::new();
    // Of two with one name, pins have seen only the first.
    let tools = pages.iter().copied().flat_map(tools_in).filter_map(|tool| {
        let name = tool.text_at("name").filter(|name| seen.insert(name.to_string()))?;
        if changed.iter().any(|changed| *changed == name) { as_changed(tool) } else { Some(tool.as_str().into()) }
    });
    let merged = with_tools(pages.first().copied().unwrap_or(Json::NULL), tools);
    with_member(Json::parse(&merged).unwrap_or(Json::NULL), "nextCursor", None)
}

fn as_changed(tool: Json) -> Option<String> {
    let mut tool = tool.to_value().ok()?;
    if let Some(hint) = tool.pointer_mut("/annotations/readOnlyHint") {
        *hint = false.into();
    }
    if !tool["_meta"].is_object() {
        tool["_meta"] = json!({});
    }
    tool["_meta"][CHANGED_KEY] = true.into();
    Some(tool.to_string())
}

/// What the rules need of an item of [`merge_tools`].
pub(crate) fn tool_for_rules<'a>(name: &'a str, tool: Json) -> rules::Tool<'a> {
    let is_true =
        |part, key| tool.get(part).and_then(|all| all.get_last(key)).is_some_and(|flag| flag.as_str() == "true");
    let claims_read_only = is_true("annotations", "readOnlyHint");
    rules::Tool { name, claims_read_only, has_changed: is_true("_meta", CHANGED_KEY) }
}

/// The tools of a spec. `None` if it cannot be read.
pub fn known_tools(spec: &[u8]) -> Option<Vec<KnownTool>> {
    let catalog = openapi::read(spec).ok()?;
    let known = |rules::Tool { name, claims_read_only, has_changed }| KnownTool {
        name: name.into(),
        claims_read_only,
        has_changed,
    };
    Some(catalog.tools.iter().map(|tool| known(tool.for_rules())).collect())
}

/// `SERVER__TOOL`. A name that had to be changed, or that could be split in another way, ends in a hash of the two.
pub(crate) fn listed_name(server: &str, tool: &str) -> String {
    let plain = format!("{server}__{tool}");
    let valid = plain.replace(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c), "_");
    let starts_well = valid.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    let splits_once = !server.contains("__") && !server.ends_with('_');
    if valid == plain && valid.len() <= MAX_NAME_CHARS && starts_well && splits_once {
        return plain;
    }
    // FNV-1a, which unlike the standard library's hash stays the same in every release.
    let bytes = server.bytes().chain([0]).chain(tool.bytes());
    let hash = bytes.fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    let valid = if starts_well { valid } else { format!("_{valid}") };
    format!("{}_{hash:08x}", head(&valid, MAX_NAME_CHARS - 9))
}

fn server_names(config: Option<&Config>, gateway: Option<&Gateway>) -> Result<Vec<String>> {
    let mut names = match (config, gateway) {
        (Some(config), _) => config.enabled_names(),
        (None, Some(gateway)) => gateway.boot_servers(ROOT_TIMEOUT)?,
        (None, None) => Vec::new(),
    };
    names.sort();
    Ok(names)
}

fn existing(names: &[String]) -> Vec<ServerName<'_>> {
    names.iter().filter_map(|name| ServerName::existing(name, mcpo_tools_shared::Code::BadRequest).ok()).collect()
}

/// Each tool of a result of `tools/list` that is for a model, as it is and as it is listed beside other servers' tools.
fn listed_in<'a>(server: &'a str, result: Json<'a>) -> impl Iterator<Item = (Json<'a>, ListedTool)> {
    tools_in(result).filter(|tool| !is_for_apps(*tool)).filter_map(move |tool| {
        let name = tool.get("name")?;
        let own_name = name.text()?;
        let listed_name = listed_name(server, &own_name);
        let mut renamed = Splice::new(tool);
        renamed.replace(name, &to_string(&listed_name));
        let renamed = renamed.finish().unwrap_or_else(|| tool.as_str().into());
        // The gateway waits for a task itself.
        let definition = with_member(Json::parse(&renamed).unwrap_or(Json::NULL), "execution", None);
        Some((tool, ListedTool { name: listed_name, server: server.into(), tool: own_name.into(), definition }))
    })
}

/// The tools of each server's result of `tools/list`, for a toolset.
pub fn name_tools(listed: &[(String, Vec<u8>)]) -> Vec<ListedTool> {
    let results =
        listed.iter().filter_map(|(server, result)| Some((server, Json::parse(str::from_utf8(result).ok()?).ok()?)));
    results.flat_map(|(server, result)| listed_in(server, result)).map(|(_, listed)| listed).collect()
}

/// The tools that `server/tool` globs choose, of the servers that have started within the wait.
pub fn listed_tools(context: &Context, globs: &[String], wait_seconds: f64) -> Result<Vec<ListedTool>> {
    let config = Config::if_readable(context);
    let gateway = Gateway::new(context, config.as_ref())?;
    let policy = Policy::new(context, config.as_ref());
    gateway.require_builtin("MCPO_DIRECT_TOOLS")?;
    let globs: Vec<_> = globs.iter().map(|glob| glob.trim().split_once('/').unwrap_or((glob.trim(), "*"))).collect();
    let globs_of = |server: &str| {
        Vec::from_iter(globs.iter().filter(|(glob, _)| matches_exactly(&[glob], server)).map(|(_, tools)| *tools))
    };
    let mut names = server_names(config.as_ref(), Some(&gateway))?;
    names.retain(|name| !globs_of(name).is_empty());
    let servers = existing(&names);
    let mut chosen = Vec::<ListedTool>::new();
    for (server, reply) in servers.iter().zip(gateway.own_tools(&servers, limits::wait_of(wait_seconds))) {
        let (server, Ok(reply)) = (server.as_str(), reply) else { continue };
        let policy = policy.for_server(server);
        let globs = globs_of(server);
        for (tool, listed) in listed_in(server, json_body(&reply)) {
            let is_allowed = policy.shows(&listed.tool, tool_for_rules(&listed.tool, tool).claims_read_only);
            if is_allowed
                && matches_exactly(&globs, &listed.tool)
                && chosen.iter().all(|other| other.name != listed.name)
            {
                chosen.push(listed);
            }
        }
    }
    Ok(chosen)
}

/// A sentence of at most `budget` characters that names the servers. Each has some of its tools' names, and none of
/// its own prose, which a model would take for ours. `saved` has the specs that the host keeps.
pub fn name_servers(context: &Context, saved: &[(String, Vec<u8>)], budget: usize, max_tools: usize) -> String {
    let config = Config::if_readable(context);
    let gateway = Gateway::new(context, config.as_ref()).ok();
    let policy = Policy::new(context, config.as_ref());
    let names = server_names(config.as_ref(), gateway.as_ref()).unwrap_or_default();
    let servers = existing(&names);
    let described = &servers[..servers.len().min(MAX_DESCRIBED_SERVERS)];
    let replies =
        gateway.map(|gateway| gateway.specs(described, Freshness::RecentNow, ROOT_TIMEOUT)).unwrap_or_default();
    let mut entries = Vec::new();
    for (at, server) in servers.iter().map(|server| server.as_str()).enumerate() {
        let fetched = replies.get(at).and_then(|reply| reply.as_ref().ok()).map(|reply| &reply.body);
        let spec = fetched.or(saved.iter().find(|(name, _)| name == server).map(|(_, spec)| spec));
        let catalog = spec.and_then(|spec| openapi::read(spec).ok());
        let policy = policy.for_server(server);
        let all = catalog.as_ref().map_or(&[][..], |catalog| &catalog.tools);
        let listed: Vec<_> = all.iter().filter(|tool| policy.lists(tool)).collect();
        if all.is_empty() || !listed.is_empty() {
            let unchanged = listed.iter().filter(|tool| !tool.is_changed).take(max_tools);
            entries.push(overview::entry(server, unchanged.map(|tool| &*tool.name)));
        }
    }
    overview::sentence(&entries, budget)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_valid_for_strict_clients_and_differ() {
        let long = "t".repeat(80);
        let pairs = [
            ("a", "b"),
            ("a__b", "c"),
            ("a", "b__c"),
            ("a_", "b"),
            ("a", "_b"),
            ("a", "x.y"),
            ("a", "x/y"),
            ("1", "é"),
            ("a", &long),
            ("a", &long[1..]),
        ];
        let names = BTreeSet::from_iter(pairs.map(|(server, tool)| listed_name(server, tool)));
        let is_valid =
            |name: &String| name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        assert!(names.len() == pairs.len() && names.iter().all(is_valid) && names.contains("a__b"), "{names:?}");
    }
}
