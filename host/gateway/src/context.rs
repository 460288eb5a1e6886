//! What it takes to start a server: the gateway's settings, and the steps from the config to a setup.

use std::{
    env,
    fs::File,
    io::{self, Read},
    path::{self, Path, PathBuf},
    sync::{Arc, OnceLock, PoisonError, RwLock},
};

use mcpo_tools_http::Clients;
use mcpo_tools_oauth::Account;
use mcpo_tools_os::{
    files,
    project::{can_be_project, personal_name, scoped_name},
};
use mcpo_tools_runtime::{
    internal::{
        Engine, EnvFile, GatewaySettings, Launch, Per, Person, Plan, Program, RestService, Runner, Setup, Start,
    },
    invoke::Invoker,
    python::Runtime,
    sandbox::Component,
    settings::{Pinning, Settings},
    target::Target,
    tool::offer,
};
use mcpo_tools_shared::{Code, Error, PROJECT_PLACEHOLDER, PROJECT_VARIABLE, limits, people::name_in, rules::Limits};
use mcpo_tools_store::{
    Audit, ConfinedStore, Home, Secret, SecretFile, Secrets,
    keys::{gateway_key, new_key},
};
use tokio::task::spawn_blocking;

use crate::{
    calls::{metrics::Metrics, request::Caller},
    confine::{
        protected::Protected,
        writable::{ResolveError, Writable},
    },
    credentials::commands::{CredentialCommands, Run},
    servers::{placement::Placement, startup_clock::StartupClock},
    settings::EffectiveSettings,
    trial::Trial,
    users::{loans::Loans, page_auth::PageAuth, registry::Users, sign_in::account_at},
};

