//! `outdated` and `update`.

use std::{path::Path, process::Stdio, time::Duration};

use futures::{StreamExt, stream};
use mcpo_tools_gateway::{GatewayContext, diff::diff, shared::Membership};
use mcpo_tools_os::{
    files::PATH_SEPARATOR,
    keeper::find_program,
    project::{real_path, scoped_name},
};
use mcpo_tools_runtime::{
    edit::Change,
    internal::{Amendment, LocalEntry, Package},
    tool::request::GetServer,
};
use mcpo_tools_shared::{Code, Error, summary::last_lines, text};
use mcpo_tools_store::{NOTHING, PinFiles};
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, process::Command, time::timeout};

use super::{
    approve,
    exit::{Exit, Result},
    manage::remarks,
    output,
    session::Session,
    up::context,
};

const LOOKUP_TIME: Duration = Duration::from_mins(1);
const LOOKUPS_AT_ONCE: usize = 4;
/// How long a server has to start, which may include downloading its package.
const START_TIME: Duration = Duration::from_mins(5);

async fn packages(session: &Session) -> Result<(GatewayContext, Vec<(LocalEntry, Package)>)> {
    let plan =
        session.plan().await.ok_or_else(|| Code::ConfigMissing.because("there is no config that can be read"))?;
    let context = context(session)?;
    context.configure(plan.settings)?;
    Ok((context, plan.local_entries.into_iter().filter_map(|entry| Some((entry.clone(), entry.package?))).collect()))
}

/// Asks the user's own `npm` or `uv`, so that their index and its credentials apply.
async fn latest(context: &GatewayContext, package: &Package) -> std::result::Result<String, Error> {
    let (program, args): (_, &[&str]) = match package.is_npm {
        true => ("npm", &["view", "--", &package.name, "version"]),
        false => ("uv", &["pip", "compile", "--quiet", "--no-deps", "--no-header", "--no-annotate", "-"]),
    };
    let mut command = Command::new(find_program(program, &[]));
    command.args(args).env_clear().envs(context.environment()).envs(package.env.clone()).kill_on_drop(true);
    let asking = async {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            let _ = stdin.write_all(package.name.as_bytes()).await;
        }
        child.wait_with_output().await
    };
    let ran =
        timeout(LOOKUP_TIME, asking).await.map_err(|_| Code::IoError.because(format!("{program} gave no answer")))?;
    let ran = ran.map_err(|error| Code::IoError.because(format!("cannot run {program}: {error}")))?;
    let said = String::from_utf8_lossy(&ran.stdout);
    let version = said.trim().rsplit("==").next().filter(|version| is_version(version));
    version.map(Into::into).ok_or_else(|| {
        Code::IoError
            .because(format!("{program} knows no version: {}", last_lines(&String::from_utf8_lossy(&ran.stderr), 1)))
    })
}

fn is_version(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || ".+-!".contains(c))
}

/// The numbers at its start, and then whether it is a final release.
fn order(version: &str) -> (Vec<u64>, bool) {
    let numbers = version.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or_default();
    (
        numbers.split('.').map_while(|number| number.parse().ok()).collect(),
        numbers == version || version.contains("post"),
    )
}

pub async fn outdated(session: &Session) -> Result {
    let (context, packages) = packages(session).await?;
    let asking = stream::iter(&packages).map(|(_, package)| latest(&context, package)).buffered(LOOKUPS_AT_ONCE);
    let answers = asking.collect::<Vec<_>>().await;
    let mut rows = Vec::new();
    for ((entry, Package { name, version, .. }), latest) in packages.iter().zip(&answers) {
        let state = match (version, latest) {
            (Some(own), Ok(latest)) if order(latest) <= order(own) => continue,
            (own, Ok(latest)) => format!("{}, and {latest} is the latest", own.as_deref().unwrap_or("is not pinned")),
            (own, Err(cause)) => format!("{}, and {cause}", own.as_deref().unwrap_or("is not pinned")),
        };
        let found = latest.as_ref().ok();
        let error = latest.as_ref().err().map(|error| &error.message);
        rows.push(json!({ "server": entry.name, "project": entry.project, "package": name, "version": version, "latest": found, "error": error }));
        if !session.json {
            output::line(text::line(&format!("{}: {name} {state}", entry.name)))?;
        }
    }
    match rows.is_empty() {
        _ if session.json => output::line(text::json(&json!({ "outdated": rows }).to_string()))?,
        true => output::line("Every package is pinned at its latest version.")?,
        false => output::hint("`mcpo-tools update SERVER --grant unsandboxed-exec` pins the latest, if that starts."),
    }
    if answers.iter().all(|answer| answer.is_ok()) { Ok(()) } else { Err(Exit::Failed) }
}

