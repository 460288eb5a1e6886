//! `servers`, `show`, `tools`, `search` and `schema`.

use console::style;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Result, Session, output};
use crate::terminal;

#[derive(Deserialize)]
pub struct Servers {
    pub servers: Vec<Listed>,
    pub note: Option<String>,
}

#[derive(Deserialize)]
pub struct Listed {
    pub name: String,
    pub state: Option<String>,
    pub tool_count: Option<u64>,
    api_title: Option<String>,
    api_version: Option<String>,
    pub openapi_error: Option<String>,
}

#[derive(Deserialize)]
struct Found {
    results: Vec<Hit>,
    total: usize,
    unavailable: Vec<String>,
}

#[derive(Deserialize)]
struct Hit {
    server: String,
    signature: String,
    description: String,
}

impl Session {
    pub(super) async fn servers(&self) -> Result {
        self.present("mcpo_list_servers", json!({}), |listing: Servers| {
            let row = |server: &Listed| {
                let title = [&server.api_title, &server.api_version].map(|part| part.as_deref().unwrap_or_default());
                let about = server.openapi_error.clone().unwrap_or_else(|| title.join(" "));
                [
                    terminal::line(&server.name).into(),
                    output::state(server.state.as_deref().unwrap_or("unknown")).to_string(),
                    server.tool_count.map_or("-".into(), |count| count.to_string()),
                    terminal::line(about.trim()).into(),
                ]
            };
            match &listing.note {
                Some(note) => output::remark("note", &output::for_people(note)),
                None if listing.servers.is_empty() => {
                    output::hint("There are no servers yet: `mcpo-tools add` adds one.")
                }
                None => {}
            }
            if listing.servers.is_empty() {
                return Ok(());
            }
            output::table(["NAME", "STATE", "TOOLS", "ABOUT"], listing.servers.iter().map(row).collect())
        })
        .await
    }

    pub(super) async fn show(&self, server: &str, wait: Option<f64>) -> Result {
        self.present("mcpo_get_server", json!({ "server_name": server, "wait_seconds": wait }), |found: Value| {
            output::line(format!("{}: {}", style(terminal::line(server)).bold(), state_of(&found)))?;
            sections(&found, &["reason", "stderr_tail", "instructions", "config"])?;
            if found["state"] != "ready" {
                output::hint(found["hint"].as_str().unwrap_or_default());
            }
            Ok(())
        })
        .await
    }

    pub(super) async fn search(&self, query: &str, server: Option<&str>, limit: Option<u32>) -> Result {
        let parameters = json!({ "query": query, "server_name": server, "limit": limit });
        self.present("mcpo_search_tools", parameters, |found: Found| {
            for hit in &found.results {
                let signature = terminal::line(&hit.signature);
                let (name, arguments) = signature.split_at(signature.find('(').unwrap_or(0));
                let place = if server.is_some() { String::new() } else { format!("{} ", terminal::line(&hit.server)) };
                output::line(format!("{}{}{arguments}", style(place).cyan(), style(name).bold()))?;
                if !hit.description.is_empty() {
                    output::line(format!("    {}", style(terminal::line(&hit.description)).dim()))?;
                }
            }
            if !found.unavailable.is_empty() {
                output::remark("warning", &format!("no answer from {}", found.unavailable.join(", ")));
            }
            match found.total - found.results.len() {
                0 if found.total == 0 => output::remark("note", "no tool matches"),
                0 => {}
                more => output::remark("note", &format!("{more} more; --limit shows them")),
            }
            Ok(())
        })
        .await
    }

    pub(super) async fn schema(&self, server: &str, tool: &str) -> Result {
        self.present("mcpo_get_tool_schema", json!({ "server_name": server, "tool_name": tool }), |found: Value| {
            output::line(style(terminal::line(found["tool"].as_str().unwrap_or_default())).bold())?;
            sections(&found, &["description", "request_schema", "response_schema_200"])
        })
        .await
    }
}

/// `ready, 2 tools`.
pub fn state_of(server: &Value) -> String {
    let state = output::state(server["state"].as_str().unwrap_or("unknown"));
    match server["tool_count"].as_u64() {
        Some(count) => format!("{state}, {count} tool{}", if count == 1 { "" } else { "s" }),
        None => state.to_string(),
    }
}

/// Prints each of these keys that has a value, under its name.
fn sections(result: &Value, keys: &[&str]) -> Result {
    for key in keys.iter().filter(|key| !result[key].is_null() && result[key] != "") {
        output::line(format!("\n{}", style(key).cyan()))?;
        match &result[key] {
            Value::String(text) => output::line(terminal::text(text.trim_end()))?,
            value => output::pretty(value)?,
        }
    }
    Ok(())
}
