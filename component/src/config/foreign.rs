//! Finds the servers in another client's config.

use serde_json::Value;
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::{Object, dialect, lenient};
use crate::{
    error::{Code, Result},
    limits::{self, NESTING},
};

/// Where each client keeps its servers.
const SECTIONS: [&str; 6] = [
    "/mcpServers",      // Claude Desktop, Claude Code, Cursor, Windsurf, Cline, Gemini CLI
    "/servers",         // VS Code's mcp.json
    "/mcp/servers",     // VS Code's settings.json
    "/context_servers", // Zed
    "/mcp_servers",     // Codex
    "/mcp",             // opencode
];

/// Parses JSON, or Codex's TOML.
pub fn parse(text: &str) -> Result<Value> {
    lenient::parse_pasted(text, "the config text").or_else(|error| {
        let text = lenient::unfenced(text);
        let json = text.trim_start().starts_with(['{', '/']) || text.trim().is_empty();
        if json || error.code == Code::TooLarge {
            return Err(error);
        }
        let table = DeTable::parse(text).map_err(|error| {
            let problem = format!("the config text is neither JSON nor TOML: {}", error.message());
            lenient::located(Code::InvalidJson, &problem, text, error.span().map_or(0, |span| span.start))
        })?;
        let table = DeValue::Table(table.into_inner());
        from_toml(&table, NESTING).ok_or_else(|| {
            // Dotted keys nest past the parser's own limit, and dropping that many levels overflows the stack.
            std::mem::forget(table);
            limits::too_deep("the config text")
        })
    })
}

/// `None` if the value has more than `levels` levels.
fn from_toml(value: &DeValue, levels: usize) -> Option<Value> {
    let inner = |value: &Spanned<DeValue>| from_toml(value.get_ref(), levels.checked_sub(1)?);
    Some(match value {
        DeValue::String(text) => text.as_ref().into(),
        DeValue::Boolean(flag) => (*flag).into(),
        DeValue::Integer(number) => {
            i64::from_str_radix(number.as_str(), number.radix()).map_or(number.as_str().into(), Value::from)
        }
        DeValue::Float(number) => number.as_str().parse().map_or(number.as_str().into(), Value::Number),
        DeValue::Datetime(time) => time.to_string().into(),
        DeValue::Array(items) => items.iter().map(inner).collect::<Option<_>>()?,
        DeValue::Table(table) => {
            table.iter().map(|(key, value)| Some((key.get_ref().as_ref(), inner(value)?))).collect::<Option<_>>()?
        }
    })
}

/// The names and entries of a whole config, or of a fragment that is only names and entries.
pub fn servers(config: &Value) -> Vec<(&String, &Value)> {
    // Claude Code also keeps servers for each project.
    let projects = config["projects"].as_object().into_iter().flat_map(Object::values);
    let sections = std::iter::once(config).chain(projects).flat_map(sections);
    let mut servers: Vec<_> = sections.flatten().collect();
    if servers.is_empty() {
        let members = config.as_object().into_iter().flatten();
        servers.extend(members.filter(|(_, value)| dialect::is_entry(value)));
    }
    servers
}

fn sections(config: &Value) -> impl Iterator<Item = &Object> {
    let dotted = config.get("mcp.servers");
    let found = SECTIONS.iter().filter_map(|pointer| config.pointer(pointer)).chain(dotted);
    // `mcp` is a section only in opencode; VS Code and Gemini CLI keep settings there.
    let settings = |section: &Value| {
        let is_mcp = config.get("mcp").is_some_and(|mcp| std::ptr::eq(mcp, section));
        is_mcp && !section.as_object().is_some_and(|members| members.values().any(dialect::is_entry))
    };
    found.filter(move |section| !settings(section) && !dialect::is_entry(section)).filter_map(Value::as_object)
}
