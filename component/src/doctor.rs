//! Checks each link between the config and a tool: the interface `doctor` of `wit/internal`.

use std::time::Duration;

use mcpo_tools_shared::{
    Code, Error, Result,
    summary::{last_lines, server_summary},
};

use crate::{
    config::file::Config,
    context::Context,
    gateway::{Freshness, Gateway, Overview, Seen, managed::NOT_APPLIED_HINT, probe::PROBE_TIMEOUT, read_catalog},
    internal::{Check, CheckStatus, GatewayChecks, Kind, State},
    json::Json,
    names::ServerName,
    policy::Policy,
    tools::{Placement, Trust, config_warnings},
};

const LOSSES: &str = "
mcpo loses enums, bounds and annotations from schemas; nulls and large numbers from arguments; and structured content,
resources and links from results. The built-in engine of `mcpo-tools up` keeps them all.";
const STDERR_LINES: usize = 8;

fn ok(name: &str, detail: impl Into<String>) -> Check {
    Check { name: name.into(), status: CheckStatus::Ok, detail: detail.into(), fix: None }
}

fn skipped(name: &str, detail: &str) -> Check {
    Check { status: CheckStatus::Skipped, ..ok(name, detail) }
}

fn failed(name: &str, detail: impl Into<String>, fix: &str) -> Check {
    Check { status: CheckStatus::Failed, fix: Some(fix.into()), ..ok(name, detail) }
}

/// `otherwise` is the fix for an error that has no hint.
fn failed_with(name: &str, error: Error, otherwise: &str) -> Check {
    failed(name, error.message, error.hint.as_deref().unwrap_or(otherwise))
}

/// Whether the config can be read, and the gateway can use it.
pub fn check_config(context: &Context) -> Check {
    let Some(path) = &context.settings.config_path else {
        return skipped("config", "no config path is set, so servers cannot be edited");
    };
    let config = match Config::current(context) {
        Ok(config) => config,
        Err(error) => return failed_with("config", error, &format!("Correct {path}.")),
    };
    let gateway = Gateway::new(context, config.as_ref());
    let is_managed = || match &context.call_context.gateway {
        Some(kind) => *kind == Kind::Managed,
        None => gateway.as_ref().is_ok_and(Gateway::is_managed),
    };
    match config.as_ref().map(|config| config_warnings(context, &gateway, config).into_iter().next()) {
        None if is_managed() => ok("config", format!("{path} does not exist yet")),
        None => failed("config", format!("there is no {path}"), "Set MCPO_CONFIG_PATH to the file that mcpo reads."),
        Some(Some(warning)) if is_managed() => failed("config", warning, &format!("Correct {path}.")),
        Some(Some(warning)) => {
            failed("config", warning, "`mcpo-tools add` rewrites an entry, and the file, in mcpo's form.")
        }
        Some(None) => ok("config", path),
    }
}

/// Whether the gateway answers. `runs_mcpo` says that it is an `up` with the engine mcpo.
pub fn check_gateway(context: &Context, runs_mcpo: bool) -> GatewayChecks {
    let only = |checks| GatewayChecks { checks, needs_key_probe: false, key_probe: None, servers: Vec::new() };
    if let Some(Kind::OtherConfig(path)) = &context.call_context.gateway {
        let problem = format!("this home folder's gateway serves another config, {path}");
        return only(vec![failed("gateway", problem, "Use that config, or give this one another --home.")]);
    }
    let Some(url) = &context.settings.base_url else {
        let fix = "Run `mcpo-tools up` (with --detach to keep your terminal), or set MCPO_BASE_URL to an outside mcpo.";
        return only(vec![failed("gateway", "none is running", fix)]);
    };
    let config = Config::current(context);
    let gateway = Gateway::new(context, config.as_ref().ok().and_then(Option::as_ref));
    // Every gateway has a root document.
    let (linked, gateway) = match gateway.and_then(|gateway| Ok((gateway.boot_servers(PROBE_TIMEOUT)?, gateway))) {
        Ok(answered) => answered,
        Err(error) if matches!(error.status_code(), Some(401 | 403)) => {
            return only(vec![ok("gateway", "it answers"), failed_with("key", error, "")]);
        }
        Err(error) => return only(vec![failed_with("gateway", error, "Check the base URL.")]),
    };
    let overview = Overview::read(context).ok();
    let mut servers = match &overview {
        Some(overview) if overview.is_reported() || overview.config().is_some() => overview.names(),
        Some(_) => linked,
        None => Vec::new(),
    };
    servers.sort();
    if gateway.is_managed() {
        let losses = if runs_mcpo { LOSSES } else { "" };
        let mut checks = vec![ok("gateway", format!("{url} (managed){losses}")), ok("key", "accepted")];
        let not_applied = overview.and_then(|overview| overview.not_applied());
        checks.extend(not_applied.map(|sentence| failed("reload", sentence, NOT_APPLIED_HINT)));
        return GatewayChecks { servers, ..only(checks) };
    }
    let policy = Policy::new(context, config.as_ref().ok().and_then(Option::as_ref));
    let key_probe = key_probe(context, &gateway, &policy, &servers);
    let checks = vec![ok("gateway", format!("{url} (outside){LOSSES}"))];
    GatewayChecks { checks, needs_key_probe: true, key_probe, servers }
}

