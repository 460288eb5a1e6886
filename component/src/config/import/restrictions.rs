//! Whatever restricts a server is carried over, or is the reason to skip it.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use wildmatch::WildMatch;

use super::places;
use crate::{
    config::entry::{draft::Draft, foreign::Found, keys},
    text::quote,
};

/// Lists of the servers that are off: Gemini CLI's, and then Claude Code's.
const OFF_LISTS: [&str; 5] =
    ["/mcp/excluded", "/excludeMCPServers", "/disabledMcpServers", "/disabledMcpjsonServers", "/deniedMcpServers"];
/// Lists of the only servers that are on.
const ON_LISTS: [&str; 3] = ["/mcp/allowed", "/allowMCPServers", "/allowedMcpServers"];

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// The error says what has switched it off.
pub fn require_on(found: &Found, config: &Value) -> Result<(), String> {
    if keys::is_disabled(found.entry) || found.entry["isActive"] == false {
        return Err("it is disabled".into());
    }
    let names_it = |list: &Value| items(list).any(|item| item == found.name || item["serverName"] == found.name);
    // A server of the whole file is imported for every project, even one that has switched it off.
    let scopes: Vec<_> = match found.project {
        Some((_, settings)) => vec![config, settings],
        None => std::iter::once(config).chain(members(&config["projects"]).map(|(_, settings)| settings)).collect(),
    };
    for scope in scopes {
        let off = OFF_LISTS.iter().find(|pointer| scope.pointer(pointer).is_some_and(names_it));
        let unlisted = ON_LISTS
            .iter()
            .find(|pointer| scope.pointer(pointer).is_some_and(|list| list.is_array() && !names_it(list)));
        if let Some(pointer) = off.or(unlisted) {
            return Err(format!("it is disabled by {}", pointer[1..].replace('/', ".")));
        }
    }
    Ok(())
}

pub fn carry(draft: &mut Draft, name: &str, config: &Value, project: Option<&str>) -> Result<(), String> {
    let mut tools = Tools::default();
    for (pattern, is_on) in opencode_rules(config) {
        tools.apply(&format!("{name}_"), pattern, is_on)?;
    }
    for (prefix, pattern) in denials(name, config) {
        tools.apply(&prefix, &pattern, false)?;
    }
    tools.apply_zed_profile(name, config)?;
    tools.write_into(draft)?;
    carry_sandbox(draft, config, project)
}

/// Patterns of `SERVER_TOOL`, of which the last that matches counts.
fn opencode_rules(config: &Value) -> impl Iterator<Item = (&str, bool)> {
    let switches = members(&config["tools"]).filter_map(|(pattern, is_on)| Some((pattern.as_str(), is_on.as_bool()?)));
    let permissions = members(&config["permission"])
        .filter_map(|(pattern, action)| Some((pattern.as_str(), action.as_str()? != "deny")));
    let all = (config["permission"] == "deny").then_some(("*", false));
    switches.chain(permissions).chain(all).filter(|_| config.get("mcpServers").is_none())
}

/// Each pattern that denies tools, after the prefix that its client gives this server's.
fn denials(name: &str, config: &Value) -> Vec<(String, String)> {
    let texts = |list| items(list).filter_map(Value::as_str);
    let mut denials = Vec::new();
    for rule in texts(&config["permissions"]["deny"]).filter(|rule| rule.starts_with("mcp__")) {
        let pattern = if rule == format!("mcp__{name}") { format!("{rule}__*") } else { rule.into() };
        denials.push((format!("mcp__{name}__"), pattern));
    }
    for rule in texts(&config["tools"]["exclude"]).chain(texts(&config["excludeTools"])) {
        denials.extend([format!("{name}__"), format!("mcp_{name}_")].map(|prefix| (prefix, rule.to_owned())));
    }
    let permissions = members(&config["agent"]["tool_permissions"]["tools"]);
    denials.extend(
        permissions
            .filter(|(_, rule)| rule["default"] == "deny")
            .map(|(tool, _)| (format!("mcp:{name}:"), tool.clone())),
    );
    denials
}

