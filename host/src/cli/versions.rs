//! `outdated` and `update`.

use std::{path::Path, process::Stdio, time::Duration};

use futures::{StreamExt, stream};
use mcpo_tools_gateway::{Caller, GatewayContext, review::Review, trial::Trial};
use mcpo_tools_os::{
    keeper::find_program,
    project::{real_path, scoped_name},
};
use mcpo_tools_runtime::internal::{Engine, LocalEntry, Package, Program};
use mcpo_tools_shared::{Code, Error, summary::last_lines, text};
use mcpo_tools_store::PinFiles;
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, process::Command, time::timeout};

use super::{
    approve,
    entry::{StoredEntry, with_log},
    exit::{Exit, Result},
    output,
    session::Session,
    up::context,
};

const LOOKUP_TIME: Duration = Duration::from_mins(1);
const LOOKUPS_AT_ONCE: usize = 4;

async fn packages(session: &Session) -> Result<(GatewayContext, Vec<(LocalEntry, Package)>)> {
    let plan = session
        .invoker
        .plan()
        .await
        .ok_or_else(|| Code::ConfigMissing.because("there is no config that can be read"))?;
    let mut context = context(session).await?;
    context.engine = Engine::Builtin;
    context.configure(plan.settings)?;
    Ok((context, plan.local_entries.into_iter().filter_map(|entry| Some((entry.clone(), entry.package?))).collect()))
}

/// Asks the user's own `npm` or `uv`, so that their index and its credentials apply.
async fn latest(context: &GatewayContext, package: &Package) -> std::result::Result<String, Error> {
    let Program { command: program, args, env, .. } = context.lookup_program(&package.lookup).await?;
    let mut command = Command::new(find_program(&program, &[]));
    command.args(args).env_clear().envs(context.environment()).envs(env).kill_on_drop(true);
    // Both follow the settings in their working folder or above it, and uv runs the Python of a `.venv` there.
    command.current_dir(std::path::MAIN_SEPARATOR_STR);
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

/// By SemVer for npm, and by PEP 440 for uv. Versions that cannot be compared count as newer if they differ.
fn is_newer(package: &Package, latest: &str, own: &str) -> bool {
    let compared = match package.is_npm {
        true => {
            semver::Version::parse(latest).ok().zip(own.parse().ok()).map(|(latest, own)| latest.cmp_precedence(&own))
        }
        false => latest.parse::<pep440_rs::Version>().ok().zip(own.parse().ok()).map(|(latest, own)| latest.cmp(&own)),
    };
    compared.map_or(latest != own, |order| order.is_gt())
}

pub async fn outdated(session: &Session) -> Result {
    let (context, packages) = packages(session).await?;
    let asking = stream::iter(&packages).map(|(_, package)| latest(&context, package)).buffered(LOOKUPS_AT_ONCE);
    let answers = asking.collect::<Vec<_>>().await;
    let mut rows = Vec::new();
    for ((entry, package @ Package { name, version, .. }), latest) in packages.iter().zip(&answers) {
        let state = match (version, latest) {
            (Some(own), Ok(latest)) if !is_newer(package, latest, own) => continue,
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
        false => output::hint("`mcpo-tools update SERVER` pins the latest, if that starts."),
    }
    if answers.iter().all(|answer| answer.is_ok()) { Ok(()) } else { Err(Exit::Failed) }
}

pub async fn update(session: &Session, server: &str, wanted: Option<String>) -> Result {
    session.require_grant("updating a server")?;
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
            if let Some(own) = package.version.as_ref().filter(|own| !is_newer(package, &latest, own)) {
                return output::line(format!("{} is at {own}, and none is newer.", package.name));
            }
            latest
        }
    };
    let stored = StoredEntry::read(session, server).await?;
    let pins = PinFiles::new(&session.invoker.home, &store_name);
    if !pins.exist() {
        // The new tools are compared with these. The old version need not work, since that may be why it is updated.
        failure_of(session, server, None).await?;
    }
    let new = format!("{}{version}", package.prefix);
    // The config is written last, so that an update which is interrupted leaves the old version.
    if let Some(failure) = failure_of(session, server, Some((package.argument.clone(), new.clone()))).await? {
        output::remark("reason", &last_lines(&failure, 15));
        let error = Code::InvalidServerConfig.because(format!("{version} did not start, so the old entry stays"));
        return Err(error
            .hint("If it cannot run beside the old version, stop that one first with `mcpo-tools down`.")
            .into());
    }
    let review = show_changes(session, &store_name, &pins).await?;
    let mut entry = stored.value.clone();
    let argument = entry["args"].as_array_mut().and_then(|args| args.iter_mut().find(|arg| **arg == package.argument));
    *argument.ok_or_else(missing)? = new.into();
    stored.replace(session, "update", &entry).await.read::<Value>()?;
    review.iter().try_for_each(Review::approve)?;
    output::line(format!("Updated {} to {} {version}", text::line(server), package.name))
}

/// Starts the server by itself, with another argument if one is given. `None` if that works.
async fn failure_of(session: &Session, server: &str, new_argument: Option<(String, String)>) -> Result<Option<String>> {
    let trial = Trial { server: server.into(), new_argument, call: None };
    let caller = Caller::owner(session.invoker.client());
    let trying =
        output::spin(session.invoker.runtime.progress.subscribe(), trial.run(context(session).await?, &caller));
    Ok(with_log(session, server, trying).await?.failure)
}

/// Prints how the tools that were seen last differ from those that were approved.
async fn show_changes(session: &Session, store_name: &str, pins: &PinFiles) -> Result<Option<Review>> {
    let component = &session.invoker.component;
    let review = Review::of(component, &session.invoker.home, store_name).await?;
    review.iter().flat_map(|review| &review.tools).try_for_each(approve::show)?;
    let approved = pins.approved("").into_iter().next().unwrap_or_default();
    let seen = Vec::from_iter(pins.last_seen());
    for gone in component.changes(&seen, &approved).await?.iter().filter(|change| change.before.is_none()) {
        output::line(format!("{} (removed)", text::revealed(&gone.tool)))?;
    }
    Ok(review)
}
