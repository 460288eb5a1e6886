//! Moves a client's servers here. A server leaves the client only once it has worked here. A server that does not work
//! here is taken out of our config again.

use std::{env, path::Path, sync::Arc};

use futures::future::join_all;
use mcpo_tools_gateway::shared::Membership;
use mcpo_tools_os::files::PATH_SEPARATOR;
use mcpo_tools_protocol::client_info::ClientInfo;
use mcpo_tools_runtime::{
    edit::Change,
    internal::Amendment,
    target::Target,
    tool::{CallOptions, request::GetServer},
};
use mcpo_tools_shared::{Code, Error, clients::Client, defaults, summary::last_lines, text::line};
use mcpo_tools_store::ConnectFile;
use serde::{Deserialize, de::IgnoredAny};

use super::search_path;
use crate::cli::{client_rules::Moving, exit::Result, import, input, output, session::Session};

const STDERR_LINES: usize = 3;

#[derive(Default, Deserialize)]
#[serde(default)]
struct ImportReport {
    placed: Vec<Placed>,
    skipped: Vec<Skipped>,
    warnings: Vec<String>,
}

#[derive(Deserialize)]
struct Placed {
    name: String,
    project: Option<String>,
    /// The keys that lead to the server in the client's file.
    source: Vec<String>,
    is_new: bool,
}

#[derive(Deserialize)]
struct Skipped {
    name: String,
    reason: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ServerReport {
    state: String,
    project: Option<String>,
    reason: Option<String>,
    stderr_tail: Option<String>,
}

/// Returns the keys that lead to each server which is to leave the client's file, and its name here.
pub async fn move_servers(
    session: &Session,
    client: &Client,
    file: &Path,
    moving: Moving,
    record: &mut ConnectFile,
) -> Result<Vec<(Vec<String>, String)>> {
    let invoker = &session.invoker;
    let privilege = session.options.privilege;
    // Only a running gateway can show that a server works.
    let membership = Membership::new(&invoker.settings, &invoker.home, privilege);
    if invoker.settings.base_url.is_none() && privilege.opens_gate() {
        membership.join().await?;
    }
    // What the import will add is noted first, so that a run after an interruption knows which servers it added.
    let trial = import(session, file, moving, CallOptions { dry_run: true, ..session.options }).await?;
    record
        .history
        .added
        .extend(trial.placed.into_iter().filter(|server| server.is_new).map(|server| (server.project, server.name)));
    record.save()?;
    let report = import(session, file, moving, session.options).await?;
    search_path::record(session).await?;

    let scratch = tempfile::tempdir().map_err(Error::io("write in", &env::temp_dir()))?;
    let states = join_all(report.placed.iter().map(|server| try_server(session, server, scratch.path()))).await;
    let mut moved = Vec::new();
    let mut remove = Vec::new();
    for (server, seen) in report.placed.iter().zip(&states) {
        show(session, server, seen)?;
        let key = (server.project.clone(), server.name.clone());
        match seen.state.as_str() {
            // An idle server has listed its tools with this very entry.
            "ready" | "idle" if seen.reason.is_none() => moved.push((server.source.clone(), server.name.clone())),
            "needs_login" => {
                output::hint(&format!("Run `mcpo-tools login {}`, and then this command again.", server.name))
            }
            _ if record.history.added.contains(&key) && invoker.settings.base_url.is_none() => remove.push(key),
            _ => output::remark("note", &format!("{} stays in our config too.", server.name)),
        }
    }
    if !remove.is_empty() {
        let amendment =
            Amendment { new_argument: None, remove, path_folders: Vec::new(), path_separator: PATH_SEPARATOR };
        invoker.change("connect", Change::Amend(&amendment), session.options).await.read::<IgnoredAny>()?;
    }
    for Skipped { name, reason } in report.skipped.iter().filter(|_| !session.json) {
        output::line(format!("Skipped {}: {}", line(name), line(reason)))?;
    }
    report.warnings.iter().for_each(|warning| output::remark("warning", warning));
    if client.project_file.is_some() && !client.lists_projects && moving == Moving::Import && !moved.is_empty() {
        let name = client.name;
        output::remark(
            "warning",
            &format!(
                "only this folder's rules for {name} were read. Put another project's under projects in our config."
            ),
        );
    }
    Ok(moved)
}

async fn import(session: &Session, file: &Path, moving: Moving, options: CallOptions) -> Result<ImportReport> {
    let import = import::Import { file, overwrite: false, moving, options };
    match import.run(session, input::text_of(file)?).await.read() {
        Err(error) if error.is(Code::NoMcpServersInConfig) => Ok(ImportReport::default()),
        report => Ok(report?),
    }
}

/// A global server is tried in this folder's project, or else in an empty folder.
async fn try_server(session: &Session, server: &Placed, scratch: &Path) -> ServerReport {
    if let Some(project) = server.project.clone().or(session.invoker.client().project.clone()) {
        let seen = look(session, &server.name, project).await;
        // The project may switch the global server off, or have its own server of that name.
        if server.project.is_some() || (seen.state != "disabled" && seen.project.is_none()) {
            return seen;
        }
    }
    look(session, &server.name, scratch.to_string_lossy().into()).await
}

async fn look(session: &Session, server: &str, project: String) -> ServerReport {
    let invoker = &session.invoker;
    let client = Arc::new(ClientInfo { project: Some(project), names_project: true, ..ClientInfo::default() });
    let wait = invoker.settings.edit_wait.unwrap_or(defaults::START_WAIT).as_secs_f64();
    let request = GetServer { server_name: server.into(), wait_seconds: Some(wait) };
    let outcome = invoker.call_unaudited(request.into(), Target { client, ..invoker.target() }, session.options).await;
    outcome.read().unwrap_or_else(|error| ServerReport {
        state: "unknown".into(),
        reason: Some(error.message),
        ..<_>::default()
    })
}

fn show(session: &Session, server: &Placed, seen: &ServerReport) -> Result {
    let place = server.project.as_ref().map(|folder| format!(" of {folder}")).unwrap_or_default();
    let name = format!("{}{place}", server.name);
    if let Some(reason) = &seen.reason {
        let stderr = last_lines(seen.stderr_tail.as_deref().unwrap_or_default(), STDERR_LINES);
        output::remark("warning", format!("{name} stays in the client's config, since {reason}\n{stderr}").trim_end());
    } else if !session.json {
        output::line(format!("Imported {}: {}", line(&name), output::state(&seen.state)))?;
    }
    Ok(())
}
