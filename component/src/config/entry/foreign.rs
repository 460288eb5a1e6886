//! Finds the servers in another client's config.

use mcpo_tools_shared::clients;
use serde_json::Value;

use super::keys::is_entry;
use crate::config::{
    spelling,
    strings::{items, members},
};

/// One server of another client's config.
pub struct Found<'a> {
    pub name: &'a str,
    pub entry: &'a Value,
    /// The folder of the server's project. Claude Code keeps servers for each project too.
    pub project: Option<&'a str>,
    /// The keys that lead to the entry.
    pub path: Vec<String>,
}

/// The servers of a whole config, or of a fragment that is only names and entries.
pub fn servers(config: &Value) -> Vec<Found<'_>> {
    let mut servers = in_scope(config, None);
    for (folder, settings) in members(&config["projects"]) {
        servers.extend(in_scope(settings, Some(folder)));
    }
    // Every member must be an entry, since many files have an object with a `url`, such as `bugs` in `package.json`.
    let top = || members(config).filter(|(name, _)| !["$schema", "inputs"].contains(&name.as_str()));
    if servers.is_empty() && top().all(|(_, value)| is_entry(value)) {
        servers.extend(top().map(|(name, entry)| Found { name, entry, project: None, path: vec![name.clone()] }));
    }
    servers
}

fn in_scope<'a>(scope: &'a Value, project: Option<&'a str>) -> Vec<Found<'a>> {
    let mut servers = Vec::new();
    let mut sections: Vec<String> = clients::sections().into_iter().map(String::from).collect();
    for (key, _) in members(scope).filter(|(key, _)| spelling::is_same(key, "mcpServers")) {
        let pointer = format!("/{key}");
        if !sections.contains(&pointer) {
            sections.push(pointer);
        }
    }
    for pointer in &sections {
        let Some(section) = scope.pointer(pointer).filter(|section| !is_entry(section)) else { continue };
        // These are sections only in opencode and Goose. Other clients keep settings there.
        if ["/mcp", "/extensions"].contains(&pointer.as_str()) && !members(section).any(|(_, value)| is_entry(value)) {
            continue;
        }
        let path = |last: &str| {
            let above = project.into_iter().flat_map(|folder| ["projects", folder]);
            above.chain(pointer.split('/').skip(1)).chain([last]).map(String::from).collect()
        };
        let is_nested =
            |name: &str, value| pointer == "/mcp" && ["servers", "timeout"].contains(&name) && !is_entry(value);
        for (name, entry) in members(section).filter(|(name, value)| !is_nested(name, value)) {
            servers.push(Found { name, entry, project, path: path(name) });
        }
        for (index, entry) in items(section).enumerate().filter(|_| pointer == "/mcpServers") {
            servers.extend(entry["name"].as_str().map(|name| Found {
                name,
                entry,
                project,
                path: path(&index.to_string()),
            }));
        }
    }
    servers
}

/// The path of each server that is not among `found`, because its section stands where no known client has one.
pub fn strays(config: &Value, found: &[Found]) -> Vec<Vec<String>> {
    let mut strays = Vec::new();
    walk(config, &mut Vec::new(), &mut strays);
    let known: std::collections::BTreeSet<_> = found.iter().map(|found| &found.path).collect();
    strays.retain(|path| !known.contains(path));
    strays
}

fn walk(value: &Value, path: &mut Vec<String>, entries: &mut Vec<Vec<String>>) {
    let section =
        path.iter().rev().skip(1).take(2).rev().map(String::as_str).collect::<Vec<_>>().join(".").to_lowercase();
    let names = ["mcpservers", "mcp_servers", "mcp-servers", "context_servers", "mcp.servers"];
    if names.iter().any(|name| section.ends_with(name)) && is_entry(value) {
        return entries.push(path.clone());
    }
    let numbered = items(value).enumerate().map(|(index, item)| (index.to_string(), item));
    let children = members(value).map(|(key, member)| (key.clone(), member)).chain(numbered);
    for (key, child) in children.filter(|(_, child)| child.is_object() || child.is_array()) {
        path.push(key);
        walk(child, path, entries);
        path.pop();
    }
}
