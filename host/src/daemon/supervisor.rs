//! The one loop that brings the servers in line with the config.

use std::{
    collections::BTreeMap,
    convert::Infallible,
    hash::{DefaultHasher, Hash, Hasher},
    mem,
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::sync::{Mutex, MutexGuard};
use tokio_util::task::TaskTracker;

use super::{entry::Entry, launcher::Launcher};
use crate::{
    os::files::{self, Fingerprint},
    seam::{CallError, Launch},
    store::{ConfigCopy, SecretFile},
};

/// Each request looks at the file too, so this only bounds how long an edit waits when there is none.
const POLL: Duration = Duration::from_secs(1);
/// An editor that saves by truncating or renaming leaves the file empty or missing for a moment.
const BLANK_TIME: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Applied {
    /// Of the file when it was last read. The outer `None` is for a file not yet read.
    fingerprint: Option<Option<Fingerprint>>,
    /// Whether a second reading has shown the same fingerprint. Until then it may hide a write.
    confirmed: bool,
    /// The last content that was acted on or reported.
    content: Option<Result<Vec<u8>, String>>,
    blank_since: Option<Instant>,
    /// Of the file of secrets, which is only ever replaced whole.
    secrets: Option<Fingerprint>,
    entries: BTreeMap<String, Arc<Entry>>,
    /// Removed servers that are still stopping, which a new one of that name must wait for.
    leaving: BTreeMap<String, Arc<Entry>>,
    stopped: bool,
}

pub struct Supervisor {
    pub launcher: Arc<Launcher>,
    applied: Mutex<Applied>,
    tasks: TaskTracker,
}

impl Supervisor {
    pub fn new(launcher: Launcher) -> Self {
        Self { launcher: launcher.into(), applied: Mutex::default(), tasks: TaskTracker::new() }
    }

    /// Polls, because file events miss symlinks, bind mounts and network folders.
    pub async fn watch(self: Arc<Self>) -> Infallible {
        loop {
            let mut applied = self.applied.lock().await;
            if !applied.confirmed || self.has_changed(&applied) {
                self.reconcile(&mut applied).await;
            }
            self.follow_secrets(&mut applied);
            drop(applied);
            tokio::time::sleep(POLL).await;
        }
    }

    pub async fn entry(&self, name: &str) -> Result<Arc<Entry>, CallError> {
        let applied = self.current().await;
        let missing = if applied.stopped { CallError::Stopping } else { CallError::NotFound };
        applied.entries.get(name).cloned().ok_or(missing)
    }

    pub async fn names(&self) -> Vec<String> {
        self.current().await.entries.keys().cloned().collect()
    }

    /// Costs the servers nothing, and differs whenever one has come, gone or changed its state.
    pub async fn pulse(&self) -> String {
        let mut hasher = DefaultHasher::new();
        let applied = self.current().await;
        applied.content.hash(&mut hasher);
        for instance in applied.entries.values().flat_map(|entry| entry.instances()) {
            (Arc::as_ptr(&instance), mem::discriminant(&*instance.state.borrow())).hash(&mut hasher);
        }
        hasher.finish().to_string()
    }

    /// Starts a server afresh, even if it is idle. False if there is no such server.
    pub async fn restart(&self, name: &str) -> bool {
        let mut applied = self.current().await;
        let Some(entry) = applied.entries.get_mut(name) else { return false };
        *entry = self.start(entry.launch.clone(), Some(entry.clone()));
        entry.instances().iter().for_each(|instance| instance.touch());
        true
    }

    pub async fn stop(&self) {
        let mut applied = self.applied.lock().await;
        applied.stopped = true;
        for entry in mem::take(&mut applied.entries).values() {
            entry.stop();
        }
        drop(applied);
        self.tasks.close();
        self.tasks.wait().await;
    }

    /// A request that follows a write must never reach the process that the write replaced.
    async fn current(&self) -> MutexGuard<'_, Applied> {
        let mut applied = self.applied.lock().await;
        if self.has_changed(&applied) {
            self.reconcile(&mut applied).await;
        }
        self.follow_secrets(&mut applied);
        applied
    }

    /// Restarts the servers that use a secret which has changed.
    fn follow_secrets(&self, applied: &mut Applied) {
        let fingerprint = SecretFile::new(&self.launcher.home).fingerprint();
        if mem::replace(&mut applied.secrets, fingerprint) == fingerprint {
            return;
        }
        for entry in applied.entries.values_mut() {
            if self.launcher.secrets(&entry.launch).is_ok_and(|secrets| secrets != entry.secrets) {
                *entry = self.start(entry.launch.clone(), Some(entry.clone()));
            }
        }
    }

    fn has_changed(&self, applied: &Applied) -> bool {
        applied.fingerprint != Some(files::fingerprint(&self.launcher.config))
    }

    async fn reconcile(&self, applied: &mut Applied) {
        let fingerprint = Some(files::fingerprint(&self.launcher.config));
        let content =
            ConfigCopy::read(&self.launcher.config).map(|file| file.map(|file| file.bytes).unwrap_or_default());
        let blank = content.as_ref().is_ok_and(|bytes| bytes.trim_ascii().is_empty());
        applied.blank_since = blank.then(|| applied.blank_since.unwrap_or_else(Instant::now));
        let settling = applied.blank_since.is_some_and(|since| since.elapsed() < BLANK_TIME);
        if !applied.stopped && !settling && applied.content.as_ref() != Some(&content) {
            match self.plan(&content).await {
                Ok(plan) => self.apply(plan, applied),
                Err(reason) => {
                    tracing::warn!("{}: {reason}. The servers stay as they are.", self.launcher.config.display())
                }
            }
            applied.content = Some(content);
        }
        applied.confirmed = !settling && applied.fingerprint == fingerprint;
        applied.fingerprint = fingerprint;
    }

    async fn plan(&self, content: &Result<Vec<u8>, String>) -> Result<Vec<Launch>, String> {
        let plan = self.launcher.plan(content.as_ref()?).await?;
        self.launcher.configure(plan.settings)?;
        Ok(plan.launches)
    }

    fn apply(&self, plan: Vec<Launch>, applied: &mut Applied) {
        let mut old = mem::take(&mut applied.entries);
        let pinning = self.launcher.settings().pinning;
        for launch in plan.into_iter().map(Arc::new) {
            let entry = match old.remove(&launch.name) {
                Some(unchanged) if unchanged.launch == launch && unchanged.pinning == pinning => unchanged,
                Some(replaced) => self.start(launch, Some(replaced)),
                None => {
                    let leaving = applied.leaving.remove(&launch.name);
                    self.start(launch, leaving)
                }
            };
            applied.entries.insert(entry.launch.name.clone(), entry);
        }
        for removed in old.values() {
            removed.stop();
        }
        applied.leaving.extend(old);
        applied.leaving.retain(|_, entry| !entry.has_ended());
    }

    fn start(&self, launch: Arc<Launch>, predecessor: Option<Arc<Entry>>) -> Arc<Entry> {
        Entry::start(launch, &self.launcher, predecessor.as_deref(), &self.tasks).into()
    }
}
