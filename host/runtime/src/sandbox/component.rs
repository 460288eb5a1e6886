//! Our own component: what each instance of it may reach, and its tools.

use std::{mem, path::Path, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::FutureExt;
use mcpo_tools_os::files;
use mcpo_tools_protocol::client_info::Root;
use mcpo_tools_shared::{Code, Error, defaults};
use mcpo_tools_store::{ConfigCopy, Home, Results, Shapes, StoredResult, Sweeper, connecting};
use serde_json::json;
use tokio::{sync::OnceCell, task::spawn_blocking};
use wasmtime::Engine;

use super::{
    compiled::{Wasm, embed},
    guest::{Capabilities, Folder, Limiter, ShapeAccess},
    kept::Kept,
    outbound::{GuestClient, Network},
    pool::{InstancePool, WasmInstance},
    quota::Quota,
    script::{Interpreter, Script},
    search_indexes::SearchIndexes,
    snapshot::Snapshots,
};
use crate::{
    grant::{Files, Grant, grant},
    internal::{CallContext, PerCall, PerCallPre},
    settings::{Scope, Settings},
    target::Target,
    tool::{Access, Call, CallOptions, Outcome, Privilege},
};

/// The build that has the internal interface as well as the tools.
static BUNDLED: Wasm = embed!("bundled");
/// Where the guest sees the results folder.
const GUEST_RESULTS: &str = "/.mcpo-results";

/// What a call is about. The guest gets only as much of it as its grant says.
#[derive(Clone, Copy)]
pub struct CallScope<'a> {
    pub target: &'a Target,
    pub config: Option<&'a ConfigCopy>,
    pub options: CallOptions,
}

impl<'a> CallScope<'a> {
    /// For the host's own questions to a gateway.
    pub fn of(target: &'a Target) -> Self {
        Self { target, config: None, options: CallOptions::model(Privilege::None) }
    }
}

/// A finished call.
pub struct Finished {
    pub outcome: Outcome,
    /// The results that it stored, which stay at least as long as this does.
    pub stored: Vec<StoredResult>,
}

impl From<Outcome> for Finished {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, stored: Vec::new() }
    }
}

pub struct Component {
    pub(super) pool: Arc<InstancePool>,
    shapes: Arc<Shapes>,
    /// A process that makes one call has no use for them.
    indexes: Option<Arc<SearchIndexes>>,
    settings: Settings,
    home: Home,
    results: Results,
    sweeper: Sweeper,
    snapshots: Snapshots,
    interpreter: OnceCell<Interpreter>,
    pub(super) per_call: OnceCell<PerCallPre<Limiter>>,
    pub(super) kept_per_call: Kept<PerCall>,
}

impl Component {
    /// `many_calls` makes each call cheaper, at a cost in set-up.
    pub fn load(settings: &Settings, home: &Home, many_calls: bool) -> Result<Self, Error> {
        let pool = InstancePool::new(&BUNDLED, Some(&home.cache.join("compiled")), many_calls)
            .map_err(|error| Error::internal(format!("cannot load the component: {error:#}")))?;
        let results = Results::new(home, settings.results_dir.clone());
        let sweeper = Sweeper::new(results.clone());
        sweeper.sweep_if_due();
        let pool = Arc::new(pool);
        let builder = pool.clone();
        let build = move |server, spec| build_index(builder.clone(), server, spec).boxed();
        Ok(Self {
            pool,
            shapes: Shapes::new(home).into(),
            indexes: many_calls.then(|| SearchIndexes::new(Box::new(build)).into()),
            settings: settings.clone(),
            home: home.clone(),
            results,
            sweeper,
            snapshots: Snapshots::default(),
            interpreter: OnceCell::new(),
            per_call: OnceCell::new(),
            kept_per_call: Kept::new(),
        })
    }

    /// A copy of the config as it is now, to read.
    pub fn snapshot(&self, config: &Path) -> Arc<ConfigCopy> {
        self.snapshots.current(config, || self.forget_specs())
    }

