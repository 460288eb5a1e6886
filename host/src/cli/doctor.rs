//! `doctor`: checks each link between here and a tool, and gives the fix for each that is broken.

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    Exit, Result, Session,
    browse::{Listed, Servers, state_of},
    output,
};
use crate::{
    outcome::Fault,
    runtime::{self, Python},
    terminal,
};

#[derive(Serialize)]
struct Check {
    name: String,
    /// `ok`, `failed` or `skipped`.
    status: &'static str,
    detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<String>,
}

impl Check {
    fn ok(name: &str, detail: impl Into<String>) -> Self {
        Self { name: name.into(), status: "ok", detail: detail.into(), fix: None }
    }

    fn skipped(name: &str, detail: &str) -> Self {
        Self { status: "skipped", ..Self::ok(name, detail) }
    }

    fn failed(name: &str, detail: impl Into<String>, fix: &str) -> Self {
        Self { status: "failed", fix: Some(output::for_people(fix)), ..Self::ok(name, detail) }
    }

    fn of_fault(name: &str, fault: Fault, otherwise: &str) -> Self {
        Self::failed(name, fault.message, fault.hint.as_deref().unwrap_or(otherwise))
    }
}

impl Session {
    pub(super) async fn doctor(&self) -> Result {
        let mut checks = self.check_runtime().await;
        checks.push(self.check_config().await);
        checks.extend(self.check_gateway().await);

        let healthy = checks.iter().all(|check| check.status != "failed");
        if self.json {
            output::line(terminal::json(&json!({ "ok": healthy, "checks": checks }).to_string()))?;
        } else {
            for Check { name, status, detail, fix } in &checks {
                let detail = terminal::text(detail.trim_end()).replace('\n', "\n         ");
                output::line(format!("{:8} {}: {detail}", output::state(status), terminal::line(name)))?;
                fix.iter().try_for_each(|fix| output::line(format!("         fix: {}", terminal::line(fix))))?;
            }
        }
        if healthy { Ok(()) } else { Err(Exit::Failed) }
    }

    async fn check_runtime(&self) -> Vec<Check> {
        const INSTALL: &str = "Run `mcpo-tools install --grant unsandboxed-exec`.";
        let (host, chosen) = (&*self.host, Python::chosen(&self.host));
        let private_and_missing = host.settings.python.is_none() && !chosen.path.exists();
        let python = async {
            let python = if private_and_missing { Python::system(host).await? } else { chosen.clone() };
            Ok(format!("{} at {}", python.version().await?, python.path.display()))
        };
        let python = python
            .await
            .map_or_else(|fault| Check::of_fault("python", fault, INSTALL), |found| Check::ok("python", found));
        let mcpo = match chosen.mcpo_version().await {
            None => Check::failed("runtime", "mcpo is not installed", INSTALL),
            Some(version) => match runtime::prove(host, &chosen).await {
                Ok(()) => Check::ok("runtime", format!("mcpo {version} starts")),
                Err(log) => {
                    Check::failed("runtime", format!("mcpo {version} does not start: {}", last_lines(&log, 1)), INSTALL)
                }
            },
        };
        let outside = host.settings.base_url.is_some() && !host.target().managed;
        let excused = |check: Check| match check.status {
            "failed" if outside => {
                Check::skipped(&check.name, &format!("{}, but an outside gateway needs none here", check.detail))
            }
            _ => check,
        };
        [python, mcpo].map(excused).into()
    }

    async fn check_config(&self) -> Check {
        let Some(path) = self.host.target().config else {
            return Check::skipped("config", "no config path is set, so servers cannot be edited");
        };
        match self.invoke("mcpo_list_servers", json!({ "probe_openapi": false })).await.read::<Value>() {
            Err(fault) => {
                Check::of_fault("config", fault, &format!("Correct {}, or restore its .bak.", path.display()))
            }
            Ok(_) if !path.exists() && self.host.target().managed => {
                Check::ok("config", format!("{} does not exist yet", path.display()))
            }
            Ok(_) if !path.exists() => Check::failed(
                "config",
                format!("there is no {}", path.display()),
                "Set MCPO_CONFIG_PATH to the file that mcpo reads.",
            ),
            Ok(listing) => match listing["warnings"][0].as_str() {
                Some(warning) => Check::failed(
                    "config",
                    warning,
                    "`mcpo-tools add` rewrites an entry, and the file, in mcpo's form.",
                ),
                None => Check::ok("config", path.display().to_string()),
            },
        }
    }

