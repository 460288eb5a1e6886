//! Watches the gateway take up an edit. The guest that writes has no network, so the host asks other
//! guests before and after, and corrects the report.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::Report;
use crate::{files, handle::Host, home::Home, outcome::Fault, sandbox::Stage, target::Target};

const DEFAULT_WAIT: Duration = Duration::from_secs(30);
const MAX_WAIT: Duration = Duration::from_hours(1);
/// With `--hot-reload`, mcpo mounts a new server within a second.
const MOUNT_TIME: Duration = Duration::from_secs(4);

fn marker(home: &Home, target: &Target) -> Option<PathBuf> {
    let gateway = target.base_url.as_ref().filter(|_| !target.managed)?.trim_end_matches('/');
    Some(home.cache.join(format!("connecting-{:08x}.json", crc32fast::hash(gateway.as_bytes()))))
}

/// The servers that an edit, in any process, has given plain mcpo and not yet seen connect.
pub fn connecting(home: &Home, target: &Target) -> Vec<String> {
    marker(home, target).and_then(|path| serde_json::from_slice(&fs::read(path).ok()?).ok()).unwrap_or_default()
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Ready,
    Starting,
    Failed,
    NotMounted,
    Unauthorized,
    Unreachable,
    Disabled,
    #[default]
    Unknown,
}

#[derive(Default, Deserialize)]
struct Server {
    #[serde(alias = "server")]
    name: String,
    state: State,
    hint: Option<String>,
    tool_count: Option<u64>,
    reason: Option<String>,
    stderr_tail: Option<String>,
}

#[derive(Deserialize)]
struct Servers {
    servers: Vec<Server>,
}

/// Each server's state on plain mcpo before the write.
#[derive(Default)]
pub struct Before(BTreeMap<String, State>);

impl Before {
    /// Whether the name was free, so that a reload will start its entry.
    fn lacked(&self, name: &str) -> bool {
        self.0.get(name) == Some(&State::NotMounted)
    }

    /// Whether the name was taken, so that whatever answers under it is not the entry just written.
    fn had(&self, name: &str) -> bool {
        matches!(self.0.get(name), Some(State::Ready | State::Failed | State::Starting))
    }
}

pub struct Follower<'a> {
    host: &'a Host,
    target: &'a Target,
    config: &'a Path,
    wait: Duration,
}

impl<'a> Follower<'a> {
    pub fn new(host: &'a Host, target: &'a Target, config: &'a Path) -> Self {
        Self { host, target, config, wait: host.settings.edit_wait.unwrap_or(DEFAULT_WAIT).min(MAX_WAIT) }
    }

    /// The marker only adds caution, so a home that cannot be written does not fail the edit.
    fn mark(&self, names: &[&str]) {
        match marker(&self.host.home, self.target) {
            Some(path) if names.is_empty() => fs::remove_file(path).unwrap_or_default(),
            Some(path) => drop(files::replace(&path, json!(names).to_string().as_bytes())),
            None => {}
        }
    }

    async fn server(&self, name: &str, until: Instant) -> Result<Server, Fault> {
        let wait = until.saturating_duration_since(Instant::now()).as_secs_f64();
        let (parameters, stage) =
            (json!({ "server_name": name, "wait_seconds": wait }), self.host.snapshot(self.config)?);
        self.host.ask("mcpo_get_server", parameters, self.target, Some(&stage)).await?.read()
    }

    /// Waits until `mounted_by` for a server to appear, and until `deadline` for it to start.
    async fn settled(&self, name: &str, mounted_by: Instant, deadline: Instant) -> Result<Server, Fault> {
        let server = self.server(name, mounted_by.min(deadline)).await?;
        if server.state == State::Starting { self.server(name, deadline).await } else { Ok(server) }
    }

    /// Waits for what an earlier edit left connecting, and returns warnings for those that still are.
    pub async fn await_turn(&self) -> Result<Vec<String>, Fault> {
        let (now, mut warnings) = (Instant::now(), Vec::new());
        for name in connecting(&self.host.home, self.target) {
            let server = self.settled(&name, now + MOUNT_TIME / 4, now + self.wait).await;
            if server.is_ok_and(|server| server.state == State::Starting) {
                warnings.push(format!("{name} was still starting, and this write leaves it dead until mcpo restarts."));
            }
        }
        Ok(warnings)
    }

