//! Moves a client's servers here. A server leaves the client only once it has worked here. A server that does not work
//! here is taken out of our config again.

use std::{env, path::Path, sync::Arc};

use futures::future::join_all;
use mcpo_tools_gateway::shared::Membership;
use mcpo_tools_os::files::{PATH_SEPARATOR, same_file};
use mcpo_tools_protocol::client_info::ClientInfo;
use mcpo_tools_runtime::{
    edit::Change,
    internal::{Amendment, ConnectMode},
    target::Target,
    tool::{CallOptions, request::GetServer},
};
use mcpo_tools_shared::{Code, Error, clients::Client, defaults, encoding::decode, summary::last_lines, text::line};
use mcpo_tools_store::ConnectFile;
use serde::{Deserialize, de::IgnoredAny};

use super::{allow_rules, client_file, search_path};
use crate::cli::{client_rules::Moving, clients, exit::Result, import, output, session::Session};

const STDERR_LINES: usize = 3;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ImportReport {
    pub placed: Vec<Placed>,
    pub skipped: Vec<Skipped>,
    warnings: Vec<String>,
}

#[derive(Deserialize)]
pub struct Placed {
    pub name: String,
    project: Option<String>,
    /// The keys that lead to the server in the client's file.
    pub source: Vec<String>,
    is_new: bool,
    #[serde(default)]
    pub is_wrapped: bool,
}

#[derive(Deserialize)]
pub struct Skipped {
    pub name: String,
    pub reason: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ServerReport {
    state: String,
    project: Option<String>,
    reason: Option<String>,
    stderr_tail: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Move<'a> {
    pub session: &'a Session,
    pub client: &'static Client,
    pub mode: ConnectMode,
    /// The client's file as it would be with all of its own servers back.
    pub original: &'a [u8],
    /// The keys that lead to each server there which an earlier run has moved.
    pub earlier: &'a [Vec<String>],
}

impl Move<'_> {
    /// What the import would do.
    pub async fn rehearse(&self) -> Result<ImportReport> {
        self.import(&clients::user_file(self.client), self.original, true).await
    }

    /// Returns the servers that work here.
    pub async fn run(&self, record: &mut ConnectFile) -> Result<Vec<Placed>> {
        let session = self.session;
        let invoker = &session.invoker;
        let privilege = session.options.privilege;
        // Only a running gateway can show that a server works.
        let membership = Membership::new(&invoker.settings, &invoker.home, privilege);
        if invoker.settings.base_url.is_none() && privilege.opens_gate() {
            membership.join().await?;
        }
        // What the import will add is noted first, so that a run after an interruption knows which servers it added.
        let new = self.rehearse().await?.placed.into_iter().filter(|server| server.is_new);
        record.history.added.extend(new.map(|server| (server.project, server.name)));
        record.save()?;
        let report = self.import(&clients::user_file(self.client), self.original, false).await?;
        search_path::record(session).await?;

        let (mut moved, untried): (Vec<_>, Vec<_>) =
            report.placed.into_iter().partition(|server| self.earlier.contains(&server.source));
        let scratch = tempfile::tempdir().map_err(Error::io("write in", &env::temp_dir()))?;
        let states = join_all(untried.iter().map(|server| try_server(session, server, scratch.path()))).await;
        let mut failed = Vec::new();
        for (server, seen) in untried.into_iter().zip(&states) {
            show(session, &server, seen)?;
            match seen.state.as_str() {
                // An idle server has listed its tools with this very entry.
                "ready" | "idle" if seen.reason.is_none() => moved.push(server),
                "needs_login" => {
                    output::hint(&format!("Run `mcpo-tools login {}`, and then this command again.", server.name))
                }
                _ => failed.push(server),
            }
        }
        withdraw(session, failed, record).await?;
        for Skipped { name, reason } in report.skipped.iter().filter(|_| !session.json) {
            output::line(format!("Skipped {}: {}", line(name), line(reason)))?;
        }
        report.warnings.iter().for_each(|warning| output::remark("warning", warning));
        self.remark_on_rules(&moved);
        self.remark_on_project().await;
        Ok(moved)
    }

    fn remark_on_rules(&self, moved: &[Placed]) {
        let Client { name, project_file, lists_projects, .. } = self.client;
        if self.mode != ConnectMode::Import {
            return;
        }
        for server in moved.iter().filter(|server| server.is_wrapped) {
            let server = &server.name;
            output::remark(
                "note",
                &format!("{server} is wrapped, since {name} has allow rules for it, which hold only under that name"),
            );
        }
        if project_file.is_some() && !lists_projects && !moved.is_empty() {
            let warning = format!(
                "only this folder's rules for {name} were read. Put another project's under projects in our config."
            );
            output::remark("warning", &warning);
        }
    }

    /// A project's own file is usually shared with people who do not have our binary, so it is never edited.
    async fn remark_on_project(&self) {
        let client = self.session.invoker.client();
        let repository = client.surroundings.as_ref().and_then(|around| around.repository.as_ref());
        let Some((folder, place)) = repository.or(client.project.as_ref()).zip(self.client.project_file) else {
            return;
        };
        let file = Path::new(folder).join(place);
        let Ok(Some(content)) = client_file::read(&file) else { return };
        let Ok(report) =
            Self { mode: ConnectMode::EntryOnly, earlier: &[], ..*self }.import(&file, &content, true).await
        else {
            return;
        };
        let names = Vec::from_iter(report.placed.iter().map(|server| server.name.as_str())).join(", ");
        if !names.is_empty() && !same_file(&file, &clients::user_file(self.client)) {
            let file = file.display();
            output::remark(
                "warning",
                &format!("{file} is left alone, since others may share it. So these stay outside our rules: {names}"),
            );
            output::hint(&format!(
                "`mcpo-tools import {file}` copies them here. Then take them out of that file yourself."
            ));
        }
    }

    async fn import(&self, file: &Path, content: &[u8], dry_run: bool) -> Result<ImportReport> {
        let text =
            decode(content).map_err(|not_text| Code::IoError.because(format!("{} is {not_text}", file.display())))?;
        let import = import::Import {
            file,
            overwrite: false,
            moving: Moving {
                mode: self.mode,
                earlier: self.earlier,
                own_rules: &allow_rules::added(self.session, self.client).await?,
            },
            options: CallOptions { dry_run, ..self.session.options },
        };
        match import.run(self.session, text.into()).await.read() {
            Err(error) if error.is(Code::NoMcpServersInConfig) => Ok(ImportReport::default()),
            report => Ok(report?),
        }
    }
}

/// Takes those of `servers` out of our config that this move has added.
pub async fn withdraw(session: &Session, servers: Vec<Placed>, record: &ConnectFile) -> Result {
    let invoker = &session.invoker;
    let keys = servers.into_iter().map(|server| (server.project, server.name));
    let (remove, kept): (Vec<_>, Vec<_>) =
        keys.partition(|key| record.history.added.contains(key) && invoker.settings.base_url.is_none());
    kept.iter().for_each(|(_, name)| output::remark("note", &format!("{name} stays in our config too.")));
    if !remove.is_empty() {
        let amendment = Amendment { entry: None, remove, path_folders: Vec::new(), path_separator: PATH_SEPARATOR };
        invoker.change("connect", Change::Amend(&amendment), session.options).await.read::<IgnoredAny>()?;
    }
    Ok(())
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
