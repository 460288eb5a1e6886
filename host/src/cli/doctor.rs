//! `doctor`: checks each link between here and a tool, and gives the fix for each that is broken.

use mcpo_tools_oauth::Finding;
use mcpo_tools_os::commit;
use mcpo_tools_runtime::{
    internal::{Check, CheckStatus, Engine, Per},
    invoke::Invoker,
    python::{self, Runtime},
    sandbox::CallScope,
    tool::request::CallTool,
};
use mcpo_tools_shared::{Error, clients::Client, summary::last_lines, text};
use mcpo_tools_store::{Backups, KeyFile, Record, SecretFile, TokenFile};
use serde::Serialize;

use super::{
    connect,
    exit::{Exit, Result},
    login, output,
    rules::{OPENING_ADVICE, RulesInForce},
    session::Session,
};

const INSTALL: &str = "Run `mcpo-tools install --grant unsandboxed-exec`.";

#[derive(Serialize)]
struct Report<'a> {
    ok: bool,
    checks: Vec<CheckView<'a>>,
}

#[derive(Serialize)]
struct CheckView<'a> {
    name: &'a str,
    status: &'static str,
    detail: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<&'a str>,
}

impl<'a> From<&'a Check> for CheckView<'a> {
    fn from(check: &'a Check) -> Self {
        let status = match check.status {
            CheckStatus::Ok => "ok",
            CheckStatus::Warning => "warning",
            CheckStatus::Failed => "failed",
            CheckStatus::Skipped => "skipped",
        };
        Self { name: &check.name, status, detail: &check.detail, fix: check.fix.as_deref() }
    }
}

fn sign_in_check(Finding { step, detail, fix }: Finding) -> Check {
    let status = if fix.is_some() { CheckStatus::Failed } else { CheckStatus::Ok };
    Check { name: step.into(), status, detail, fix }
}

fn stale_entry_check((client, program): (&Client, String)) -> Check {
    Check {
        name: format!("client {}", client.name),
        status: CheckStatus::Failed,
        detail: format!("its config starts {program}, which does not exist"),
        fix: Some(format!("Run `mcpo-tools connect {}`.", client.name)),
    }
}

pub async fn doctor(session: &Session, server: Option<&str>) -> Result {
    let invoker = &session.invoker;
    let mut checks = Vec::new();
    match server {
        // A local server has no sign-in to examine, and the check of the server says what else is wrong.
        Some(server) => {
            if let Ok(account) = login::account(session, server, None).await {
                checks.extend(account.examine().await.into_iter().map(sign_in_check));
            }
        }
        None => {
            checks.push(runtime_check(invoker, "python", describe_python(&invoker.runtime).await));
            checks.push(runtime_check(invoker, "runtime", describe_mcpo(invoker).await));
            checks.extend(connect::stale_entries(&invoker.component).await.into_iter().map(stale_entry_check));
        }
    }
    checks.extend(component_checks(session, server).await?);
    checks.extend(rule_warnings(session, server).await);
    let ok = checks.iter().all(|check| check.status != CheckStatus::Failed);
    let report = Report { ok, checks: checks.iter().map(CheckView::from).collect() };
    if session.json {
        output::line(text::json(&serde_json::to_string(&report).map_err(Error::internal)?))?;
    } else {
        for CheckView { name, status, detail, fix } in report.checks {
            let detail = text::lines(detail.trim_end()).replace('\n', "\n         ");
            output::line(format!("{:8} {}: {detail}", output::state(status), text::line(name)))?;
            if let Some(fix) = fix {
                output::line(format!("         fix: {}", text::line(fix)))?;
            }
        }
    }
    if ok { Ok(()) } else { Err(Exit::Failed) }
}

/// A rule that matches nothing does no harm by itself, but the rule that was meant is missing.
async fn rule_warnings(session: &Session, only: Option<&str>) -> Vec<Check> {
    let Ok(rules) = RulesInForce::find(session).await else { return Vec::new() };
    let warnings = match only {
        Some(server) => rules.check_entries(|name| name == server).await,
        None => rules.check_all().await,
    };
    let fix = Some("Correct its spelling, or remove it.".to_owned());
    let check = |detail| Check { name: "rules".into(), status: CheckStatus::Warning, detail, fix: fix.clone() };
    let has_keys =
        KeyFile::new(&session.invoker.home).read().is_ok_and(|keys| keys.iter().any(|key| !key.is_for_metrics));
    let has_people = has_keys || !rules.rulebook.team.identities.is_empty();
    let closed = rules.closed_servers().filter(|_| has_people && only.is_none()).map(|detail| Check {
        name: "people".into(),
        status: CheckStatus::Warning,
        detail,
        fix: Some(OPENING_ADVICE.into()),
    });
    warnings.into_iter().map(check).chain(closed).collect()
}

