//! What a client is told of our tools, and of the servers behind them.

use mcpo_tools_os::project::{real_path, scoped_name};
use mcpo_tools_runtime::{invoke::Invoker, sandbox::CallScope, tool::offer};
use mcpo_tools_store::SavedSpec;
use rmcp::model::Tool;
use serde_json::json;

/// With the servers' names.
const INSTRUCTION_CHARS: usize = 1500;
/// Claude Code cuts a tool's description at this length.
const DESCRIPTION_CHARS: usize = 2048;
/// Of each server. Instructions are in every request, so they name few.
const INSTRUCTION_TOOLS: u32 = 4;
const MAX_SAVED_SPECS: usize = 60;

pub async fn instructions(invoker: &Invoker) -> String {
    let own = offer::instructions(invoker.settings.allows_scripts());
    let servers = servers(invoker, &own, INSTRUCTION_CHARS, INSTRUCTION_TOOLS).await;
    own + &servers
}

/// Lets a client's own search find the tool for whatever the servers can do.
pub async fn make_searchable(tool: &mut Tool, invoker: &Invoker) {
    let own = tool.description.as_deref().unwrap_or_default();
    // Those searches take a name with underscores for one word.
    let servers = servers(invoker, own, DESCRIPTION_CHARS, u32::MAX).await.replace('_', " ");
    tool.description = Some(format!("{own}{servers}").into());
    // To Claude Code, a match here counts for more than one in the description.
    tool.meta = serde_json::from_value(json!({ "anthropic/searchHint": servers.trim() })).ok();
}

/// A sentence about the servers that fits after `text`.
///
/// The client's handshake does not wait for this home folder's gateway, so its servers' tools are the saved ones.
async fn servers(invoker: &Invoker, text: &str, max_chars: usize, max_tools: u32) -> String {
    let mut target = invoker.target();
    let mut saved = Vec::new();
    if invoker.settings.base_url.is_none() {
        target.base_url = None;
        let here = target.client.project.as_deref().map(|folder| real_path(folder.as_ref()));
        // A project's own come last in the plan, and win.
        for launch in invoker.plan().await.map(|plan| plan.launches).unwrap_or_default().iter().rev() {
            let project = launch.project_path();
            let is_visible =
                project.as_ref().is_none_or(|project| here.as_ref().is_some_and(|here| here.starts_with(project)));
            if is_visible && saved.len() < MAX_SAVED_SPECS {
                let spec = SavedSpec::latest(&invoker.home, &scoped_name(&launch.name, project.as_deref()));
                saved.extend(spec.map(|spec| (launch.name.clone(), spec)));
            }
        }
    }
    let config = target.config.as_deref().map(|config| invoker.component.snapshot(config));
    let scope = CallScope { config: config.as_deref(), ..CallScope::of(&target) };
    let room = max_chars.saturating_sub(text.chars().count()) as u32;
    invoker.component.name_servers(scope, &saved, room, max_tools).await.unwrap_or_default()
}
