//! `demo`: the seven core tools against a real mcpo, with a config of its own.

use console::style;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Exit, Result, Session, interruption, output, usage};
use crate::{
    Settings,
    gateway::{Claim, Gateway},
    handle::Options,
    home::Home,
    http_server,
    outcome::Fault,
    terminal,
};

const SHOWN_CHARS: usize = 600;

/// Keeps the user's Python environment and compiled code, and nothing else of theirs.
pub fn isolate(settings: &mut Settings, options: &mut Options) -> Result<TempDir> {
    let scratch = tempfile::tempdir().map_err(Fault::io("write in", &std::env::temp_dir()))?;
    let home = Home::new(settings.home.as_deref()).map_err(usage)?;
    options.home = Some(Home { config: scratch.path().join("config.json"), state: scratch.path().into(), ..home });
    *settings =
        Settings { python: settings.python.take(), audit_log: settings.audit_log.take(), ..Settings::default() };
    Ok(scratch)
}

impl Session {
    pub(super) async fn demo(&self) -> Result {
        let mut gateway = None;
        let outcome = tokio::select! {
            biased;
            () = interruption()? => Err(Exit::Interrupted),
            outcome = self.tour(&mut gateway) => outcome,
        };
        if let Some(gateway) = gateway {
            gateway.stop().await;
        }
        outcome?;
        output::line("\nAll seven tools ran. Next: `mcpo-tools up`, and `mcpo-tools add` in another terminal.")
    }

    async fn tour(&self, gateway: &mut Option<Gateway>) -> Result {
        self.step("mcpo_install_runtime", json!({})).await?;
        let installed = self.step("mcpo_install_runtime", json!({ "package_spec": "mcp-server-time" })).await?;

        let claim = Claim::take(&self.host)?.ok_or_else(|| Fault::internal("the demo's own folder is in use"))?;
        let started = Gateway::start(self.host.clone(), claim, http_server::listen("127.0.0.1", 0).await?).await?;
        output::line(format!("\nThe gateway is at {}", gateway.insert(started).url))?;

        let entry =
            json!({ "command": installed["python"], "args": ["-m", "mcp_server_time", "--local-timezone", "UTC"] });
        self.step("mcpo_upsert_server", json!({ "server_name": "time", "server_config_json": entry })).await?;
        self.step("mcpo_list_servers", json!({})).await?;
        self.step("mcpo_list_tools", json!({ "server_name": "time", "include_schemas": false })).await?;
        let mut tool = json!({ "server_name": "time", "tool_name": "get_current_time" });
        self.step("mcpo_get_tool_schema", tool.clone()).await?;
        tool["arguments_json"] = json!({ "timezone": "Asia/Tokyo" });
        self.step("mcpo_call_tool", tool).await?;
        self.step("mcpo_remove_server", json!({ "server_name": "time" })).await.map(drop)
    }

    async fn step(&self, tool: &str, parameters: Value) -> Result<Value> {
        output::line(format!("\n{} {}", style(tool).bold().cyan(), terminal::json(&parameters.to_string())))?;
        let outcome = self.invoke(tool, parameters).await;
        let mut result: Value = outcome.read()?;
        // pip's chatter is of interest only when it fails.
        if let Some(result) = result.as_object_mut().filter(|result| result.contains_key("mcpo_version")) {
            result.retain(|key, _| !key.ends_with("_tail"));
        }
        output::line(console::truncate_str(&terminal::json(&result.to_string()), SHOWN_CHARS, "…"))?;
        if outcome.is_failure() || result["state"] == "failed" { Err(Exit::Failed) } else { Ok(result) }
    }
}