/// The config, the gateway, the key and each server.
async fn component_checks(session: &Session, only: Option<&str>) -> Result<Vec<Check>> {
    let invoker = &session.invoker;
    let target = session.invoker.target();
    let component = &invoker.component;
    let config = target.config.as_deref().map(|path| component.snapshot(path));
    let scope = CallScope { target: &target, config: config.as_deref(), options: session.options };
    let mut checks = vec![component.check_config(scope).await?];
    if let Some(cause) = config.as_ref().and_then(|config| config.unreadable()) {
        // The component only saw that it had no file.
        checks[0].detail = cause.message;
    }
    if let Some(fix) = &mut checks[0].fix
        && let Some(real) = target.config.as_deref().and_then(|path| commit::resolve(path).ok())
    {
        let backup = Backups::new(&invoker.home).path_for(&real);
        if backup.exists() {
            *fix = format!("{fix} The version from before the last edit is {}.", backup.display());
        }
    }
    let gateway = component.check_gateway(scope, runs_mcpo(invoker)).await?;
    checks.extend(gateway.checks);
    if gateway.needs_key_probe {
        let mut result = None;
        if let Some((server_name, tool_name)) = gateway.key_probe {
            result = Some(session.call(CallTool { server_name, tool_name, ..CallTool::default() }).await);
        }
        let has_key = invoker.settings.api_key.is_some();
        checks.push(component.check_key(result.as_ref().map(|result| result.as_json()), has_key).await?);
    }
    for server in &only.map_or(gateway.servers, |only| vec![only.into()]) {
        let mut check = component.check_server(scope, server).await?;
        if check.status == CheckStatus::Failed && awaits_owners_credentials(invoker, server).await {
            let detail = "each person has their own credentials for it, and the owner has none to try it with".into();
            check = Check { status: CheckStatus::Skipped, detail, fix: None, ..check };
        }
        checks.push(check);
    }
    for check in &mut checks {
        check.detail = target.mask_key(&check.detail);
    }
    Ok(checks)
}

async fn awaits_owners_credentials(invoker: &Invoker, server: &str) -> bool {
    let launches = invoker.plan().await.map(|plan| plan.launches).unwrap_or_default();
    let Some(launch) = launches.iter().find(|launch| launch.name == server && launch.per == Per::User) else {
        return false;
    };
    let stored = SecretFile::new(&invoker.home).read().unwrap_or_default();
    launch.personal_secret_names.iter().any(|name| !stored.contains_key(name))
        || TokenFile::new(&invoker.home, server).awaits_sign_in()
}

/// Whether this home folder's gateway runs the mcpo engine, or would.
fn runs_mcpo(invoker: &Invoker) -> bool {
    match Record::of_running(&invoker.home).ok().flatten() {
        _ if invoker.settings.base_url.is_some() => false,
        Some(record) => !record.builtin,
        None => invoker.settings.engine() == Engine::Mcpo,
    }
}

/// What is missing of Python and mcpo is a fault only where the gateway needs them.
fn runtime_check(invoker: &Invoker, name: &str, found: std::result::Result<String, Problem>) -> Check {
    let (status, detail, fix) = match found {
        Ok(description) => (CheckStatus::Ok, description, None),
        Err(Problem { cause, fix }) if runs_mcpo(invoker) => (CheckStatus::Failed, cause, Some(fix)),
        Err(Problem { cause, .. }) => {
            let gateway =
                if invoker.settings.base_url.is_some() { "an outside gateway" } else { "the built-in gateway" };
            (CheckStatus::Skipped, format!("{cause}, but {gateway} needs none here"), None)
        }
    };
    Check { name: name.into(), status, detail, fix }
}

struct Problem {
    cause: String,
    fix: String,
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self { cause: error.message, fix: error.hint.as_deref().unwrap_or(INSTALL).into() }
    }
}

async fn describe_python(runtime: &Runtime) -> std::result::Result<String, Problem> {
    let mut python = runtime.python();
    if runtime.configured.is_none() && !python.path.exists() {
        python = runtime.system_python().await?;
    }
    Ok(format!("{} at {}", python.version().await?, python.path.display()))
}

async fn describe_mcpo(invoker: &Invoker) -> std::result::Result<String, Problem> {
    let problem = |cause| Problem { cause, fix: INSTALL.into() };
    let version =
        invoker.runtime.python().mcpo_version().await.ok_or_else(|| problem("mcpo is not installed".into()))?;
    match python::prove(&invoker.runtime, &invoker.component).await {
        Ok(()) => Ok(format!("mcpo {version} starts")),
        Err(error) => Err(problem(format!("mcpo {version} does not start: {}", last_lines(&error.message, 1)))),
    }
}