    pub async fn run(&self, call: &Call, grant: &Grant, scope: CallScope<'_>) -> Result<Finished, Error> {
        self.expire_results();
        if let Some(id) = call.text("result_id").filter(|_| grant.results == Files::Read) {
            self.results_of(scope.target).fetch(id).await.map_err(Error::io("fetch the result", id))?;
        }
        let mut capabilities = self.capabilities(grant, scope)?;
        capabilities.call_context.origin.clone_from(&call.origin);
        capabilities.call_context.approvals.clone_from(&call.approvals);
        if let (Some(network), Some(listener)) = (&mut capabilities.network, &call.listener) {
            capabilities.clock = listener.clock.clone();
            network.listener = Some(listener.clone());
        }
        let mut instance = self.pool.start(capabilities).await?;
        let ran = self.collect(instance.call(call.tool.export, &call.values).await?, instance);
        self.share(&ran, scope.target).await;

        // If the host could not read the config, the guest only saw a missing file. Report the real cause.
        match scope.config.and_then(ConfigCopy::unreadable) {
            Some(cause) if ran.outcome.code() == Some(Code::IoError) => Err(cause),
            _ => Ok(ran),
        }
    }

    /// Takes a tool's result, with what its instance has handed over beside that.
    pub(super) fn collect(&self, json: String, mut instance: WasmInstance) -> Finished {
        let guest = instance.store.data_mut();
        let mut outcome = Outcome::parse(json);
        outcome.images = mem::take(&mut guest.images).into();
        let stored = mem::take(&mut guest.stored);
        self.pool.replace_later(instance);
        Finished { outcome, stored }
    }

    fn results_of(&self, target: &Target) -> Results {
        self.results.of_person(target.person.as_deref().unwrap_or_default())
    }

    /// Lets other replicas read the results that a call has stored. This one can read them even if that fails.
    pub(super) async fn share(&self, finished: &Finished, target: &Target) {
        for stored in &finished.stored {
            if let Err(error) = self.results_of(target).share(&stored.id).await {
                tracing::warn!("A result is stored on this replica only: {error}");
            }
        }
    }

    pub fn http(&self) -> &Arc<GuestClient> {
        &self.pool.client
    }

    /// Returns at once, and may be called as often as is convenient.
    pub fn expire_results(&self) {
        self.sweeper.sweep_if_due();
    }

    pub fn forget_specs(&self) {
        self.pool.client.specs.clear();
    }

    /// Waits up to `wait` for other scripts to end.
    pub async fn start_script(&self, wait: Duration) -> Result<Script, Error> {
        self.load_once(&self.interpreter, "the script engine", Interpreter::load).await?.start(&self.pool, wait).await
    }