pub async fn update(session: &Session, server: &str, wanted: Option<String>) -> Result {
    session.require_grant("updating a server")?;
    let invoker = &session.invoker;
    let (context, packages) = packages(session).await?;
    let store_name = session.store_name(server).await;
    let is_it = |entry: &LocalEntry| {
        scoped_name(&entry.name, entry.project.as_ref().map(|folder| real_path(Path::new(folder))).as_deref())
            == store_name
    };
    let missing = || Code::ServerNotFound.because("the config has no such server that runs a package with npx or uvx");
    let (_, package) = packages.iter().find(|(entry, _)| is_it(entry)).ok_or_else(missing)?;
    let version = match wanted {
        Some(version) if is_version(&version) => version,
        Some(_) => return Err(Error::usage("--to takes one exact version").into()),
        None => {
            let latest = latest(&context, package).await.map_err(|cause| Code::RegistryError.because(cause))?;
            if let Some(own) = package.version.as_ref().filter(|own| order(own) >= order(&latest)) {
                return output::line(format!("{} is at {own}, and none is newer.", package.name));
            }
            latest
        }
    };
    let membership = Membership::new(&invoker.settings, &invoker.home, session.options.privilege);
    if invoker.target().base_url.is_none() {
        membership.join().await?;
    }
    super::control::require_own_gateway(session)?;
    started(session, server).await?;
    let pins = PinFiles::new(&invoker.home, &store_name);
    let before = pins.seen();
    let new = format!("{}{version}", package.prefix);
    replace(session, server, &package.argument, &new).await?;
    let report = started(session, server).await?;
    if report["state"] != "ready" {
        replace(session, server, &new, &package.argument).await?;
        remarks(&report);
        return Err(Code::InvalidServerConfig
            .because(format!("{version} did not start, so the old entry stays"))
            .into());
    }
    output::line(format!("Updated {} to {} {version}", text::line(server), package.name))?;
    let before = before.unwrap_or(NOTHING.into());
    let after = pins.seen().unwrap_or(NOTHING.into());
    invoker.component.changes(&before, &after).await?.iter().try_for_each(|change| approve::show(&diff(change)))?;
    for gone in invoker.component.changes(&after, &before).await?.iter().filter(|change| change.before.is_none()) {
        output::line(format!("{} (removed)", text::revealed(&gone.tool)))?;
    }
    if before != after {
        output::hint("`mcpo-tools approve` accepts these changes.");
    }
    Ok(())
}

async fn replace(session: &Session, server: &str, old: &str, new: &str) -> Result {
    let new_argument = Some((server.into(), old.into(), new.into()));
    let amendment =
        Amendment { new_argument, remove: Vec::new(), path_folders: Vec::new(), path_separator: PATH_SEPARATOR };
    session.invoker.change("update", Change::Amend(&amendment), session.options).await.read::<Value>()?;
    Ok(())
}

/// The server's report, once it is ready or has failed.
async fn started(session: &Session, server: &str) -> Result<Value> {
    let waiting = async {
        loop {
            let request = GetServer { server_name: server.into(), wait_seconds: Some(START_TIME.as_secs_f64()) };
            let report: Value = session.call(request).await.read()?;
            // The gateway calls a silent server failed while it still waits for it.
            if !report["reason"].as_str().is_some_and(|reason| reason.contains("still being waited for")) {
                return Ok(report);
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    };
    timeout(START_TIME, waiting).await.unwrap_or(Ok(json!({ "reason": "it has not answered" })))
}