    async fn check_gateway(&self) -> Vec<Check> {
        let target = self.host.target();
        if target.base_url.is_none() {
            return vec![Check::failed(
                "gateway",
                "none is running",
                "Run `mcpo-tools up`, or set MCPO_BASE_URL to an outside mcpo.",
            )];
        }
        // With no config, the list comes from the root document, which every gateway has.
        let bare = crate::target::Target { config: None, ..target.clone() };
        let root = self.host.ask("mcpo_search_tools", json!({ "query": "", "limit": 0 }), &bare, None).await;
        if let Err(fault) = root.and_then(|outcome| outcome.read::<Value>()) {
            return match fault.details.get("status_code").and_then(Value::as_u64) {
                Some(401 | 403) => vec![Check::ok("gateway", "it answers"), Check::of_fault("key", fault, "")],
                _ => vec![Check::of_fault("gateway", fault, "Check the base URL.")],
            };
        }
        let kind = if target.managed { "managed" } else { "outside" };
        let mut checks = vec![Check::ok("gateway", format!("{} ({kind})", target.base_url.unwrap_or_default()))];
        let servers = self
            .invoke("mcpo_list_servers", json!({}))
            .await
            .read()
            .map_or(Vec::new(), |listing: Servers| listing.servers);
        checks.push(if target.managed { Check::ok("key", "accepted") } else { self.check_key(&servers).await });
        for server in &servers {
            checks.push(self.check_server(&server.name).await);
        }
        checks
    }

    /// mcpo asks for the key only on a call. One that lacks required arguments gets past the key
    /// check and no further, so no tool runs.
    async fn check_key(&self, servers: &[Listed]) -> Check {
        for server in servers.iter().filter(|server| server.state.as_deref() == Some("ready")) {
            let listing: Value =
                self.invoke("mcpo_list_tools", json!({ "server_name": server.name })).await.read().unwrap_or_default();
            let mut tools = listing["tools"].as_array().into_iter().flatten();
            let Some(tool) = tools.find(|tool| tool["request_schema"]["required"][0].is_string()) else { continue };
            let called =
                self.invoke("mcpo_call_tool", json!({ "server_name": server.name, "tool_name": tool["name"] })).await;
            let called: Value = called.read().unwrap_or_default();
            let text = |key: &str| called[key].as_str().unwrap_or_default();
            match called["status_code"].as_u64() {
                Some(422) if self.host.settings.api_key.is_none() => return Check::ok("key", "the gateway needs none"),
                Some(422) => return Check::ok("key", "accepted"),
                Some(401 | 403) => return Check::failed("key", text("message"), text("hint")),
                _ => {}
            }
        }
        Check::skipped("key", "not proven: no ready server has a tool that can be tried without running it")
    }

    async fn check_server(&self, name: &str) -> Check {
        let label = format!("server {name}");
        let server: Value = match self.invoke("mcpo_get_server", json!({ "server_name": name })).await.read() {
            Ok(server) => server,
            Err(fault) => return Check::of_fault(&label, fault, "Rename or remove the entry."),
        };
        let text = |key: &str| server[key].as_str().unwrap_or_default();
        let state = console::strip_ansi_codes(&state_of(&server)).into_owned();
        match text("state") {
            "ready" => Check::ok(&label, state),
            "disabled" | "starting" => Check::skipped(&label, &state),
            _ => {
                let detail = [state.as_str(), text("reason"), &last_lines(text("stderr_tail"), 8)].join("\n");
                Check::failed(&label, detail.trim_end(), text("hint"))
            }
        }
    }
}

fn last_lines(text: &str, count: usize) -> String {
    let lines: Vec<_> = text.trim_end().lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}