    /// Loads another component at its first use, so that nothing else pays for it.
    pub(super) async fn load_once<'a, T: Send + 'static>(
        &self,
        cell: &'a OnceCell<T>,
        name: &str,
        load: fn(&Engine, &Path, bool) -> wasmtime::Result<T>,
    ) -> Result<&'a T, Error> {
        let loading = || async {
            let engine = self.pool.engine().clone();
            let cache = self.home.cache.join("compiled");
            let runs_long = self.pool.runs_long;
            spawn_blocking(move || load(&engine, &cache, runs_long)).await?
        };
        cell.get_or_try_init(loading).await.map_err(|error| Error::internal(format!("cannot load {name}: {error:#}")))
    }

    fn capabilities(
        &self,
        grant: &Grant,
        CallScope { target, config, options }: CallScope,
    ) -> Result<Capabilities, Error> {
        // A gateway of another protocol number may misread an edit of its config, as it may a request.
        if let Some(mismatch) = target.mismatch.as_ref().filter(|_| grant.config != Files::Hidden) {
            return Err(mismatch.clone());
        }
        let mut capabilities = Capabilities::nothing(grant.time);
        let mut settings = Settings {
            base_url: target.base_url.clone(),
            config_path: target.config.as_deref().map(files::with_slashes),
            results_dir: None,
            ..self.settings.clone()
        };
        if options.is_scripted {
            capabilities.quota = Quota::ScriptCalls;
        }
        if options.wants_whole {
            settings.max_result_chars = Some(u32::MAX);
        }
        capabilities.network = match grant.registry {
            true => Network::registry(settings.registry_url.get_or_insert_with(|| defaults::REGISTRY_URL.into())),
            false => Network::new(target, grant),
        };
        if grant.get.is_some() {
            // The address of an `up` can change between its runs.
            let gateway = target.config.as_ref().map_or(json!(target.base_url), |path| json!(path.to_string_lossy()));
            let caller = json!([gateway, target.person, self.settings.api_key]).to_string();
            capabilities.shapes = Some(ShapeAccess { store: self.shapes.clone(), caller, called: grant.post.clone() });
            capabilities.indexes.clone_from(&self.indexes);
        }
        if grant.config != Files::Hidden {
            capabilities.folders.extend(config.and_then(|copy| config_folder(copy, grant.config)));
            capabilities.config = config.filter(|_| capabilities.folders.is_empty()).map(|copy| copy.original.clone());
        }
        let results = self.results_of(target);
        match grant.results {
            Files::Write => capabilities.results = Some(results),
            Files::Read if files::create_folder(&results.folder).is_ok() => {
                results.expire();
                settings.results_dir = Some(GUEST_RESULTS.into());
                capabilities.folders.push(Folder {
                    host: results.folder,
                    guest: GUEST_RESULTS.into(),
                    writable: false,
                });
            }
            Files::Read | Files::Hidden => {}
        }
        capabilities.environment = settings.variables(&[Scope::Guest]);
        capabilities.environment.extend(options.privilege.variable());
        capabilities.call_context = CallContext {
            gateway: target.gateway.clone(),
            connecting: target.plain_url().map(|url| connecting::read(&self.home, url)).unwrap_or_default(),
            reader: options.reader,
            shows_images: options.shows_images,
            wants_raw: options.wants_raw,
            fills_defaults: options.fills_defaults,
            body_form: options.body_form,
            runs_scripts: self.settings.allows_scripts(),
            origin: None,
            can_confine: target.can_confine,
            has_named_key: target.person.is_some() || target.client.toolset.is_some(),
            approvals: Vec::new(),
            caller_rules: serde_json::to_string(&target.caller_rules()).ok(),
        };
        capabilities.project.clone_from(&target.client.project);
        capabilities.further_roots = target.client.further_roots().filter_map(Root::path).collect();
        Ok(capabilities)
    }

    pub(super) async fn start_with(&self, grant: &Grant, scope: CallScope<'_>) -> Result<WasmInstance, Error> {
        self.pool.start(self.capabilities(grant, scope)?).await
    }

    /// An instance that can only compute.
    pub(super) async fn start_bare(&self) -> Result<WasmInstance, Error> {
        self.pool.start(bare()).await
    }

    /// A wasm instance for a function of the internal interface. The instance is never privileged.
    pub(super) async fn start(
        &self,
        access: Access,
        wait: Duration,
        scope: CallScope<'_>,
    ) -> Result<WasmInstance, Error> {
        let options = CallOptions { privilege: Privilege::None, ..scope.options };
        let grant = grant(access, None, wait, options.privilege);
        self.start_with(&grant, CallScope { options, ..scope }).await
    }
}

pub(super) fn bare_time() -> Duration {
    grant(Access::Nothing, None, Duration::ZERO, Privilege::None).time
}

fn bare() -> Capabilities {
    Capabilities { quota: Quota::Pure, ..Capabilities::nothing(bare_time()) }
}

async fn build_index(pool: Arc<InstancePool>, server: String, spec: Bytes) -> Option<Vec<u8>> {
    let mut instance = pool.start(bare()).await.ok()?;
    let search = instance.internal(|indices, store, instance| indices.search.load(store, instance)).ok()?;
    instance.bounds.enforce(search.call_index(&mut instance.store, &server, &spec)).await.ok()?
}

/// The copy's folder under the real one's name, so that results name the real file.
pub fn config_folder(config: &ConfigCopy, files: Files) -> Option<Folder> {
    let (copy, real) = config.folders()?;
    let guest = files::with_slashes(real).to_string_lossy().into();
    Some(Folder { host: copy.into(), guest, writable: files == Files::Write })
}