/// One byte past the component's limit, so that it is the one to refuse.
const MAX_ENV_FILE_BYTES: u64 = limits::ENV_FILE_BYTES as u64 + 1;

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

    /// Servers start in this process's working folder, and `npx` and `uvx` fail in one that has been deleted.
    fn leave_deleted_folder(&self) {
        if env::current_dir().is_err() {
            let mut folders = self.folder.clone().into_iter().chain(env::home_dir()).chain([env::temp_dir()]);
            folders.any(|folder| env::set_current_dir(folder).is_ok());
        }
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

    /// The program that asks for a package's latest version. It is not confined, so no confined server may have a say in it.
    pub async fn lookup_program(&self, lookup: &Launch) -> Result<Program, Error> {
        if self.env_file(lookup, &self.variables(), None).await?.is_writable {
            return Err(
                Code::InvalidServerConfig.because("a confined server can write its envFile, so its index is not asked")
            );
        }
        match self.prepare(lookup, &Placement::default()).await?.0.runner {
            Runner::Program(program) => Ok(program),
            Runner::Remote(_) | Runner::Rest(_) | Runner::Mcpo(_) => Err(Error::internal("a lookup is no program")),
        }
    }

    /// What a person signs in to, for this server.
    pub async fn account(&self, launch: &Launch, person: Option<&str>) -> Result<Account, Error> {
        let cannot = |reason: &str| Code::LoginFailed.because(format!("cannot sign in to {}: {reason}", launch.name));
        if person.is_some() && launch.per != Per::User {
            return Err(
                cannot("all of its users share the owner's sign-in").hint("With per: \"user\", each has their own.")
            );
        }
        match self
            .prepare(launch, &Placement { person: person.map(Into::into), ..Placement::default() })
            .await
            .map_err(|error| cannot(&error.message))?
            .0
            .runner
        {
            Runner::Remote(remote) | Runner::Rest(RestService { remote, .. }) => {
                Ok(account_at(&self.home, launch, &remote, person))
            }
            Runner::Program(_) => {
                Err(cannot("it is a local program").hint("Give it its credentials in env or envFile."))
            }
            Runner::Mcpo(_) => Err(cannot("the engine is mcpo, which signs in by itself")),
        }
    }

    /// Done before each start, so that a changed `envFile` counts. Also gives the commands whose output it has used.
    pub(crate) async fn prepare(&self, launch: &Launch, placement: &Placement) -> Result<(Setup, Vec<Run>), Error> {
        self.leave_deleted_folder();
        let entry = launch.entry.as_ref().map_err(|reason| Code::InvalidServerConfig.because(reason))?;
        let project = placement.project.as_ref().map(|project| project.to_string_lossy());
        let values = &placement.key.values;
        let mut variables = self.variables_with(&values.named);
        variables.extend(project.map(|project| (PROJECT_VARIABLE.into(), project.into())));
        let env_file = self.env_file(launch, &variables, placement.project.as_deref()).await?;
        let mut runs = Vec::new();
        let mut secrets = self.secrets(launch)?;
        let mut person = None;
        if let Some(name) = &placement.person {
            // The owner's command must not run for a value that this person does not get.
            secrets.retain(|name, secret| {
                matches!(secret, Secret::Value(_)) || !launch.personal_secret_names.contains(name)
            });
            let own = self.values_of(self.own_secrets(launch, Some(name)), &mut runs).await?;
            person = Some(Person { name: name_in(name).into(), secrets: own });
        }
        let secrets = self.values_of(secrets, &mut runs).await?;
        variables.extend(secrets.into_iter().map(|(name, value)| (format!("secret:{name}"), value)));
        let inherited = self.further_variables(launch, values);
        let start = Start { environment: variables, env_file, inherited, person, engine: self.engine };
        let mut setup = self.component.prepare(launch, entry, &start).await?;
        self.add_helpers_headers(launch, &mut setup, &mut runs).await?;
        let mut cwd = setup.cwd.map(|cwd| self.locate(&cwd)).or(placement.folder.clone());
        if cwd.is_none() && self.is_shared && launch.is_local && launch.confined_writes.is_none() {
            cwd = Some(self.neutral_folder()?);
        }
        setup.cwd = cwd.map(|cwd| cwd.to_string_lossy().into());
        match &setup.cwd {
            Some(cwd) if !Path::new(cwd).is_dir() => {
                Err(Code::InvalidServerConfig.because(format!("its cwd {cwd} is not a folder")))
            }
            _ => Ok((setup, runs)),
        }
    }

    /// Where a server with no folder starts, if the gateway's own working folder is merely that of some client.
    fn neutral_folder(&self) -> Result<PathBuf, Error> {
        let folder = self.home.state.join("no-project");
        files::create_folder(&folder).map_err(Error::io("create", &folder))?;
        Ok(folder)
    }

    /// Reads the entry's `envFile` on another thread, since a password manager may serve the file as a pipe.
    async fn env_file(
        &self,
        launch: &Launch,
        variables: &[(String, String)],
        project: Option<&Path>,
    ) -> Result<EnvFile, Error> {
        let Some(written) = &launch.env_file else { return Ok(EnvFile { content: Vec::new(), is_writable: false }) };
        let path = self.locate(&self.component.expand_env_file_path(written, variables).await?);
        let writable = launch.confined_writes.as_ref().map(|_| self.writable(project)).transpose()?;
        let shown = path.display().to_string();
        let read = spawn_blocking(move || read_env_file(path, writable)).await.map_err(io::Error::other);
        read.flatten().map_err(|error| Code::IoError.because(format!("cannot read its envFile {shown}: {error}")))
    }
}

/// `writable` is for a confined server, which must not get the content of a file that it has pointed to.
fn read_env_file(path: PathBuf, writable: Option<Writable>) -> io::Result<EnvFile> {
    let planted =
        |link: &Path| io::Error::other(format!("a confined server may have made the link {}", link.display()));
    let real = match writable.as_ref().map(|writable| writable.resolve(&path)) {
        Some(Ok(real)) => real,
        Some(Err(ResolveError::Io(error))) => return Err(error),
        Some(Err(ResolveError::Planted(link))) => return Err(planted(&link)),
        None => path,
    };
    let file = File::open(&real)?;
    let is_writable = writable.is_some_and(|writable| writable.holds(&real));
    if is_writable && !files::is_open_at(&file, &real) {
        return Err(planted(&real));
    }
    let mut content = Vec::new();
    file.take(MAX_ENV_FILE_BYTES).read_to_end(&mut content)?;
    Ok(EnvFile { content, is_writable })
}