    /// Finds which names plain mcpo has mounted, and marks the others as about to connect.
    pub async fn survey(&self, stage: &Stage, report: &Report, changed: bool) -> Result<Before, Fault> {
        if self.target.base_url.is_none() || self.target.managed || !changed {
            return Ok(Before::default());
        }
        let listed: Servers = self.host.ask("mcpo_list_servers", json!({}), self.target, Some(stage)).await?.read()?;
        let mut before = Before(listed.servers.into_iter().map(|server| (server.name, server.state)).collect());
        let arriving: Vec<_> = before.0.keys().map(String::as_str).filter(|name| before.lacked(name)).collect();
        self.mark(&arriving);
        if let Some(removed) = report.rest.get("removed").and_then(Value::as_str) {
            before.0.insert(removed.into(), self.server(removed, Instant::now()).await?.state);
        }
        Ok(before)
    }

    /// `reloads` is false if the gateway cannot have noticed the write.
    pub async fn follow(&self, mut before: Before, reloads: bool, report: &mut Report) -> Result<(), Fault> {
        let reloads = reloads || self.target.managed;
        if !reloads {
            (report.restart_required, report.hint) = (true, "Restart mcpo: it does not reload this file.".into());
        }
        if self.target.base_url.is_none() {
            return Ok(());
        }
        if let Some(Value::String(removed)) = report.rest.get("removed")
            && before.0.remove(removed).is_some_and(|state| state == State::NotMounted)
        {
            (report.restart_required, report.hint) = (false, "mcpo had not mounted it.".into());
        }
        let imported = report.rest.get("imported").and_then(Value::as_array).into_iter().flatten();
        let written = report.rest.get("server").into_iter().chain(imported).filter_map(Value::as_str);
        let written: Vec<String> = written.map(Into::into).collect();

        // The same reload starts every entry that is not mounted, and one that fails undoes them all.
        let others = before.0.keys().filter(|name| before.lacked(name) && !written.contains(name));
        let now = Instant::now();
        let deadline = if reloads { now + self.wait } else { now };
        let mut servers = Vec::new();
        for name in others.chain(&written) {
            let expected = self.target.managed || before.lacked(name);
            let mounted_by = if expected { now + MOUNT_TIME } else { now };
            // Another edit may have removed it since.
            servers.extend(self.settled(name, mounted_by, deadline).await.ok());
        }
        if servers.len() > 1 && !self.target.managed && servers.iter().any(|server| server.state != State::Ready) {
            for server in servers.iter_mut().filter(|server| server.state == State::Ready) {
                *server = self.server(&server.name, now).await?;
            }
        }
        let unsettled = |server: &&Server| {
            server.state == State::Starting || (server.state == State::NotMounted && self.wait < MOUNT_TIME)
        };
        self.mark(&servers.iter().filter(unsettled).map(|server| server.name.as_str()).collect::<Vec<_>>());

        let (ours, others): (Vec<_>, Vec<_>) = servers.into_iter().partition(|server| written.contains(&server.name));
        let blockers = others.iter().filter(|server| matches!(server.state, State::Failed | State::NotMounted));
        report.warnings.extend(blockers.map(|Server { name, .. }| {
            format!("mcpo has not mounted {name:?}. If that entry fails, it blocks later adds: fix or remove it.")
        }));
        amend(report, ours, &before, reloads, self.wait >= MOUNT_TIME);
        Ok(())
    }
}

/// Replaces what the component foresaw with what was seen. `waited` is whether mcpo had time to reload.
fn amend(report: &mut Report, mut servers: Vec<Server>, before: &Before, reloads: bool, waited: bool) {
    let surveyed = |server: &Server| before.had(&server.name) || before.lacked(&server.name);
    if reloads && !servers.is_empty() && servers.iter().all(surveyed) {
        let hidden = servers.iter().any(|server| before.had(&server.name));
        if hidden && !report.restart_required {
            report.hint =
                "Restart mcpo: it still has an earlier server of this name mounted, which hides the new one.".into();
        }
        report.restart_required = hidden || (waited && servers.iter().any(|server| server.state == State::NotMounted));
    }
    for server in servers.iter_mut().filter(|server| before.had(&server.name)) {
        *server = Server { name: std::mem::take(&mut server.name), ..Server::default() };
    }
    if report.rest.contains_key("imported") {
        let states = servers.into_iter().map(|server| (server.name, json!(server.state)));
        report.rest.insert("states".into(), states.collect());
    } else if let Some(server) = servers.pop() {
        if let Some(hint) = server.hint.filter(|_| reloads && (before.lacked(&server.name) || !report.restart_required))
        {
            report.hint = hint;
        }
        let details = [
            ("state", Some(json!(server.state))),
            ("tool_count", server.tool_count.map(Value::from)),
            ("reason", server.reason.map(Value::from)),
            ("stderr_tail", server.stderr_tail.map(Value::from)),
        ];
        report.rest.extend(details.into_iter().filter_map(|(key, value)| Some((key.into(), value?))));
    }
}
