//! What all parts of the gateway share: its settings, its stores and its users.

mod setup;

use std::{
    env,
    path::{self, Path, PathBuf},
    sync::{Arc, OnceLock, PoisonError, RwLock},
};

use mcpo_tools_http::Clients;
use mcpo_tools_os::{
    files,
    project::{can_be_project, personal_name, scoped_name},
};
use mcpo_tools_runtime::{
    internal::{Engine, GatewaySettings, Launch, Plan},
    invoke::Invoker,
    python::Runtime,
    sandbox::Component,
    settings::{Pinning, Settings},
    target::Target,
    tool::offer,
};
use mcpo_tools_shared::{Code, Error, PROJECT_PLACEHOLDER, rules::Limits};
use mcpo_tools_store::{
    Audit, ConfinedStore, Home, SecretFile, Secrets,
    keys::{gateway_key, new_key},
};

use crate::{
    calls::{metrics::Metrics, request::Caller},
    confine::{protected::Protected, writable::Writable},
    credentials::commands::CredentialCommands,
    servers::startup_clock::StartupClock,
    settings::EffectiveSettings,
    trial::Trial,
    users::{loans::Loans, page_auth::PageAuth, registry::Users},
};

pub struct GatewayContext {
    pub config: PathBuf,
    pub key: String,
    pub users: Users,
    pub(crate) page_auth: PageAuth,
    pub(crate) loans: Loans,
    pub(crate) credential_commands: CredentialCommands,
    /// How our own tools reach this gateway, once it listens.
    pub(crate) own_target: Target,
    own_tools: OnceLock<Result<Arc<Invoker>, Error>>,
    /// What `up --env` adds to the variables of every server.
    pub added_variables: Vec<(String, String)>,
    pub(crate) metrics: Metrics,
    pub engine: Engine,
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) component: Arc<Component>,
    pub(crate) home: Home,
    /// Whether a client has started the gateway.
    pub(crate) is_shared: bool,
    /// Whether the gateway has, or has taken over, clients of `serve --up`, whose users can answer prompts.
    pub(crate) has_interactive_clients: bool,
    pub(crate) http: Clients,
    pub(crate) protected: Protected,
    /// If the gateway runs only to try one server.
    pub(crate) trial: Option<Trial>,
    /// The `write` lists of the config's confined servers.
    listed_writes: RwLock<Vec<String>>,
    /// The config's `projects` that a working folder can count as.
    listed_projects: RwLock<Vec<PathBuf>>,
    /// From flags and variables.
    given: Settings,
    /// With those of the config that is applied.
    effective: RwLock<EffectiveSettings>,
    /// The working folder at the start.
    folder: Option<PathBuf>,
    pub(crate) startup_clock: StartupClock,
}

impl GatewayContext {
    pub async fn new(
        settings: &Settings,
        runtime: Arc<Runtime>,
        component: Arc<Component>,
        home: Home,
    ) -> Result<Self, Error> {
        let config = settings.config_path.as_ref().unwrap_or(&home.config);
        let key = gateway_key(&home, settings.api_key.as_deref()).await?;
        let config = path::absolute(config).map_err(Error::io("find", config))?;
        let context = Self {
            protected: Protected::new(&config, &home, settings),
            users: Users::new(&home),
            page_auth: PageAuth::new(&home),
            loans: Loans::new(new_key().map_err(Error::internal)?),
            credential_commands: CredentialCommands::default(),
            own_target: Target::default(),
            own_tools: OnceLock::new(),
            added_variables: Vec::new(),
            metrics: Metrics::default(),
            config,
            key,
            engine: settings.engine(),
            runtime,
            component,
            home,
            is_shared: false,
            has_interactive_clients: false,
            http: Clients::default(),
            trial: None,
            listed_writes: RwLock::default(),
            listed_projects: RwLock::default(),
            given: settings.clone(),
            effective: RwLock::default(),
            folder: env::current_dir().ok(),
            startup_clock: StartupClock::default(),
        };
        context.check_pinning(settings.pinning.unwrap_or_default())?;
        Ok(context)
    }

    fn check_pinning(&self, pinning: Pinning) -> Result<(), Error> {
        if pinning == Pinning::Block && self.engine == Engine::Mcpo {
            return Err(Error::usage("only the built-in engine can enforce MCPO_PIN_TOOLS=block"));
        }
        Ok(())
    }

