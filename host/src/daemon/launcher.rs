//! What it takes to start a server: the gateway's settings, and the steps from the config to a setup.

use std::{
    env,
    ffi::OsString,
    fs::File,
    io::Read,
    path::{self, Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use tokio::task::spawn_blocking;

use super::{crowd::Crowd, journal::Journal, protected::Protected};
use crate::{
    child,
    error::Fault,
    oauth::Account,
    os::files,
    python::Runtime,
    sandbox::Component,
    seam::{Engine, Launch, Runner, Setup},
    settings::{Pinning, Settings},
    store::{Home, Memory, SecretFile, Secrets, keys::gateway_key},
};

/// One byte past the component's limit, so that it is the one to refuse.
const MAX_ENV_FILE_BYTES: u64 = (1 << 20) + 1;

pub struct Launcher {
    pub config: PathBuf,
    pub key: String,
    pub(super) engine: Engine,
    pub(super) is_lazy: bool,
    pub(super) idle: Option<Duration>,
    pub(super) runtime: Arc<Runtime>,
    pub(super) component: Arc<Component>,
    pub(super) home: Home,
    pub(super) pinning: Pinning,
    pub(super) protected: Protected,
    /// What servers inherit.
    pub(super) environment: Vec<(OsString, OsString)>,
    pub(super) crowd: Crowd,
}

/// One run of one server.
pub struct Task<'a> {
    pub launcher: &'a Launcher,
    pub name: &'a str,
    pub enabled_tools: Option<&'a Vec<String>>,
    pub setup: Setup,
    pub journal: Journal,
    pub memory: Arc<Memory>,
}

impl Launcher {
    pub fn new(
        settings: &Settings,
        runtime: Arc<Runtime>,
        component: Arc<Component>,
        home: Home,
    ) -> Result<Self, Fault> {
        let config = settings.config_path.as_ref().unwrap_or(&home.config);
        let key = gateway_key(&home, settings.api_key.as_deref())?;
        let config = path::absolute(config).map_err(Fault::io("find", config))?;
        let pinning = settings.pinning.unwrap_or_default();
        if pinning == Pinning::Block && settings.engine() == Engine::Mcpo {
            return Err(Fault::usage("only the built-in engine can enforce MCPO_PIN_TOOLS=block"));
        }
        Ok(Self {
            protected: Protected::new(&config, &home, settings),
            config,
            pinning,
            environment: with_own_folder(child::environment(Some(&key))),
            key,
            engine: settings.engine(),
            is_lazy: settings.lazy.unwrap_or(false),
            idle: settings.idle,
            runtime,
            component,
            home,
            crowd: Crowd::default(),
        })
    }

    /// What `${VAR}` is expanded from.
    pub(super) fn variables(&self) -> Vec<(String, String)> {
        let variables = child::without_secrets(Some(&self.key)).into_iter();
        variables.map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into())).collect()
    }

    /// The stored secrets that an entry uses.
    pub(super) fn secrets(&self, launch: &Launch) -> Result<Secrets, String> {
        if launch.secret_names.is_empty() {
            return Ok(Secrets::new());
        }
        let mut secrets = SecretFile::new(&self.home).read().map_err(|fault| fault.message)?;
        secrets.retain(|name, _| launch.secret_names.contains(name));
        Ok(secrets)
    }

    /// A path of an entry's starts at the config's folder, or with `~` at the user's.
    pub(super) fn locate(&self, path: &str) -> PathBuf {
        files::folder_of(&self.config).join(files::expand_home(path))
    }

    pub async fn plan(&self, config: &[u8]) -> Result<Vec<Launch>, String> {
        self.component.plan(config, &self.variables()).await.map_err(|fault| fault.message.into())
    }

    /// What a person signs in to, for this server.
    pub async fn account(&self, launch: &Launch) -> Result<Account, Fault> {
        let cannot = |reason: &str| Fault::new("login_failed", format!("cannot sign in to {}: {reason}", launch.name));
        match self.prepare(launch).await.map_err(|reason| cannot(&reason))?.runner {
            Runner::Remote(remote) => Ok(Account::new(&self.home, &launch.name, &remote)),
            Runner::Program(_) => {
                Err(cannot("it is a local program").hint("Give it its credentials in env or envFile."))
            }
            Runner::Mcpo(_) => Err(cannot("the engine is mcpo, which signs in by itself")),
        }
    }

    /// Done before each start, so that a changed `envFile` counts.
    pub async fn prepare(&self, launch: &Launch) -> Result<Setup, String> {
        let entry = launch.entry.as_ref()?;
        let env_file = match &launch.env_file {
            Some(path) => read_env_file(self.locate(path)).await?,
            None => Vec::new(),
        };
        let mut variables = self.variables();
        variables.extend(self.secrets(launch)?.into_iter().map(|(name, value)| (format!("secret:{name}"), value)));
        let prepared = self.component.prepare(&launch.name, entry, &variables, &env_file, self.engine).await;
        let mut setup = prepared.map_err(|fault| fault.message)?;
        setup.cwd = setup.cwd.map(|cwd| self.locate(&cwd).to_string_lossy().into());
        match &setup.cwd {
            Some(cwd) if !Path::new(cwd).is_dir() => Err(format!("its cwd {cwd} is not a folder")),
            _ => Ok(setup),
        }
    }
}

/// On another thread, since a password manager may serve the file as a pipe.
async fn read_env_file(path: PathBuf) -> Result<Vec<u8>, String> {
    let read = move || {
        let mut content = Vec::new();
        match File::open(&path).and_then(|file| file.take(MAX_ENV_FILE_BYTES).read_to_end(&mut content)) {
            Ok(_) => Ok(content),
            Err(error) => Err(format!("cannot read its envFile {}: {error}", path.display())),
        }
    };
    spawn_blocking(read).await.map_err(|error| error.to_string())?
}

/// Adds this program's folder to the end of `PATH`. A desktop client starts us with a short one, which
/// lacks the `uvx` that was installed beside us.
fn with_own_folder(mut variables: Vec<(OsString, OsString)>) -> Vec<(OsString, OsString)> {
    if let Ok(program) = env::current_exe()
        && let Some((_, search_path)) = variables.iter_mut().find(|(name, _)| name.eq_ignore_ascii_case("PATH"))
        && let Ok(longer) = env::join_paths(env::split_paths(search_path).chain([files::folder_of(&program).into()]))
    {
        *search_path = longer;
    }
    variables
}
