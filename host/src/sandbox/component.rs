//! Our own component: what each instance of it may reach, and its tools.

use std::{
    mem,
    path::Path,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use tokio::{sync::OnceCell, task::spawn_blocking};

use super::{
    compiled::Wasm,
    guest::{Folder, Reach},
    instances::{Instance, Instances},
    network::Network,
    script::{Interpreter, Script},
};
use crate::{
    error::{Error, Fault},
    grant::{Files, Grant, grant},
    os::files,
    seam::Facts,
    settings::{Scope, Settings},
    store::{Home, Results, Stage, Stored, connecting},
    target::Target,
    tool::{Access, Call, Caller, Outcome, Privilege},
};

/// The build that has the seam as well as the tools.
const BUNDLED: Wasm = Wasm { bytes: include_bytes!("../../bundled.wasm"), fingerprint: env!("BUNDLED_FINGERPRINT") };
/// Where the guest sees the results folder.
const GUEST_RESULTS: &str = "/.mcpo-results";
const DEFAULT_REGISTRY: &str = "https://registry.modelcontextprotocol.io";

/// What a call is about. The guest gets only as much of it as its grant says.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub target: &'a Target,
    pub config: Option<&'a Stage>,
    pub caller: Caller,
}

impl<'a> Scene<'a> {
    /// For the host's own questions to a gateway.
    pub fn of(target: &'a Target) -> Self {
        Self { target, config: None, caller: Caller::model(Privilege::None) }
    }
}

/// A finished call.
pub struct Ran {
    pub outcome: Outcome,
    /// The results that it stored, which stay at least as long as this does.
    pub _stored: Vec<Stored>,
}

impl Ran {
    /// Takes a tool's result, with what its instance has handed over beside that.
    pub(super) fn collect(json: String, mut instance: Instance) -> Self {
        let guest = instance.store.data_mut();
        let mut outcome = Outcome::parse(json);
        outcome.images = mem::take(&mut guest.images).into();
        let stored = mem::take(&mut guest.stored);
        instance.drop_later();
        Self { outcome, _stored: stored }
    }
}

impl From<Outcome> for Ran {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, _stored: Vec::new() }
    }
}

pub struct Component {
    instances: Instances,
    settings: Settings,
    home: Home,
    results: Results,
    /// The copy of the config that reading tools share while the file stays the same.
    snapshot: Mutex<Option<Arc<Stage>>>,
    /// Loaded for the first script, so that nothing else pays for it.
    interpreter: OnceCell<Interpreter>,
}

impl Component {
    /// `many_calls` makes each call cheaper, at a cost in set-up.
    pub fn load(settings: &Settings, home: &Home, many_calls: bool) -> Result<Self, Error> {
        let instances = Instances::new(&BUNDLED, Some(&home.cache.join("compiled")), many_calls)
            .map_err(|error| Error(format!("cannot load the component: {error:#}")))?;
        let results = Results(settings.results_dir.clone().unwrap_or_else(|| home.cache.join("results")));
        Ok(Self {
            instances,
            settings: settings.clone(),
            home: home.clone(),
            results,
            snapshot: Mutex::default(),
            interpreter: OnceCell::new(),
        })
    }

    /// A copy of the config as it is now, to read.
    pub fn snapshot(&self, config: &Path) -> Result<Arc<Stage>, Fault> {
        let content = Stage::read(config);
        let mut snapshot = self.snapshot.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(stage) = snapshot.as_ref().filter(|stage| stage.holds(config, &content)) {
            return Ok(stage.clone());
        }
        self.instances.client.specs.clear();
        let stage = Arc::new(Stage::new(config, content, &self.home.cache)?);
        *snapshot = Some(stage.clone());
        Ok(stage)
    }

