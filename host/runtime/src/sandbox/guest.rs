//! What one instance owns, and the imports through which it reaches that.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use mcpo_tools_os::project;
use mcpo_tools_protocol::clock::CallClock;
use mcpo_tools_shared::WORD_TABLE;
use mcpo_tools_store::{ConfigContent, Results, Shapes, StoredResult};
use serde_json::json;
use wasmtime::{
    ResourceLimiter, StoreContextMut,
    component::{HasSelf, Linker, ResourceTable, WasmList},
};
use wasmtime_wasi::{FsPerms, HostMonotonicClock, WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use super::{
    engine::MAX_MEMORY_BYTES,
    outbound::{CachedSpec, GuestClient, Hooks, Network},
    quota::Quota,
    search_indexes::SearchIndexes,
};
use crate::internal::{self, CallContext, ConfigFile, Image};

/// An instance that has grown past this is not kept for another call.
const MAX_KEPT_MEMORY_BYTES: usize = 8 << 20;
const MAX_TABLE_ELEMENTS: usize = 20_000;
/// More than the component ever hands over. They keep one that was taken over from filling the host.
const MAX_IMAGES: usize = 16;
const MAX_STORED: usize = 4;

/// A grant, made concrete: all that one instance can reach.
pub struct Capabilities {
    pub environment: Vec<(&'static str, String)>,
    pub call_context: CallContext,
    /// The config, if the guest may only read it.
    pub config: Option<Arc<ConfigContent>>,
    pub folders: Vec<Folder>,
    pub network: Option<Network>,
    /// Where the guest may add results.
    pub results: Option<Results>,
    /// The caller's.
    pub project: Option<String>,
    pub further_roots: Vec<PathBuf>,
    pub shapes: Option<ShapeAccess>,
    /// Where the search indexes of its specs are built and kept.
    pub indexes: Option<Arc<SearchIndexes>>,
    pub quota: Quota,
    pub time: Duration,
    pub clock: CallClock,
}

impl Capabilities {
    pub fn nothing(time: Duration) -> Self {
        Self {
            environment: Vec::new(),
            call_context: CallContext::default(),
            project: None,
            further_roots: Vec::new(),
            shapes: None,
            indexes: None,
            quota: Quota::Calls,
            config: None,
            folders: Vec::new(),
            network: None,
            results: None,
            time,
            clock: CallClock::default(),
        }
    }
}

/// One caller's part of the stored shapes.
pub struct ShapeAccess {
    pub store: Arc<Shapes>,
    /// Tells this gateway and person from all others.
    pub caller: String,
    /// The `server/tool` whose shape it may keep, once.
    pub called: Option<String>,
}

impl ShapeAccess {
    fn key(&self, project: Option<String>, tool: &str) -> String {
        json!([self.caller, project, tool]).to_string()
    }
}

pub struct Folder {
    pub host: PathBuf,
    pub guest: String,
    pub writable: bool,
}

pub struct Guest {
    wasi: WasiCtx,
    http: WasiHttpCtx,
    hooks: Hooks,
    table: ResourceTable,
    /// Whether it may write the config, which it has in one of its folders.
    is_edit: bool,
    config: Option<Arc<ConfigContent>>,
    started: Instant,
    call_context: CallContext,
    project: Option<String>,
    further_roots: Vec<PathBuf>,
    results: Option<Results>,
    shapes: Option<ShapeAccess>,
    indexes: Option<Arc<SearchIndexes>>,
    pub limiter: Limiter,
    pub images: Vec<Image>,
    pub stored: Vec<StoredResult>,
}

impl Guest {
    pub fn new(capabilities: Capabilities, client: Arc<GuestClient>) -> Self {
        let mut wasi = WasiCtx::builder();
        wasi.envs(&capabilities.environment).allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        wasi.monotonic_clock(GuestClock(capabilities.clock));
        // The files are small or rare, and a trip to another thread costs more than reading them.
        wasi.allow_blocking_current_thread(true);
        let is_edit = capabilities.folders.iter().any(|folder| folder.writable);
        for Folder { host, guest, writable } in capabilities.folders {
            // A folder that cannot be opened is not granted, which the guest reports.
            let _ = wasi.preopened_dir(host, guest, if writable { FsPerms::ReadWrite } else { FsPerms::ReadOnly });
        }
        Self {
            wasi: wasi.build(),
            http: WasiHttpCtx::new(),
            hooks: Hooks { network: capabilities.network, client },
            table: ResourceTable::new(),
            is_edit,
            config: capabilities.config,
            started: Instant::now(),
            call_context: capabilities.call_context,
            project: capabilities.project,
            further_roots: capabilities.further_roots,
            results: capabilities.results,
            shapes: capabilities.shapes,
            indexes: capabilities.indexes,
            limiter: Limiter::default(),
            images: Vec::new(),
            stored: Vec::new(),
        }
    }

    /// The cached spec at `path`, and the `server/tool` that this call may run. A spec that has come during the call
    /// may not be the one that the guest has read.
    fn spec_of_call(&self, path: &str) -> Option<(Arc<CachedSpec>, &str)> {
        let spec = self.hooks.network.as_ref()?.cached_spec(&self.hooks.client, path)?;
        Some(spec).filter(|spec| spec.fetched < self.started).zip(self.shapes.as_ref()?.called.as_deref())
    }
}

/// The call's clock, as a guest reads it.
struct GuestClock(CallClock);

impl HostMonotonicClock for GuestClock {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        self.0.elapsed().as_nanos() as u64
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for Guest {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { ctx: &mut self.http, hooks: &mut self.hooks, table: &mut self.table }
    }
}

/// `store-result` is linked by hand, since its generated binding would copy the body.
pub fn add_internal_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    internal::add_imports_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    let mut results = linker.instance("mcpo:internal/results")?;
    results.func_wrap("store-result", |store, (body,)| Ok((store_result(store, &body),)))
}

fn store_result(mut store: StoreContextMut<Guest>, body: &WasmList<u8>) -> Option<String> {
    let guest = store.data();
    let results = guest.results.as_ref().filter(|_| guest.stored.len() < MAX_STORED)?;
    let stored = results.store(body.as_le_slice(&store));
    let stored = stored.inspect_err(|error| tracing::debug!("cannot store a result: {error}")).ok()?;
    let id = stored.id.clone();
    store.data_mut().stored.push(stored);
    Some(id)
}

impl internal::Imports for Guest {
    fn get_call_context(&mut self) -> CallContext {
        self.call_context.clone()
    }

    fn read_config(&mut self) -> Option<ConfigFile> {
        let version = self.config.as_deref()?.as_ref().ok()?.as_ref();
        let age = version.and_then(|version| version.modified.elapsed().ok()).unwrap_or_default();
        Some(ConfigFile { content: version.map(|version| version.bytes.clone()), age_ms: age.as_millis() as u64 })
    }

    fn kept_schema(&mut self, path: String) -> Option<String> {
        self.spec_of_call(&path).and_then(|(spec, tool)| spec.schema(tool))
    }

    fn keep_schema(&mut self, path: String, schema: String) {
        if let Some((spec, tool)) = self.spec_of_call(&path) {
            spec.keep_schema(tool, schema);
        }
    }

    fn project_depth(&mut self, folder: String) -> Option<u32> {
        project::depth(&project::real_path(self.project.as_ref()?.as_ref()), &folder)
    }

    fn has_further_root(&mut self, folder: String) -> bool {
        self.further_roots.iter().any(|root| project::depth(&project::real_path(root), &folder).is_some())
    }

    fn link_target(&mut self, path: String) -> Option<String> {
        project::link_target(&path).filter(|_| self.is_edit).map(|real| real.to_string_lossy().into())
    }

    fn show_image(&mut self, image: Image) {
        if self.call_context.shows_images && self.images.len() < MAX_IMAGES {
            self.images.push(image);
        }
    }

    fn known_shape(&mut self, project: Option<String>, tool: String) -> Option<String> {
        let shapes = self.shapes.as_ref()?;
        shapes.store.read(&shapes.key(project, &tool))
    }

    fn keep_shape(&mut self, project: Option<String>, shape: String) {
        if let Some(shapes) = &mut self.shapes
            && let Some(tool) = shapes.called.take()
        {
            shapes.store.keep(shapes.key(project, &tool), shape);
        }
    }

    fn read_word_table(&mut self, offset: u32, length: u8) -> Vec<u8> {
        WORD_TABLE.get(offset as usize..).and_then(|rest| rest.get(..length.into())).unwrap_or_default().into()
    }

    async fn search_indexes(&mut self, specs: Vec<(String, String)>) -> Vec<Option<Vec<u8>>> {
        let mut found = Vec::new();
        for (server, path) in specs {
            let spec = self.hooks.network.as_ref().and_then(|network| network.cached_spec(&self.hooks.client, &path));
            found.push(match (&self.indexes, spec) {
                (Some(indexes), Some(spec)) => indexes.of(server, &spec).await,
                _ => None,
            });
        }
        found
    }
}

/// Remembers a refusal, so that the trap that follows can be told from a bug.
#[derive(Clone, Default)]
pub struct Limiter {
    exceeded: Arc<AtomicBool>,
    grown: bool,
}

impl Limiter {
    /// Whether the instance has taken so much memory, for a large input, that it is not worth keeping.
    pub fn has_grown(&self) -> bool {
        self.grown
    }

    pub fn was_exceeded(&self) -> bool {
        self.exceeded.load(Ordering::Relaxed)
    }
}

impl ResourceLimiter for Limiter {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grown |= current > 0 && desired > MAX_KEPT_MEMORY_BYTES;
        self.exceeded.fetch_or(desired > MAX_MEMORY_BYTES, Ordering::Relaxed);
        Ok(desired <= MAX_MEMORY_BYTES)
    }

    fn memory_grow_failed(&mut self, _: wasmtime::Error) -> wasmtime::Result<()> {
        self.exceeded.store(true, Ordering::Relaxed);
        Ok(())
    }

    fn table_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(desired <= MAX_TABLE_ELEMENTS)
    }
}