/// A call that lacks required arguments gets past mcpo's check of the key and no further, so no tool runs.
fn key_probe(context: &Context, gateway: &Gateway, policy: &Policy, servers: &[String]) -> Option<(String, String)> {
    let servers: Vec<_> =
        servers.iter().filter_map(|name| ServerName::existing(name, Code::InvalidName).ok()).collect();
    for (server, reply) in servers.iter().zip(gateway.specs(&servers, Freshness::Fresh, PROBE_TIMEOUT)) {
        let Some(catalog) = reply.as_ref().ok().and_then(|reply| read_catalog(reply, context.words).ok()) else {
            continue;
        };
        let policy = policy.for_server(server.as_str());
        for tool in catalog.tools.iter().filter(|tool| policy.lists(tool)) {
            if catalog.request_schema(tool).is_some_and(|schema| schema["required"][0].is_string()) {
                return Some((server.as_str().into(), tool.name.clone()));
            }
        }
    }
    None
}

/// What the result of the probing call says of the key.
pub fn check_key(probe_result: Option<&str>, has_key: bool) -> Check {
    let result = probe_result.and_then(|text| Json::parse(text).ok()).unwrap_or(Json::NULL);
    let text = |key| result.text_at(key).unwrap_or_default();
    match result.get("status_code").map(Json::as_str) {
        Some("422") if has_key => ok("key", "accepted"),
        Some("422") => ok("key", "the gateway needs none"),
        Some("401" | "403") => failed("key", text("message"), &text("hint")),
        _ => skipped("key", "not proven: no ready server has a tool that can be tried without running it"),
    }
}

/// Whether one server's tools can be called.
pub fn check_server(context: &Context, name: &str) -> Check {
    let label = format!("server {name}");
    let (Seen { status, hint, .. }, trust, placement) = match look_at(context, name) {
        Ok(seen) => seen,
        Err(error) => return failed_with(&label, error, "Rename or remove the entry."),
    };
    let summary = server_summary(status.tool_count.map(|count| count as u64), trust.confined);
    let changed = trust.changed_tools.map(|count| format!(", {count} changed")).unwrap_or_default();
    let instances = placement.instances.iter().flatten();
    let instances: String = instances.map(|instance| format!("\n{}: {}", instance.label, instance.state)).collect();
    let per = placement.per.map(|per| format!(", per {per}")).unwrap_or_default();
    let state = format!("{}{summary}{changed}{per}{instances}", status.state.name());
    match status.state {
        State::Ready if trust.confined == Some(false) => failed(
            &label,
            state,
            "Its entry asks for confine, which only the built-in gateway of `mcpo-tools up` enforces.",
        ),
        State::Ready | State::Idle => ok(&label, state),
        State::Disabled | State::Starting => skipped(&label, &state),
        _ => {
            let stderr = last_lines(&status.stderr_tail.unwrap_or_default(), STDERR_LINES);
            let detail = [state, status.problem.unwrap_or_default(), stderr].join("\n");
            failed(&label, detail.trim_end(), &hint.unwrap_or_default())
        }
    }
}

fn look_at(context: &Context, name: &str) -> Result<(Seen, Trust, Placement)> {
    let server = ServerName::existing(name, Code::InvalidServerName)?;
    let mut overview = Overview::read(context)?;
    let seen = overview.look(server, Duration::ZERO)?;
    let trust = Trust::new(context, &overview, name, seen.status.changed_tools);
    Ok((seen, trust, Placement::new(&overview, name)))
}