/// What rules outside the entry make of one server's tools.
#[derive(Default)]
struct Tools {
    are_others_off: bool,
    named: BTreeMap<String, bool>,
}

impl Tools {
    /// `pattern` is over whole names, which for this server start with `prefix`.
    fn apply(&mut self, prefix: &str, pattern: &str, is_on: bool) -> Result<(), String> {
        let fixed = pattern.split(['*', '?']).next().unwrap_or_default();
        if fixed == pattern {
            self.named.extend(pattern.strip_prefix(prefix).map(|tool| (tool.into(), is_on)));
        } else if pattern.ends_with('*') && WildMatch::new(pattern).matches(prefix) {
            *self = Self { are_others_off: !is_on, named: BTreeMap::new() };
        } else if !is_on && (fixed.starts_with(prefix) || prefix.starts_with(fixed)) {
            return Err(format!(
                "the pattern {} may switch some of its tools off, and disabledTools takes only names",
                quote(pattern)
            ));
        }
        Ok(())
    }

    fn apply_zed_profile(&mut self, name: &str, config: &Value) -> Result<(), String> {
        let profile = &config["agent"]["profiles"][config["agent"]["default_profile"].as_str().unwrap_or("write")];
        if profile["enable_all_context_servers"] == false {
            self.apply("", "*", false)?;
        }
        let switches = members(&profile["context_servers"][name]["tools"]);
        for (tool, is_on) in switches.filter_map(|(tool, is_on)| Some((tool, is_on.as_bool()?))) {
            *self.named.entry(tool.clone()).or_insert(true) &= is_on;
        }
        Ok(())
    }

    fn write_into(self, draft: &mut Draft) -> Result<(), String> {
        let those = |wanted: bool| {
            self.named.iter().filter(|(_, is_on)| **is_on == wanted).map(|(tool, _)| json!(tool)).collect::<Vec<_>>()
        };
        let (key, tools) =
            if self.are_others_off { ("enabledTools", those(true)) } else { ("disabledTools", those(false)) };
        if tools.is_empty() {
            return if self.are_others_off { Err("all of its tools are switched off".into()) } else { Ok(()) };
        }
        draft.merge(key, tools.into(), "the file's rules for tools").map_err(|error| error.message)?;
        draft.note(format!("turned the file's rules for its tools into {key}"));
        Ok(())
    }
}

/// VS Code's sandbox lets a server read all but what it denies. Ours is stricter, and knows no domains.
fn carry_sandbox(draft: &mut Draft, config: &Value, project: Option<&str>) -> Result<(), String> {
    if draft.entry.get("sandboxEnabled") != Some(&json!(true)) || !draft.entry.contains_key("command") {
        return Ok(());
    }
    let mut rules = json!([draft.entry.get("sandbox"), config["sandbox"]]);
    places::fill_placeholders(&mut rules, project);
    let all =
        |pointer| items(&rules).filter_map(|rules| rules.pointer(pointer)).flat_map(items).cloned().collect::<Vec<_>>();
    if !all("/network/allowedDomains").is_empty() {
        return Err("its sandbox allows only some domains, and confine can only switch the network on or off".into());
    }
    let mut write = all("/filesystem/allowWrite");
    let denies = !all("/filesystem/denyRead").is_empty() || !all("/filesystem/denyWrite").is_empty();
    if denies {
        return Err("its sandbox denies some paths, and confine can only list those that are allowed".into());
    }
    if let Some(project) = project {
        write.iter_mut().for_each(|path| places::anchor(path, project));
    } else if write
        .iter()
        .filter_map(Value::as_str)
        .any(|path| !path.starts_with(['/', '~']) && !path.starts_with("${HOME}"))
    {
        return Err("its sandbox has a path within a project: import the file itself, with `mcpo-tools import`".into());
    }
    draft.entry.retain(|key, _| key != "sandbox" && key != "sandboxEnabled");
    draft.entry.insert("confine".into(), json!({ "write": write, "network": false }));
    draft.note("turned its sandbox into confine, under which it reads only what is listed");
    Ok(())
}
