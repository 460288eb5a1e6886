//! `doctor`: checks each link between here and a tool, and gives the fix for each that is broken.

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    browse::{Listed, Servers, state_of},
    exit::{Exit, Result},
    output,
    session::Session,
};
use crate::{
    error::Fault,
    invoke::Invoker,
    python::{self, Runtime},
    seam::{Engine, Gateway, Identity},
    store::Record,
    target::Target,
    text,
    tool::request::{CallTool, GetServer, ListServers, ListTools, SearchTools},
};

const INSTALL: &str = "Run `mcpo-tools install --grant unsandboxed-exec`.";
const LOSSES: &str = "
mcpo loses enums, bounds and annotations from schemas; nulls and large numbers from arguments; and structured content,
resources and links from results. The built-in engine of `mcpo-tools up` keeps them all.";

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
        Self { status: "failed", fix: Some(fix.into()), ..Self::ok(name, detail) }
    }

    fn of_fault(name: &str, fault: Fault, otherwise: &str) -> Self {
        Self::failed(name, fault.message, fault.hint.as_deref().unwrap_or(otherwise))
    }
}

pub async fn doctor(session: &Session) -> Result {
    let managed = is_managed(session).await;
    let mut checks = vec![check_python(&session.invoker.runtime).await, check_mcpo(session).await];
    if !runs_mcpo(&session.invoker) {
        let user =
            if session.invoker.settings.base_url.is_some() { "an outside gateway" } else { "the built-in gateway" };
        checks = checks.into_iter().map(|check| excuse(check, user)).collect();
    }
    checks.push(check_config(session, managed).await);
    checks.extend(check_gateway(session, managed).await);

    let healthy = checks.iter().all(|check| check.status != "failed");
    if session.json {
        output::line(text::json(&json!({ "ok": healthy, "checks": checks }).to_string()))?;
    } else {
        for Check { name, status, detail, fix } in &checks {
            let detail = text::lines(detail.trim_end()).replace('\n', "\n         ");
            output::line(format!("{:8} {}: {detail}", output::state(status), text::line(name)))?;
            if let Some(fix) = fix {
                output::line(format!("         fix: {}", text::line(fix)))?;
            }
        }
    }
    if healthy { Ok(()) } else { Err(Exit::Failed) }
}

/// Whether this home folder's gateway runs the mcpo engine, or would.
fn runs_mcpo(invoker: &Invoker) -> bool {
    match Record::of_running(&invoker.home) {
        _ if invoker.settings.base_url.is_some() => false,
        Some(record) => !record.builtin,
        None => invoker.settings.engine() == Engine::Mcpo,
    }
}

async fn is_managed(session: &Session) -> bool {
    let target = session.invoker.target();
    match &target.gateway {
        Some(gateway) => *gateway == Gateway::Managed,
        None => matches!(session.invoker.component.identify(&target).await, Ok(Identity::Managed(_))),
    }
}

async fn check_python(runtime: &Runtime) -> Check {
    let describe = async {
        let mut python = runtime.python();
        if runtime.configured.is_none() && !python.path.exists() {
            python = runtime.system_python().await?;
        }
        Ok(format!("{} at {}", python.version().await?, python.path.display()))
    };
    match describe.await {
        Ok(found) => Check::ok("python", found),
        Err(fault) => Check::of_fault("python", fault, INSTALL),
    }
}

async fn check_mcpo(session: &Session) -> Check {
    let runtime = &session.invoker.runtime;
    let Some(version) = runtime.python().mcpo_version().await else {
        return Check::failed("runtime", "mcpo is not installed", INSTALL);
    };
    match python::prove(runtime, &session.invoker.component).await {
        Ok(()) => Check::ok("runtime", format!("mcpo {version} starts")),
        Err(log) => {
            Check::failed("runtime", format!("mcpo {version} does not start: {}", last_lines(&log, 1)), INSTALL)
        }
    }
}

fn excuse(check: Check, gateway: &str) -> Check {
    match check.status {
        "failed" => Check::skipped(&check.name, &format!("{}, but {gateway} needs none here", check.detail)),
        _ => check,
    }
}

async fn check_config(session: &Session, managed: bool) -> Check {
    let Some(path) = session.invoker.target().config else {
        return Check::skipped("config", "no config path is set, so servers cannot be edited");
    };
    match session.call(ListServers { probe_openapi: Some(false) }).await.read::<Value>() {
        Err(fault) => Check::of_fault("config", fault, &format!("Correct {}, or restore its .bak.", path.display())),
        Ok(_) if !path.exists() && managed => Check::ok("config", format!("{} does not exist yet", path.display())),
        Ok(_) if !path.exists() => Check::failed(
            "config",
            format!("there is no {}", path.display()),
            "Set MCPO_CONFIG_PATH to the file that mcpo reads.",
        ),
        Ok(listing) => match listing["warnings"][0].as_str() {
            Some(warning) => {
                Check::failed("config", warning, "`mcpo-tools add` rewrites an entry, and the file, in mcpo's form.")
            }
            None => Check::ok("config", path.display().to_string()),
        },
    }
}