    pub(crate) fn settings(&self) -> EffectiveSettings {
        self.effective.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// What the gateway's own flags and variables impose on every caller.
    pub(crate) fn own_limits(&self) -> Limits {
        self.given.limits()
    }

    pub(crate) fn refuses_unknown_arguments(&self) -> bool {
        self.given.check_arguments != Some(false)
    }

    /// Whether a shared instance of this entry is told that it may ask.
    pub(crate) fn offers_elicitation(&self, launch: &Launch) -> bool {
        launch.elicitation.or(self.settings().elicitation).unwrap_or(self.has_interactive_clients)
    }

    /// Begins a line of the audit log, if the gateway keeps one.
    pub(crate) fn audit(&self, tool: &str, subject: &str, person: Option<&str>) -> Result<Option<Audit>, Error> {
        let begin =
            |path| Audit::begin(path, tool, Some(subject.into()), Some(self.key.clone())).map(|audit| audit.by(person));
        self.given.audit_log.as_deref().map(begin).transpose()
    }

    /// Whether the gateway's audit log is the one that has this identity.
    pub(crate) fn has_audit_log(&self, identity: &str) -> bool {
        self.given.audit_log.as_deref().and_then(Audit::identity).is_some_and(|own| own == identity)
    }

    /// Takes up the config's `gateway` section.
    pub fn configure(&self, section: GatewaySettings) -> Result<(), Error> {
        let settings = EffectiveSettings::new(&self.given, section);
        self.check_pinning(settings.pinning)?;
        *self.effective.write().unwrap_or_else(PoisonError::into_inner) = settings;
        Ok(())
    }

    pub(crate) fn confined_store(&self) -> ConfinedStore {
        ConfinedStore::new(&self.home, &self.config)
    }

    /// Takes up what the config says of confined servers.
    pub(crate) fn follow_confined(&self, plan: &Plan) {
        let writes = plan.launches.iter().filter_map(|launch| launch.confined_writes.clone()).flatten();
        *self.listed_writes.write().unwrap_or_else(PoisonError::into_inner) = writes.collect();
        self.confined_store().follow_config(&plan.local_servers());
    }

    /// What other projects' instances can write is on record from their start on.
    pub(crate) fn writable(&self, project: Option<&Path>) -> Result<Writable, Error> {
        let store = self.confined_store();
        let unreadable =
            |error| Code::IoError.because(format!("cannot read writable.json in {}: {error}", store.folder.display()));
        let real = store.ever_writable().map_err(unreadable)?.into_iter().chain([store.folder.clone()]).collect();
        let listed = self.listed_writes.read().unwrap_or_else(PoisonError::into_inner);
        let known = listed.iter().filter(|path| project.is_some() || !path.contains(PROJECT_PLACEHOLDER));
        Ok(Writable::new(real, known.map(|path| self.locate_in(path, project)).collect()))
    }

    /// Takes up the real paths of the config's `projects`.
    pub(crate) fn follow_projects(&self, folders: impl Iterator<Item = PathBuf>) {
        let folders = folders.filter(|folder| can_be_project(folder));
        *self.listed_projects.write().unwrap_or_else(PoisonError::into_inner) = folders.collect();
    }

    /// A working folder counts as the nearest folder above it that is under `projects` or has `.git`.
    pub(crate) fn project_of(&self, caller: &Caller) -> Option<PathBuf> {
        let folder = caller.project.as_deref()?;
        let Some(surroundings) = &caller.client.surroundings else { return Some(folder.into()) };
        let listed = self.listed_projects.read().unwrap_or_else(PoisonError::into_inner);
        let candidates = listed.iter().map(PathBuf::as_path).chain(surroundings.repository.as_deref().map(Path::new));
        let nearest =
            candidates.filter(|project| folder.starts_with(project)).max_by_key(|project| project.components().count());
        nearest.or((!surroundings.is_dot_folder).then_some(folder)).map(Path::to_owned)
    }

    /// The stored secrets that an entry uses.
    pub(crate) fn secrets(&self, launch: &Launch) -> Result<Secrets, Error> {
        if launch.secret_names.is_empty() {
            return Ok(Secrets::new());
        }
        let stored = SecretFile::new(&self.home).read()?;
        let project = launch.project_path();
        // A project's server takes that project's value, or else the one for all.
        let value = |name: &String| stored.get(&scoped_name(name, project.as_deref())).or(stored.get(name)).cloned();
        Ok(launch.secret_names.iter().filter_map(|name| Some((name.clone(), value(name)?))).collect())
    }

    /// The value of a secret of the config's `identity`, which may be written as `${…}`.
    pub(crate) async fn identity_secret(&self, written: Option<&str>) -> Result<Option<String>, Error> {
        let Some(written) = written else { return Ok(None) };
        let mut variables = self.variables();
        let mut secrets = SecretFile::new(&self.home).read()?;
        secrets.retain(|name, _| written.contains(&format!("${{secret:{name}")));
        let values = self.values_of(secrets, &mut Vec::new()).await?;
        variables.extend(values.into_iter().map(|(name, value)| (format!("secret:{name}"), value)));
        let value =
            self.component.expand_env_file_path(written, &variables).await.ok().filter(|value| !value.is_empty());
        value.map(Some).ok_or_else(|| Code::Forbidden.because("a secret of the gateway's identity is not set"))
    }

    /// What runs our few tools for a toolset, with the caps that suit a model. Most gateways never need it.
    pub(crate) fn own_tools(&self) -> Result<Arc<Invoker>, Error> {
        let load = || {
            let mut settings = self.given.clone();
            settings.max_result_chars.get_or_insert(offer::RESULT_CHARS);
            settings.preview_chars.get_or_insert(offer::PREVIEW_CHARS);
            Invoker::new(settings, self.home.clone(), true).map(Arc::new)
        };
        self.own_tools.get_or_init(load).clone()
    }

    /// The entry's per-user secrets that `person` has stored.
    pub(crate) fn own_secrets(&self, launch: &Launch, person: Option<&str>) -> Secrets {
        let stored = person.and_then(|_| SecretFile::new(&self.home).read().ok()).unwrap_or_default();
        let own = |name: &String| Some((name.clone(), stored.get(&personal_name(name, person))?.clone()));
        launch.personal_secret_names.iter().filter_map(own).collect()
    }

    /// A path of an entry's starts at the config's folder, or with `~` at the user's.
    pub(crate) fn locate(&self, path: &str) -> PathBuf {
        files::folder_of(&self.config).join(files::expand_home(path))
    }

    fn locate_in(&self, path: &str, project: Option<&Path>) -> PathBuf {
        self.locate(&path.replace(PROJECT_PLACEHOLDER, &project.map(Path::to_string_lossy).unwrap_or_default()))
    }

    pub async fn plan(&self, config: &[u8]) -> Result<Plan, Error> {
        self.component.plan(config, &self.variables()).await
    }

    /// The error says which of our own files a confined server would reach through that real path.
    pub fn check_grant(&self, real: &Path, is_written: bool) -> Result<(), Error> {
        self.protected.admit(real, real.into(), is_written).map(drop)
    }
}
