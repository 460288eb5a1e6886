//! Whatever restricts a server is carried over, or is the reason to skip it.

use mcpo_tools_shared::{Error, Result, clients};
use serde_json::Value;

use super::{sources::RuleSource, tool_rules::ToolRules};
use crate::config::{
    entry::{dialect, draft::Draft, keys},
    strings::{Object, items, tighten},
};

/// Lists of the servers that are off: Gemini CLI's, and then Claude Code's.
const OFF_LISTS: [&str; 5] =
    ["/mcp/excluded", "/excludeMCPServers", "/disabledMcpServers", "/disabledMcpjsonServers", "/deniedMcpServers"];
/// Lists of the only servers that are on.
const ON_LISTS: [&str; 3] = ["/mcp/allowed", "/allowMCPServers", "/allowedMcpServers"];

/// What some of a client's rules make of one server.
#[derive(Default)]
pub struct Restriction {
    /// Why the server is off.
    pub off: Option<String>,
    /// Lists of tools, under the keys that an entry has for them.
    pub lists: Object,
}

impl Restriction {
    /// Where the sources disagree, the stricter counts. The error names a rule that would be lost.
    pub fn read<'a>(server: &str, sources: impl Iterator<Item = &'a RuleSource>) -> Result<Self> {
        let mut all = Self::default();
        for source in sources {
            let rules = source.rules.as_ref().map_err(Error::clone)?;
            all.off = all.off.or_else(|| switched_off(server, rules, source.is_enablement_list));
            if all.off.is_some() {
                break;
            }
            match ToolRules::read(server, rules)?.into_lists() {
                Some(lists) => lists.into_iter().for_each(|(key, tools)| tighten(&mut all.lists, key, &tools.into())),
                None => all.off = Some("all of its tools are switched off".into()),
            }
            for entry in overrides(server, rules) {
                let lists = dialect::restrictions(entry)?;
                for key in keys::tool_rules() {
                    lists.get(key).inspect(|list| tighten(&mut all.lists, key, list));
                }
            }
        }
        Ok(all)
    }
}

/// Turns an entry's own table of tools, as Codex writes one, into lists.
pub fn carry_tool_table(draft: &mut Draft) -> Result<()> {
    for (key, tools) in ToolRules::of_entry(&draft.entry.clone().into())?.into_lists().unwrap_or_default() {
        let before = draft.entry.get(key).cloned();
        tighten(&mut draft.entry, key, &tools.into());
        if draft.entry.get(key) != before.as_ref() {
            draft.note(format!("turned the client's rules for its tools into {key}"));
        }
    }
    Ok(())
}

/// Whether an entry or a rule has a list that may hide a tool.
pub fn hides_tools(lists: &Object) -> bool {
    lists.get("enabledTools").is_some_and(Value::is_array)
        || lists.get("disabledTools").is_some_and(|list| items(list).next().is_some())
}

/// A project's file may have a part of an entry, which changes the user's server of that name.
fn overrides<'a>(server: &'a str, rules: &'a Value) -> impl Iterator<Item = &'a Value> {
    let entries = clients::sections().into_iter().filter_map(move |section| rules.pointer(section)?.get(server));
    entries.filter(|entry| entry.is_object() && !keys::is_entry(entry))
}

fn switched_off(server: &str, rules: &Value, is_enablement_list: bool) -> Option<String> {
    if is_enablement_list {
        let is_off = rules[server.trim().to_lowercase()]["enabled"] == false;
        return is_off.then(|| "it is disabled by `gemini mcp disable`".into());
    }
    let is_it = |name: &Value| name.as_str().is_some_and(|name| name.trim().eq_ignore_ascii_case(server.trim()));
    let names_it = |list: &Value| items(list).any(|item| is_it(item) || is_it(&item["serverName"]));
    let off = OFF_LISTS.iter().find(|pointer| rules.pointer(pointer).is_some_and(names_it));
    let unlisted =
        ON_LISTS.iter().find(|pointer| rules.pointer(pointer).is_some_and(|list| list.is_array() && !names_it(list)));
    match off.or(unlisted) {
        Some(pointer) => Some(format!("it is disabled by {}", pointer[1..].replace('/', "."))),
        None => overrides(server, rules).any(keys::is_disabled).then(|| "it is disabled".into()),
    }
}
