//! `demo`: the seven core tools against a real mcpo, with a config of its own.

use std::path::Path;

use console::style;
use mcpo_tools_gateway::{Gateway, Stop};
use mcpo_tools_runtime::{
    internal::Engine,
    settings::Settings,
    tool::request::{
        CallTool, GetToolSchema, InstallRuntime, ListServers, ListTools, RemoveServer, Request, UpsertServer,
    },
};
use mcpo_tools_shared::{Error, text};
use mcpo_tools_store::Home;
use serde_json::{Value, json};

use super::{
    exit::{Exit, Result, interruption},
    output,
    session::Session,
    up,
};

const SHOWN_CHARS: usize = 600;

/// Keeps the user's Python environment and compiled code, and nothing else of theirs.
pub fn isolate(settings: Settings, home: Home, scratch: &Path) -> (Settings, Home) {
    let settings = Settings {
        python: settings.python,
        audit_log: settings.audit_log,
        engine: Some(Engine::Mcpo),
        ..Settings::default()
    };
    (settings, Home { config: scratch.join("config.json"), state: scratch.into(), database: None, ..home })
}

pub async fn demo(session: &Session) -> Result {
    let mut gateway = None;
    let outcome = tokio::select! {
        biased;
        () = interruption()? => Err(Exit::Interrupted),
        outcome = tour(session, &mut gateway) => outcome,
    };
    if let Some(gateway) = gateway {
        gateway.stop(Stop::Requested, None).await;
    }
    outcome?;
    output::line("\nAll seven tools ran. Next: `mcpo-tools up`, and `mcpo-tools add` in another terminal.")
}

async fn tour(session: &Session, gateway: &mut Option<Gateway>) -> Result {
    step::<InstallRuntime>(session, json!({})).await?;
    let installed = step::<InstallRuntime>(session, json!({ "package_spec": "mcp-server-time" })).await?;

    let started = up::start(session, &super::up_flags::Up::on_any_port(), None).await?;
    let gateway = gateway.insert(started.ok_or_else(|| Error::internal("the demo's own folder is in use"))?);
    output::line(format!("\nThe gateway is at {}", gateway.record.url))?;

    let entry = json!({ "command": installed["python"], "args": ["-m", "mcp_server_time", "--local-timezone", "UTC"] });
    step::<UpsertServer>(session, json!({ "server_name": "time", "server_config_json": entry })).await?;
    step::<ListServers>(session, json!({})).await?;
    step::<ListTools>(session, json!({ "server_name": "time", "include_schemas": false })).await?;
    let mut tool = json!({ "server_name": "time", "tool_name": "get_current_time" });
    step::<GetToolSchema>(session, tool.clone()).await?;
    tool["arguments_json"] = json!({ "timezone": "Asia/Tokyo" });
    step::<CallTool>(session, tool).await?;
    step::<RemoveServer>(session, json!({ "server_name": "time" })).await?;
    Ok(())
}

/// Shows a call as a model would make it, and its result.
async fn step<R: Request>(session: &Session, parameters: Value) -> Result<Value> {
    let name = R::tool().name;
    let parameters = parameters.to_string();
    output::line(format!("\n{} {}", style(name).bold().cyan(), text::json(&parameters)))?;
    let outcome = session.invoke(name, &parameters).await;
    let mut result: Value = outcome.read()?;
    // pip's chatter is of interest only when it fails.
    if let Some(result) = result.as_object_mut().filter(|result| result.contains_key("mcpo_version")) {
        result.retain(|key, _| !key.ends_with("_tail"));
    }
    output::line(console::truncate_str(&text::json(&result.to_string()), SHOWN_CHARS, "…"))?;
    if outcome.is_failure() || result["state"] == "failed" { Err(Exit::Failed) } else { Ok(result) }
}
