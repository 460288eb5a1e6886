//! Finds the servers in another client's config.

use serde_json::Value;

use super::keys::is_entry;
use crate::config::strings::Object;

/// Where each client keeps its servers.
const SECTIONS: [&str; 6] = [
    "/mcpServers",      // Claude Desktop, Claude Code, Cursor, Windsurf, Cline, Gemini CLI
    "/servers",         // VS Code's mcp.json
    "/mcp/servers",     // VS Code's settings.json
    "/context_servers", // Zed
    "/mcp_servers",     // Codex
    "/mcp",             // opencode
];

/// One server of another client's config.
pub struct Found<'a> {
    pub name: &'a str,
    pub entry: &'a Value,
    /// Claude Code also keeps servers for each project. This is its folder and its settings.
    pub project: Option<(&'a String, &'a Value)>,
}

/// The servers of a whole config, or of a fragment that is only names and entries.
pub fn servers(config: &Value) -> Vec<Found<'_>> {
    let mut servers = Vec::new();
    for project in std::iter::once(None).chain(config["projects"].as_object().into_iter().flatten().map(Some)) {
        let scope = project.map_or(config, |(_, settings)| settings);
        let named = sections(scope).into_iter().flatten().map(|(name, entry)| (name.as_str(), entry));
        let listed = scope["mcpServers"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|entry| Some((entry["name"].as_str()?, entry)));
        servers.extend(named.chain(listed).map(|(name, entry)| Found { name, entry, project }));
    }
    // Many a file has an object with a `url` among its other keys, as `package.json` has `bugs`.
    let members =
        config.as_object().into_iter().flatten().filter(|(name, _)| !["$schema", "inputs"].contains(&name.as_str()));
    if servers.is_empty() && members.clone().all(|(_, value)| is_entry(value)) {
        servers.extend(members.map(|(name, entry)| Found { name, entry, project: None }));
    }
    servers
}

fn sections(config: &Value) -> Vec<&Object> {
    let mut found = Vec::new();
    for pointer in SECTIONS {
        let Some(section) = config.pointer(pointer) else { continue };
        // `mcp` is a section only in opencode; VS Code and Gemini CLI keep settings there.
        if pointer != "/mcp" || holds_an_entry(section) {
            found.push(section);
        }
    }
    found.extend(config.get("mcp.servers"));
    found.into_iter().filter(|section| !is_entry(section)).filter_map(Value::as_object).collect()
}

fn holds_an_entry(section: &Value) -> bool {
    section.as_object().is_some_and(|members| members.values().any(is_entry))
}
