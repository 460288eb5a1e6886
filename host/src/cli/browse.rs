//! `servers`, `show`, `tools`, `search` and `schema`.

use std::collections::BTreeMap;

use console::style;
use mcpo_tools_runtime::tool::request::{GetServer, GetToolSchema, ListServers, SearchTools};
use mcpo_tools_shared::{summary::server_summary, text};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{exit::Result, output, session::Session};

/// A result's members as text, in which numbers keep their digits.
type Members = BTreeMap<String, Box<RawValue>>;

#[derive(Deserialize)]
struct Servers {
    servers: Vec<Listed>,
    not_applied: Option<String>,
    note: Option<String>,
}

#[derive(Deserialize)]
struct Listed {
    name: String,
    state: Option<String>,
    tool_count: Option<u64>,
    api_title: Option<String>,
    api_version: Option<String>,
    openapi_error: Option<String>,
    confined: Option<bool>,
    changed_tools: Option<u64>,
    project: Option<String>,
    per: Option<String>,
    #[serde(default)]
    instances: Vec<ListedInstance>,
}

#[derive(Deserialize)]
struct ListedInstance {
    label: String,
    state: String,
}

#[derive(Deserialize)]
struct Found {
    results: Vec<Hit>,
    total: usize,
    unavailable: Vec<String>,
    hint: Option<String>,
}

#[derive(Deserialize)]
struct Hit {
    server: String,
    #[serde(default)]
    changed: bool,
    signature: String,
    description: String,
    #[serde(default)]
    annotations: BTreeMap<String, bool>,
}

pub async fn servers(session: &Session) -> Result {
    session.present(ListServers::default(), show_servers).await
}

fn show_servers(listing: Servers) -> Result {
    let row = |server: &Listed| {
        let title = [&server.api_title, &server.api_version].map(|part| part.as_deref().unwrap_or_default());
        let about = server.openapi_error.clone().unwrap_or_else(|| title.join(" "));
        let own = server.project.iter().map(|folder| format!("of {folder}"));
        let place: String =
            own.chain(server.per.iter().map(|per| format!("per {per}"))).map(|words| format!(" ({words})")).collect();
        let about = about + &place;
        let instances = server.instances.iter().map(|ListedInstance { label, state }| {
            [String::new(), output::state(state).to_string(), String::new(), text::line(label).into()]
        });
        let head = [
            text::line(&server.name).into(),
            summary(server.state.as_deref().unwrap_or("unknown"), None, server.confined, server.changed_tools),
            server.tool_count.map_or("-".into(), |count| count.to_string()),
            text::line(about.trim()).into(),
        ];
        [head].into_iter().chain(instances).collect::<Vec<_>>()
    };
    if let Some(sentence) = &listing.not_applied {
        output::remark("warning", sentence);
    }
    match &listing.note {
        Some(note) => output::remark("note", note),
        None if listing.servers.is_empty() && listing.not_applied.is_none() => {
            output::hint("There are no servers yet: `mcpo-tools add` adds one.")
        }
        None => {}
    }
    if listing.servers.is_empty() {
        return Ok(());
    }
    output::table(["NAME", "STATE", "TOOLS", "ABOUT"], listing.servers.iter().flat_map(row).collect())
}

pub async fn show(session: &Session, server: &str, wait: Option<f64>) -> Result {
    let request = GetServer { server_name: server.into(), wait_seconds: wait };
    session
        .present(request, |members: Members| {
            let found = serde_json::to_value(&members).unwrap_or_default();
            output::line(format!("{}: {}", style(text::line(server)).bold(), state_of(&found)))?;
            show_instances(&found)?;
            sections(&members, &["project", "reason", "stderr_tail", "instructions", "config"])?;
            if let Some(sentence) = found["not_applied"].as_str() {
                output::remark("warning", sentence);
            }
            if found["state"] != "ready" || found["changed_tools"].is_number() {
                output::hint(found["hint"].as_str().unwrap_or_default());
            }
            Ok(())
        })
        .await
}

pub async fn search(session: &Session, query: &str, server: Option<&str>, limit: Option<u32>) -> Result {
    let request = SearchTools { query: query.into(), server_name: server.map(Into::into), limit };
    session.present(request, |found| show_hits(&found, server.is_none())).await
}

fn show_hits(found: &Found, with_servers: bool) -> Result {
    for hit in &found.results {
        let signature = text::line(&hit.signature);
        let (name, arguments) = signature.split_at(signature.find('(').unwrap_or(0));
        let place = if with_servers { format!("{} ", text::line(&hit.server)) } else { String::new() };
        let labels = [("readOnlyHint", "  [read-only]"), ("destructiveHint", "  [destructive]")];
        let label =
            labels.into_iter().find(|(hint, _)| hit.annotations.contains_key(*hint)).map_or("", |(_, label)| label);
        let changed = style(if hit.changed { "  [changed]" } else { "" }).yellow();
        output::line(format!(
            "{}{}{arguments}{}{changed}",
            style(place).cyan(),
            style(name).bold(),
            style(label).dim()
        ))?;
        if !hit.description.is_empty() {
            output::line(format!("    {}", style(text::line(&hit.description)).dim()))?;
        }
    }
    if !found.unavailable.is_empty() {
        output::remark("warning", &format!("no answer from {}", found.unavailable.join(", ")));
    }
    if let Some(hint) = &found.hint {
        output::hint(hint);
    }
    match found.total - found.results.len() {
        0 if found.total == 0 => output::remark("note", "no tool matches"),
        0 => {}
        more => output::remark("note", &format!("{more} more; --limit shows them")),
    }
    Ok(())
}

pub async fn schema(session: &Session, server: &str, tool: &str) -> Result {
    let request = GetToolSchema { server_name: server.into(), tool_name: tool.into(), max_chars: None };
    session
        .present(request, |members: Members| {
            let name: Option<String> = members.get("tool").and_then(|name| serde_json::from_str(name.get()).ok());
            output::line(style(text::line(&name.unwrap_or_default())).bold())?;
            sections(&members, &["changed", "description", "annotations", "request_schema", "response_schema_200"])
        })
        .await
}

pub fn show_instances(server: &Value) -> Result {
    for ListedInstance { label, state } in Vec::deserialize(&server["instances"]).unwrap_or_default() {
        output::line(format!("    {}: {}", text::line(&label), output::state(&state)))?;
    }
    Ok(())
}

/// `ready, 2 tools`.
pub fn state_of(server: &Value) -> String {
    let state = server["state"].as_str().unwrap_or("unknown");
    summary(state, server["tool_count"].as_u64(), server["confined"].as_bool(), server["changed_tools"].as_u64())
}

fn summary(state: &str, tool_count: Option<u64>, confined: Option<bool>, changed_tools: Option<u64>) -> String {
    let changed = changed_tools.map(|count| style(format!(", {count} changed")).yellow().to_string());
    format!("{}{}{}", output::state(state), server_summary(tool_count, confined), changed.unwrap_or_default())
}

/// Prints each of these keys that has a value, under its name.
fn sections(result: &Members, keys: &[&str]) -> Result {
    for key in keys {
        let Some(raw) = result.get(*key).filter(|raw| !["null", "\"\""].contains(&raw.get())) else { continue };
        output::line(format!("\n{}", style(key).cyan()))?;
        match serde_json::from_str::<String>(raw.get()) {
            Ok(prose) => output::line(text::lines(prose.trim_end()))?,
            _ => output::pretty(raw.get())?,
        }
    }
    Ok(())
}
