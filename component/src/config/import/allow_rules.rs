//! Finds the rules by which a client runs a server's tools without asking. They hold only while the client knows the
//! server by its name.

use serde_json::Value;

use super::sources::RuleSource;
use crate::config::strings::{items, members};

pub fn exist(server: &str, entry: &Value, sources: &[RuleSource]) -> bool {
    // Several clients respell a server's name within the names of its tools.
    let plain = server.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let mut all = sources.iter().filter_map(|source| source.rules.as_ref().ok());
    in_entry(entry) || all.any(|rules| in_rules(server, rules) || in_rules(&plain, rules))
}

fn in_entry(entry: &Value) -> bool {
    entry["trust"] == true
        || entry["default_tools_approval_mode"] == "approve"
        || members(&entry["tools"]).any(|(_, rule)| rule["approval_mode"] == "approve")
        || items(&entry["autoApprove"]).chain(items(&entry["alwaysAllow"])).next().is_some()
}

fn in_rules(server: &str, rules: &Value) -> bool {
    let starts =
        [format!("mcp__{server}__"), format!("Mcp({server}:"), format!("mcp_{server}_"), format!("{server}__")];
    let names_it = |rule: &Value| {
        rule.as_str().is_some_and(|rule| starts.iter().any(|start| format!("{rule}__").starts_with(start)))
    };
    let is_policy = |rule: &Value| {
        rule["decision"] == "allow"
            && (rule["mcpName"] == server || items(&rule["toolName"]).chain([&rule["toolName"]]).any(names_it))
    };
    // opencode allows all that no rule names, unless it has another default.
    let opencode = &rules["permission"];
    let is_exception =
        |(tools, action): (&String, &Value)| tools.starts_with(&format!("{server}_")) && action == "allow";
    items(&rules["permissions"]["allow"]).chain(items(&rules["tools"]["allowed"])).any(names_it)
        || items(&rules["rule"]).any(is_policy)
        || in_entry(&rules["mcp_servers"][server])
        || (opencode.get("*").is_some_and(|default| default != "allow") && members(opencode).any(is_exception))
}
