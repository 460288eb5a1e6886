//! The one loop that brings the servers in line with the config.

use std::{
    collections::{BTreeMap, BTreeSet},
    convert::Infallible,
    hash::{DefaultHasher, Hash, Hasher},
    mem,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use mcpo_tools_os::{
    files::{self, Fingerprint},
    project::scoped_name,
};
use mcpo_tools_protocol::variables::Wanted;
use mcpo_tools_runtime::internal::{CallError, Launch, Per, Plan};
use mcpo_tools_shared::Error;
use mcpo_tools_store::{ConfigCopy, Revision, SecretFile};
use tokio::sync::{Mutex, MutexGuard};
use tokio_util::task::TaskTracker;

use super::{
    definition::Definition,
    directory::{Directory, Resolved},
    entry::Entry,
    instance::State,
    rulebook::Rulebook,
};
use crate::{
    calls::request::{Caller, DocumentRequest},
    context::GatewayContext,
    users::{environments::Environments, identities::Identities, presence::Presence},
};

/// Each request looks at the file too, so this only bounds how long an edit waits when there is none.
const POLL: Duration = Duration::from_secs(1);
/// An editor that saves by truncating or renaming leaves the file empty or missing for a moment.
const BLANK_TIME: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Applied {
    /// The config file's fingerprint when it was last read. The outer `None` is for a file not yet read.
    fingerprint: Option<Option<Fingerprint>>,
    /// Whether a second reading has shown the same fingerprint. Until then it may hide a write.
    confirmed: bool,
    /// The last content that was acted on or reported.
    content: Option<Result<Vec<u8>, Error>>,
    /// Why that content was not applied.
    refusal: Option<Error>,
    blank_since: Option<Instant>,
    secrets: Option<Revision>,
    directory: Directory,
    identities: Arc<Identities>,
    /// What the entries take from a caller's variables.
    wanted_variables: Arc<Wanted>,
    /// Removed servers that are still stopping, which a new one of that name must wait for.
    leaving: BTreeMap<String, Arc<Entry>>,
}

pub struct Supervisor {
    pub context: Arc<GatewayContext>,
    applied: Mutex<Applied>,
    pub presence: Presence,
    pub environments: Environments,
    is_stopped: AtomicBool,
    tasks: TaskTracker,
}

impl Supervisor {
    pub fn new(context: GatewayContext) -> Self {
        Self {
            context: context.into(),
            applied: Mutex::default(),
            presence: Presence::default(),
            environments: Environments::default(),
            is_stopped: AtomicBool::new(false),
            tasks: TaskTracker::new(),
        }
    }

    /// Polls, because file events miss symlinks, bind mounts and network folders.
    pub async fn watch(self: Arc<Self>) -> Infallible {
        loop {
            self.context.users.refresh();
            self.environments.forget_unused();
            let mut applied = self.applied.lock().await;
            if !applied.confirmed || self.has_changed(&applied) {
                self.reconcile(&mut applied).await;
            }
            self.follow_secrets(&mut applied);
            applied.directory.entries.values().for_each(|entry| entry.sweep(&self.presence));
            drop(applied);
            tokio::time::sleep(POLL).await;
        }
    }

    pub async fn resolve(&self, caller: &Caller, name: &str) -> Result<Resolved, CallError> {
        let applied = self.as_checked().await;
        if self.is_stopped() { Err(CallError::Stopping) } else { applied.directory.resolve(name, caller) }
    }

    pub async fn rulebook(&self) -> Rulebook {
        self.current().await.directory.rulebook.clone()
    }

    /// Each request begins with this, and so with a look at the config and the secrets.
    pub async fn identities(&self) -> Arc<Identities> {
        self.current().await.identities.clone()
    }

    /// Where a person finds the page. The owner has `mcpo-tools open`.
    pub async fn page_for(&self, caller: &Caller) -> Option<String> {
        caller.user.person()?;
        self.identities().await.team.public_url.clone()
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed)
    }

    pub async fn visible(&self, caller: &Caller) -> Vec<Arc<Entry>> {
        self.current().await.directory.visible(caller)
    }

    /// Why the config file, as it is now, has not been applied.
    pub async fn refusal(&self) -> Option<Error> {
        self.current().await.refusal.clone()
    }

    /// Each instance's server and state.
    pub async fn states(&self) -> Vec<(String, &'static str)> {
        let applied = self.current().await;
        let instances = applied.directory.entries.values().flat_map(|entry| entry.instances());
        instances.map(|instance| (instance.definition.launch.name.clone(), instance.state.borrow().name())).collect()
    }

    /// Whether this client should show that it is there, and does not yet.
    pub fn wants_presence(&self, client: &str) -> bool {
        !self.presence.has(client)
    }

    pub async fn wanted_variables(&self) -> Arc<Wanted> {
        self.as_checked().await.wanted_variables.clone()
    }

    /// The names of the servers with a running instance that a connected client has used, sorted.
    pub async fn servers_in_use(&self) -> Vec<String> {
        let applied = self.current().await;
        let instances = applied.directory.entries.values().flat_map(|entry| entry.instances());
        let in_use = instances
            .filter(|instance| matches!(*instance.state.borrow(), State::Ready(..)) && instance.has_connected_client());
        BTreeSet::from_iter(in_use.map(|instance| instance.definition.launch.name.clone())).into_iter().collect()
    }

    /// Passes a client's roots on to its own instances.
    pub async fn tell_roots(&self, caller: &Caller) {
        for entry in self.current().await.directory.entries.values() {
            if entry.definition.launch.per == Per::Client && caller.client.abilities.has_roots() {
                entry.tell_roots(caller);
            }
        }
    }

    /// Costs the servers nothing, and differs whenever one has come, gone or changed its state.
    pub async fn pulse(&self) -> String {
        let mut hasher = DefaultHasher::new();
        let applied = self.current().await;
        applied.content.as_ref().map(|content| content.as_ref().map_err(|error| &error.message)).hash(&mut hasher);
        for instance in applied.directory.entries.values().flat_map(|entry| entry.instances()) {
            (Arc::as_ptr(&instance), mem::discriminant(&*instance.state.borrow())).hash(&mut hasher);
        }
        for entry in applied.directory.entries.values() {
            entry.definition.saved_spec(None).spec().map(|spec| spec.as_ptr()).hash(&mut hasher);
        }
        hasher.finish().to_string()
    }

    /// Starts each instance of a server afresh, or the caller's if it has none. False if there is no such server.
    pub async fn restart(&self, caller: &Caller, name: &str) -> bool {
        let mut applied = self.current().await;
        let Ok(Resolved { entry: old, .. }) = applied.directory.resolve(name, caller) else {
            return false;
        };
        let running = old.instances();
        self.context.credential_commands.forget_all();
        self.context.metrics.count_restart(name);
        let entry = self.start(old.definition.launch.clone(), Some(old));
        for instance in &running {
            let _ = entry.find_or_start(instance.placement_now());
        }
        if running.is_empty() {
            let _ = entry.instance_for(caller);
        }
        entry.instances().iter().for_each(|instance| instance.touch());
        applied.directory.entries.insert(entry.definition.store_name.clone(), entry);
        true
    }

    /// Takes the marks of changed tools out of a server's saved spec, after an approval. No process is restarted.
    pub async fn relist(&self, caller: &Caller, name: &str) {
        let Ok(Resolved { entry, .. }) = self.resolve(caller, name).await else { return };
        let running = entry.instances().into_iter().find_map(|instance| match &*instance.state.borrow() {
            State::Ready(backend, _) if instance.placement.person.is_none() => Some(backend.clone()),
            _ => None,
        });
        let request = DocumentRequest { server: name.into(), name: "openapi.json".into(), waits: true, is_fresh: true };
        match running {
            Some(backend) => drop(backend.document(&request).await),
            None => entry.instance_for(caller).iter().for_each(|instance| instance.touch()),
        }
    }

    /// Every entry, whoever may see it.
    pub async fn entries(&self) -> Vec<Arc<Entry>> {
        self.current().await.directory.entries.values().cloned().collect()
    }

    /// The projects that the config names or that a server runs in.
    pub async fn projects(&self) -> BTreeSet<PathBuf> {
        let Directory { entries, rulebook } = &self.current().await.directory;
        let instances = entries.values().flat_map(|entry| entry.instances());
        let in_use = instances.filter_map(|instance| instance.placement.project.clone());
        rulebook.projects.iter().map(|project| project.folder.clone()).chain(in_use).collect()
    }

    /// Starts the instances afresh that use the caller's sign-in to a server.
    pub async fn follow_sign_in(&self, caller: &Caller, server: &str) {
        match caller.user.store_name() {
            Some(person) => self.stop_instances_of(person, server).await,
            None => _ = self.restart(caller, server).await,
        }
    }

    /// The person's next request starts their instances of a server afresh. No one else's is touched.
    pub async fn stop_instances_of(&self, person: &str, server: &str) {
        let applied = self.current().await;
        let entries = applied.directory.entries.values().filter(|entry| entry.definition.launch.name == server);
        for instance in entries.flat_map(|entry| entry.instances()) {
            if instance.placement.person.as_deref() == Some(person) {
                instance.stop();
            }
        }
    }

    pub async fn stop(&self) {
        let mut applied = self.applied.lock().await;
        self.is_stopped.store(true, Ordering::Relaxed);
        for entry in mem::take(&mut applied.directory.entries).values() {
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

    /// As of the look with which the request began.
    async fn as_checked(&self) -> MutexGuard<'_, Applied> {
        let mut applied = self.applied.lock().await;
        if applied.fingerprint.is_none() {
            self.reconcile(&mut applied).await;
        }
        applied
    }

    /// For a call that has waited since its request began.
    pub async fn refresh(&self) {
        drop(self.current().await);
    }

    /// Restarts the servers that use a secret which has changed.
    fn follow_secrets(&self, applied: &mut Applied) {
        let revision = SecretFile::new(&self.context.home).revision();
        if mem::replace(&mut applied.secrets, revision) == revision {
            return;
        }
        for entry in applied.directory.entries.values_mut() {
            if self.context.secrets(&entry.definition.launch).is_ok_and(|secrets| secrets != entry.secrets) {
                *entry = self.start(entry.definition.launch.clone(), Some(entry.clone()));
            }
            for instance in entry.instances() {
                let person = instance.placement.person.as_deref();
                if instance.own_secrets != self.context.own_secrets(&entry.definition.launch, person) {
                    instance.stop();
                }
            }
        }
    }

    fn has_changed(&self, applied: &Applied) -> bool {
        applied.fingerprint != Some(files::fingerprint(&self.context.config))
    }

    async fn reconcile(&self, applied: &mut Applied) {
        let fingerprint = Some(files::fingerprint(&self.context.config));
        let content =
            ConfigCopy::read(&self.context.config).map(|file| file.map(|file| file.bytes).unwrap_or_default());
        let blank = content.as_ref().is_ok_and(|bytes| bytes.trim_ascii().is_empty());
        applied.blank_since = blank.then(|| applied.blank_since.unwrap_or_else(Instant::now));
        let settling = applied.blank_since.is_some_and(|since| since.elapsed() < BLANK_TIME);
        if !self.is_stopped() && !settling && applied.content.as_ref() != Some(&content) {
            let old_path = self.context.settings().path;
            let planned = self.plan(&content).await;
            applied.refusal = planned.as_ref().err().cloned();
            match planned {
                Ok((plan, rulebook)) => self.apply(plan, rulebook, self.context.settings().path != old_path, applied),
                Err(error) => {
                    tracing::warn!("{}: {error}. The servers stay as they are.", self.context.config.display())
                }
            }
            applied.content = Some(content);
        }
        applied.confirmed = !settling && applied.fingerprint == fingerprint;
        applied.fingerprint = fingerprint;
    }

    async fn plan(&self, content: &Result<Vec<u8>, Error>) -> Result<(Plan, Rulebook), Error> {
        let plan = self.context.plan(content.as_ref().map_err(Error::clone)?).await?;
        let rulebook = Rulebook::new(&plan, self.context.own_limits())?;
        self.context.configure(plan.settings.clone())?;
        self.context.follow_confined(&plan);
        Ok((plan, rulebook))
    }

    /// A server that has failed may have lacked only what is on a new path.
    fn apply(&self, plan: Plan, rulebook: Rulebook, has_new_path: bool, applied: &mut Applied) {
        if applied.identities.team != rulebook.team {
            applied.identities = Identities::new(rulebook.team.clone(), &applied.identities).into();
        }
        let mut old = mem::take(&mut applied.directory).entries;
        let pinning = self.context.settings().pinning;
        let wanted = |launch| match &self.context.trial {
            Some(trial) => trial.adapt(launch),
            None => Some(launch),
        };
        for launch in plan.launches.into_iter().filter_map(wanted).map(Arc::new) {
            let name = scoped_name(&launch.name, launch.project_path().as_deref());
            let is_kept = |entry: &Entry| {
                entry.definition.launch == launch
                    && entry.definition.pinning == pinning
                    && entry.definition.offers_elicitation == self.context.offers_elicitation(&launch)
                    && !(has_new_path && entry.has_failed())
            };
            let entry = match old.remove(&name).or_else(|| applied.directory.entries.remove(&name)) {
                Some(unchanged) if is_kept(&unchanged) => unchanged,
                replaced => self.start(launch, replaced.or_else(|| applied.leaving.remove(&name))),
            };
            applied.directory.entries.insert(name, entry);
        }
        let wanted = applied.directory.entries.values().flat_map(|entry| &entry.definition.variables.wanted);
        applied.wanted_variables = Arc::new(wanted.cloned().collect());
        self.context.follow_projects(rulebook.projects.iter().map(|project| project.folder.clone()));
        applied.directory.rulebook = rulebook;
        for removed in old.values() {
            removed.stop();
        }
        applied.leaving.extend(old);
        applied.leaving.retain(|_, entry| !entry.has_ended());
    }

    fn start(&self, launch: Arc<Launch>, predecessor: Option<Arc<Entry>>) -> Arc<Entry> {
        Entry::start(
            Definition::new(launch, self.context.clone(), self.presence.clone()),
            predecessor.as_deref(),
            self.tasks.clone(),
        )
        .into()
    }
}
