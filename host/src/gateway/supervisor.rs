//! The one loop that brings the servers in line with the config.

use std::{
    collections::BTreeMap,
    convert::Infallible,
    fs,
    os::unix::fs::MetadataExt,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use serde::Deserialize;
use tokio::sync::{Mutex, MutexGuard};
use tokio_util::task::TaskTracker;
use wasmtime::component::Val;

use super::server::Server;
use crate::{
    Outcome,
    files::folder_of,
    handle::Host,
    outcome::Fault,
    runtime::{Launch, child_environment},
    sandbox::{Grant, Stage},
    terminal::report,
};

const POLL: Duration = Duration::from_millis(200);
/// An editor that saves by truncating or renaming leaves the file empty or missing for a moment.
const BLANK_TIME: Duration = Duration::from_secs(1);
const PLAN_TIME: Duration = Duration::from_secs(30);
const PLAN: [&str; 2] = ["mcpo:tools/launch@0.1.0", "plan"];

/// Changes whenever the file does, but for two writes within one tick of the clock.
type Fingerprint = Option<(u64, u64, i64, i64)>;

#[derive(Default)]
struct Applied {
    fingerprint: Fingerprint,
    /// The last content that was acted on or reported.
    content: Option<Result<Vec<u8>, String>>,
    blank_since: Option<Instant>,
    servers: BTreeMap<String, Arc<Server>>,
    /// Removed servers that are still stopping, which a new one of that name must wait for.
    leaving: BTreeMap<String, Arc<Server>>,
    stopped: bool,
}

#[derive(Deserialize)]
struct Plan {
    servers: Vec<Launch>,
}

pub struct Supervisor {
    host: Arc<Host>,
    config: PathBuf,
    applied: Mutex<Applied>,
    tasks: TaskTracker,
}

impl Supervisor {
    pub fn new(host: Arc<Host>, config: PathBuf) -> Self {
        Self { host, config, applied: Mutex::default(), tasks: TaskTracker::new() }
    }

    /// Polls, because file events miss symlinks, bind mounts and network folders.
    pub async fn watch(self: Arc<Self>) -> Infallible {
        loop {
            self.reconcile(&mut *self.applied.lock().await).await;
            tokio::time::sleep(POLL).await;
        }
    }

    pub async fn server(&self, name: &str) -> Option<Arc<Server>> {
        self.current().await.servers.get(name).cloned()
    }

    pub async fn names(&self) -> Vec<String> {
        self.current().await.servers.keys().cloned().collect()
    }

    pub async fn stop(&self) {
        let mut applied = self.applied.lock().await;
        applied.stopped = true;
        std::mem::take(&mut applied.servers).values().for_each(|server| server.stop());
        drop(applied);
        self.tasks.close();
        self.tasks.wait().await;
    }

    /// A request that follows a write must never reach the process that the write replaced.
    async fn current(&self) -> MutexGuard<'_, Applied> {
        let mut applied = self.applied.lock().await;
        if applied.fingerprint != self.fingerprint() {
            self.reconcile(&mut applied).await;
        }
        applied
    }

    fn fingerprint(&self) -> Fingerprint {
        fs::metadata(&self.config).ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
    }

    async fn reconcile(&self, applied: &mut Applied) {
        let fingerprint = self.fingerprint();
        let content = Stage::read(&self.config).map(|file| file.map(|file| file.bytes).unwrap_or_default());
        let blank = content.as_ref().is_ok_and(|bytes| bytes.trim_ascii().is_empty());
        applied.blank_since = blank.then(|| applied.blank_since.unwrap_or_else(Instant::now));
        let settling = applied.blank_since.is_some_and(|since| since.elapsed() < BLANK_TIME);
        if !applied.stopped && !settling && applied.content.as_ref() != Some(&content) {
            let plan = match &content {
                Ok(bytes) => self.plan(bytes).await.map_err(|fault| fault.message.into()),
                Err(reason) => Err(reason.clone()),
            };
            match plan {
                Ok(plan) => self.apply(plan, applied),
                Err(reason) => report(format!("{}: {reason}. The servers stay as they are.", self.config.display())),
            }
            applied.content = Some(content);
        }
        applied.fingerprint = fingerprint;
    }

    async fn plan(&self, config: &[u8]) -> Result<Plan, Fault> {
        let text = |text: std::ffi::OsString| Val::String(text.to_string_lossy().into());
        let environment = child_environment(self.host.settings.api_key.as_deref()).into_iter();
        let environment = environment.map(|(name, value)| Val::Tuple(vec![text(name), text(value)]));
        let parameters = [Val::List(config.iter().copied().map(Val::U8).collect()), Val::List(environment.collect())];
        Outcome::parse(self.host.sandbox.call(&PLAN, &parameters, Grant::nothing(PLAN_TIME)).await?).read()
    }

    fn apply(&self, plan: Plan, applied: &mut Applied) {
        let mut old = std::mem::take(&mut applied.servers);
        for mut launch in plan.servers.into_iter().filter(|launch| !launch.disabled) {
            launch.cwd = launch.cwd.map(|cwd| folder_of(&self.config).join(cwd));
            let server = match old.remove(&launch.name) {
                Some(unchanged) if unchanged.launch == launch => unchanged,
                replaced => {
                    let predecessor = replaced.or_else(|| applied.leaving.remove(&launch.name));
                    predecessor.iter().for_each(|server| server.stop());
                    let server = Arc::new(Server::new(launch));
                    self.tasks.spawn(server.clone().run(self.host.clone(), predecessor));
                    server
                }
            };
            applied.servers.insert(server.launch.name.clone(), server);
        }
        old.values().for_each(|server| server.stop());
        applied.leaving.extend(old);
        applied.leaving.retain(|_, server| !server.ended.is_cancelled());
    }
}
