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

/// The names and entries of a whole config, or of a fragment that is only names and entries.
pub fn servers(config: &Value) -> Vec<(&String, &Value)> {
    // Claude Code also keeps servers for each project.
    let projects = config["projects"].as_object().into_iter().flat_map(Object::values);
    let sections = std::iter::once(config).chain(projects).flat_map(sections);
    let mut servers: Vec<_> = sections.flatten().collect();
    if servers.is_empty() {
        let members = config.as_object().into_iter().flatten();
        servers.extend(members.filter(|(_, value)| is_entry(value)));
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
