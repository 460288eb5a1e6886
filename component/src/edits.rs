//! The steps around an edit, for the bundled host: the interface `edits` of `wit/internal`.

use std::time::Duration;

use mcpo_tools_shared::Code;

pub use crate::config::file::client::{connect, differ_at, disconnect, edit_allowed, own_entries};
use crate::{
    config::{
        file::{Config, pasted::parse_foreign},
        strings::members,
    },
    context::Context,
    gateway::{
        EditEffects, Gateway, Report, Running, Watch, managed,
        plain::reload::{self, Reload},
        probe,
    },
    internal::{Commit, Followed, Identity, State, Survey, Written},
    json, limits,
    names::ServerName,
};

/// Asks the gateway what it is.
pub fn identify(context: &Context) -> Identity {
    match Gateway::new(context, None) {
        Ok(gateway) => gateway.identity(),
        Err(_) => Identity::Plain,
    }
}

/// Waits for the servers that an earlier edit left connecting, and returns those that still are.
pub fn await_turn(context: &Context, wait_seconds: f64) -> Vec<String> {
    let connecting = &context.call_context.connecting;
    if connecting.is_empty() || !reaches_plain_mcpo(context) {
        return Vec::new();
    }
    watching(context, |watch| reload::await_turn(watch, connecting, limits::wait_of(wait_seconds)))
}

/// Finds which names plain mcpo has mounted, just before the write that `report` tells of.
pub fn take_survey(context: &Context, report: &str) -> Survey {
    if !reaches_plain_mcpo(context) {
        return Survey { states: Vec::new(), arriving: Vec::new() };
    }
    let config = Config::if_readable(context);
    let gateway = Gateway::new(context, config.as_ref());
    let mut names = config.as_ref().map(Config::names).unwrap_or_default();
    names.sort();
    let statuses = probe::statuses(&gateway, config.as_ref(), &names);
    let states = names.into_iter().zip(statuses).map(|(name, status)| (name, status.state));
    let removed = gateway.ok().and_then(|gateway| state_of_removed(&gateway, report));
    reload::survey(states.collect(), removed)
}

/// The edited config lacks this server, so it is asked for by name.
fn state_of_removed(gateway: &Gateway, report: &str) -> Option<(String, State)> {
    let report = Report::parse(report)?;
    let server = ServerName::existing(report.removed()?, Code::InvalidServerName).ok()?;
    Some((server.as_str().to_owned(), gateway.wait_for(server, Duration::ZERO).state))
}

/// Waits for the written servers, and replaces what the report foresaw with what happened.
pub fn follow(context: &Context, report: String, before: Survey, commit: &Commit, wait_seconds: f64) -> Followed {
    let Some(mut parsed) = Report::parse(&report) else {
        return Followed { report, connecting: context.call_context.connecting.clone() };
    };
    let wait = limits::wait_of(wait_seconds);
    let connecting = match commit {
        Commit::DryRun => {
            parsed.mark_dry_run();
            context.call_context.connecting.clone()
        }
        Commit::Unchanged => follow_gateway(context, &mut parsed, before, None, wait),
        Commit::Written(written) => {
            if let Some(cause) = &written.backup_failure {
                parsed.warnings.push(format!("No backup was kept: {cause}."));
            }
            parsed.warnings.extend(written.backup_warning.clone());
            parsed.warnings.extend(reload::write_warnings(written));
            follow_gateway(context, &mut parsed, before, Some(written), wait)
        }
    };
    Followed { report: json::to_string(&parsed), connecting }
}

/// Returns the servers that plain mcpo may still be connecting.
fn follow_gateway(
    context: &Context,
    report: &mut Report,
    before: Survey,
    written: Option<&Written>,
    wait: Duration,
) -> Vec<String> {
    if !EditEffects::new(context).is_plain() {
        if let Some(sentence) = Running::ask(context).and_then(|running| running.not_applied()) {
            report.mark_not_applied(&sentence);
        } else if context.has_base_url() {
            watching(context, |watch| managed::follow(watch, report, wait));
        }
        return Vec::new();
    }
    // These must be handled with care even if the host could not keep a note of them.
    let mut context = context.clone();
    context.call_context.connecting.extend_from_slice(&before.arriving);
    let reload = Reload::new(before, written, wait);
    if context.has_base_url() {
        watching(&context, |watch| reload.follow(Some(watch), report))
    } else {
        reload.follow(None, report)
    }
}

fn reaches_plain_mcpo(context: &Context) -> bool {
    context.has_base_url() && EditEffects::new(context).is_plain()
}

fn watching<T>(context: &Context, work: impl FnOnce(&Watch) -> T) -> T {
    let config = Config::if_readable(context);
    let look = |name: &str, wait| {
        let server = ServerName::existing(name, Code::InvalidServerName).ok()?;
        probe::look(context, config.as_ref(), server, wait).ok()
    };
    work(&Watch { platform: context.platform, look: &look })
}

/// The folders that a client's config has settings for.
pub fn projects_in(text: &str) -> Vec<String> {
    let config = parse_foreign(text).unwrap_or_default();
    members(&config["projects"]).map(|(folder, _)| folder.clone()).collect()
}