    pub async fn run(&self, call: &Call, grant: &Grant, scene: Scene<'_>) -> Result<Ran, Fault> {
        let mut reach = self.reach(grant, scene);
        reach.facts.origin.clone_from(&call.origin);
        if let Some(network) = &mut reach.network {
            network.progress.clone_from(&call.progress);
        }
        let mut instance = self.instances.start(reach).await?;
        let ran = Ran::collect(instance.call(call.tool.export, &call.values).await?, instance);

        // Of a config that the host could not read, the guest only saw that it had no file.
        match scene.config.and_then(Stage::unreadable) {
            Some(cause) if ran.outcome.error_code() == Some("io_error") => Err(cause),
            _ => Ok(ran),
        }
    }

    pub async fn start_script(&self) -> Result<Script, Fault> {
        let load = || async {
            let (engine, cache) = (self.instances.engine().clone(), self.home.cache.join("compiled"));
            spawn_blocking(move || Interpreter::load(&engine, &cache)).await?
        };
        let interpreter = self.interpreter.get_or_try_init(load).await;
        interpreter
            .map_err(|error| Fault::internal(format!("cannot load the script engine: {error:#}")))?
            .start(&self.instances)
            .await
    }

    fn reach(&self, grant: &Grant, Scene { target, config, caller }: Scene) -> Reach {
        let mut reach = Reach::nothing(grant.time);
        let mut settings = Settings {
            base_url: target.base_url.clone(),
            config_path: target.config.as_deref().map(files::with_slashes),
            results_dir: None,
            ..self.settings.clone()
        };
        if caller.wants_whole {
            settings.max_result_chars = Some(u32::MAX);
        }
        reach.network = match grant.registry {
            true => Network::registry(settings.registry_url.get_or_insert_with(|| DEFAULT_REGISTRY.into())),
            false => Network::new(target, grant),
        };
        if grant.config != Files::Hidden {
            reach.folders.extend(config.and_then(|stage| config_folder(stage, grant.config)));
        }
        match grant.results {
            Files::Write => reach.results = Some(self.results.clone()),
            Files::Read if files::create_folder(&self.results.0).is_ok() => {
                self.results.expire();
                settings.results_dir = Some(GUEST_RESULTS.into());
                reach.folders.push(Folder {
                    host: self.results.0.clone(),
                    guest: GUEST_RESULTS.into(),
                    writable: false,
                });
            }
            Files::Read | Files::Hidden => {}
        }
        reach.environment = settings.variables(&[Scope::Guest]);
        if caller.privilege.opens_gate() {
            reach.environment.push((Privilege::VARIABLE, Privilege::WORD.into()));
        }
        reach.facts = Facts {
            gateway: target.gateway.clone(),
            connecting: target.plain_url().map(|url| connecting::read(&self.home, url)).unwrap_or_default(),
            reader: caller.reader,
            shows_images: caller.shows_images,
            wants_raw: caller.wants_raw,
            runs_scripts: self.settings.allows_scripts(),
            origin: None,
        };
        reach
    }

    pub(super) async fn start_with(&self, grant: &Grant, scene: Scene<'_>) -> Result<Instance, Fault> {
        self.instances.start(self.reach(grant, scene)).await
    }

    /// An instance that can only compute.
    pub(super) async fn start_bare(&self) -> Result<Instance, Fault> {
        let grant = grant(Access::Nothing, None, Duration::ZERO, Privilege::None);
        self.instances.start(Reach::nothing(grant.time)).await
    }

    /// An instance for a function of the seam. It never has the privilege.
    pub(super) async fn start(&self, access: Access, wait: Duration, scene: Scene<'_>) -> Result<Instance, Fault> {
        let caller = Caller { privilege: Privilege::None, ..scene.caller };
        let grant = grant(access, None, wait, caller.privilege);
        self.start_with(&grant, Scene { caller, ..scene }).await
    }
}

/// The copy's folder under the real one's name, so that results name the real file.
pub fn config_folder(stage: &Stage, files: Files) -> Option<Folder> {
    let (copy, real) = stage.folders()?;
    let guest = files::with_slashes(real).to_string_lossy().into();
    Some(Folder { host: copy.into(), guest, writable: files == Files::Write })
}