async fn check_gateway(session: &Session, managed: bool) -> Vec<Check> {
    let target = session.invoker.target();
    if let Some(Gateway::OtherConfig(path)) = &target.gateway {
        let problem = format!("this home folder's gateway serves another config, {path}");
        return vec![Check::failed("gateway", problem, "Use that config, or give this one another --home.")];
    }
    if target.base_url.is_none() {
        return vec![Check::failed(
            "gateway",
            "none is running",
            "Run `mcpo-tools up` (with --detach to keep your terminal), or set MCPO_BASE_URL to an outside mcpo.",
        )];
    }
    // With no config, the list comes from the root document, which every gateway has.
    let bare = Target { config: None, ..target.clone() };
    let search = SearchTools { limit: Some(0), ..SearchTools::default() };
    if let Err(fault) = session.invoker.call(search.into(), bare, session.caller).await.read::<Value>() {
        return match fault.details.get("status_code").and_then(Value::as_u64) {
            Some(401 | 403) => vec![Check::ok("gateway", "it answers"), Check::of_fault("key", fault, "")],
            _ => vec![Check::of_fault("gateway", fault, "Check the base URL.")],
        };
    }
    let kind = if managed { "managed" } else { "outside" };
    let losses = if !managed || runs_mcpo(&session.invoker) { LOSSES } else { "" };
    let mut checks = vec![Check::ok("gateway", format!("{} ({kind}){losses}", target.base_url.unwrap_or_default()))];
    let servers =
        session.call(ListServers::default()).await.read().map_or(Vec::new(), |listing: Servers| listing.servers);
    checks.push(if managed { Check::ok("key", "accepted") } else { check_key(session, &servers).await });
    for server in &servers {
        checks.push(check_server(session, &server.name).await);
    }
    checks
}

/// mcpo asks for the key only on a call. One that lacks required arguments gets past the key
/// check and no further, so no tool runs.
async fn check_key(session: &Session, servers: &[Listed]) -> Check {
    for server in servers.iter().filter(|server| server.state.as_deref() == Some("ready")) {
        let listing: Value = session
            .call(ListTools { server_name: server.name.clone(), ..ListTools::default() })
            .await
            .read()
            .unwrap_or_default();
        let mut tools = listing["tools"].as_array().into_iter().flatten();
        let Some(tool) = tools.find(|tool| tool["request_schema"]["required"][0].is_string()) else { continue };
        let tool_name = tool["name"].as_str().unwrap_or_default().into();
        let called =
            session.call(CallTool { server_name: server.name.clone(), tool_name, ..CallTool::default() }).await;
        let called: Value = called.read().unwrap_or_default();
        let text = |key: &str| called[key].as_str().unwrap_or_default();
        match called["status_code"].as_u64() {
            Some(422) if session.invoker.settings.api_key.is_none() => {
                return Check::ok("key", "the gateway needs none");
            }
            Some(422) => return Check::ok("key", "accepted"),
            Some(401 | 403) => return Check::failed("key", text("message"), text("hint")),
            _ => {}
        }
    }
    Check::skipped("key", "not proven: no ready server has a tool that can be tried without running it")
}

async fn check_server(session: &Session, name: &str) -> Check {
    let label = format!("server {name}");
    let server: Value = match session.call(GetServer { server_name: name.into(), wait_seconds: None }).await.read() {
        Ok(server) => server,
        Err(fault) => return Check::of_fault(&label, fault, "Rename or remove the entry."),
    };
    let text = |key: &str| server[key].as_str().unwrap_or_default();
    let state = console::strip_ansi_codes(&state_of(&server)).into_owned();
    match text("state") {
        "ready" if server["confined"] == false => Check::failed(
            &label,
            state,
            "Its entry asks for confine, which only the built-in gateway of `mcpo-tools up` enforces.",
        ),
        "ready" | "idle" => Check::ok(&label, state),
        "disabled" | "starting" => Check::skipped(&label, &state),
        _ => {
            let detail = [state.as_str(), text("reason"), &last_lines(text("stderr_tail"), 8)].join("\n");
            Check::failed(&label, detail.trim_end(), text("hint"))
        }
    }
}

fn last_lines(text: &str, count: usize) -> String {
    let lines: Vec<_> = text.trim_end().lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}
