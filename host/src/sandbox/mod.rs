//! Runs one export of a component in a fresh instance that has only what it was granted.

mod client;
mod engine;
mod network;
mod redact;
mod spec_cache;
mod stage;
#[cfg(test)]
mod tests;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use tokio::{sync::Semaphore, time::timeout};
use wasmtime::{
    ResourceLimiter, Store, UpdateDeadline,
    component::{InstancePre, Linker, ResourceTable, Val},
    error::Context,
};
use wasmtime_wasi::{FsPerms, WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use self::{client::Client, network::Hooks};
pub use self::{client::connection_pool, network::Network, stage::Stage};
use crate::outcome::Fault;

const MAX_INSTANCES: u32 = 256;
/// How long a call waits for one of them.
const QUEUE_TIME: Duration = Duration::from_secs(5);
const MAX_MEMORY_BYTES: usize = 1 << 30;
const MAX_TABLE_ELEMENTS: usize = 20_000;

/// All that one instance can reach.
pub struct Grant {
    pub environment: Vec<(&'static str, String)>,
    pub folders: Vec<Folder>,
    pub network: Option<Network>,
    pub time: Duration,
}

impl Grant {
    pub fn nothing(time: Duration) -> Self {
        Self { environment: Vec::new(), folders: Vec::new(), network: None, time }
    }
}

pub struct Folder {
    pub host: PathBuf,
    pub guest: String,
    pub writable: bool,
}

/// What calls share.
pub struct Sandbox {
    component: InstancePre<Guest>,
    client: Arc<Client>,
    instances: Arc<Semaphore>,
}

impl Sandbox {
    /// Compiled code is kept in `cache`. With `pooled`, instances reuse memory.
    pub fn new(wasm: &[u8], cache: Option<&Path>, pooled: bool) -> wasmtime::Result<Self> {
        let engine = engine::new(pooled)?;
        let mut linker = Linker::new(&engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
        let component = linker.instantiate_pre(&engine::load(&engine, wasm, cache)?)?;
        Ok(Self { component, client: Arc::default(), instances: Semaphore::new(MAX_INSTANCES as usize).into() })
    }

    pub fn forget_specs(&self) {
        self.client.specs.clear();
    }

    /// Calls a function that returns a string. `export` is its name, after its interface's if any.
    pub async fn call(&self, export: &[&str], parameters: &[Val], grant: Grant) -> Result<String, Fault> {
        let permit = timeout(QUEUE_TIME, self.instances.clone().acquire_owned()).await.map_err(|_| {
            Fault::new("too_large", format!("{MAX_INSTANCES} calls are already running, which is the limit"))
                .hint("This call did not start. Try it again when others have finished.")
        })?;
        let time = grant.time;
        let mut store = Store::new(self.component.engine(), Guest::new(grant, self.client.clone()));
        store.limiter(|guest| &mut guest.limiter);
        // A result can be as large as the memory that holds it.
        store.set_hostcall_fuel(MAX_MEMORY_BYTES);
        // Yielding lets other calls run, and lets the time-out below end a busy loop.
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|_| Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now()))));

        match timeout(time, self.run(&mut store, export, parameters)).await {
            Ok(Ok(result)) => {
                // Clearing the instance's memory can wait until the result is on its way.
                tokio::spawn(async move {
                    tokio::task::yield_now().await;
                    drop((store, permit));
                });
                Ok(result)
            }
            Ok(Err(_)) if store.data().limiter.exceeded => {
                Err(Fault::new("too_large", format!("the call needs over {} MiB of memory", MAX_MEMORY_BYTES >> 20)))
            }
            Ok(Err(error)) => Err(Fault::internal(format!("the component failed: {}", error.root_cause()))),
            Err(_) => Err(Fault::internal(format!("the component was stopped after {time:?}")).with("timed_out", true)),
        }
    }

    async fn run(&self, store: &mut Store<Guest>, export: &[&str], parameters: &[Val]) -> wasmtime::Result<String> {
        let component = self.component.component();
        let index =
            export.iter().try_fold(None, |within, name| component.get_export_index(within.as_ref(), name).map(Some));
        let instance = self.component.instantiate_async(&mut *store).await?;
        let function =
            index.flatten().and_then(|index| instance.get_func(&mut *store, index)).context("no such export")?;
        let mut results = [Val::Bool(false)];
        function.call_async(store, parameters, &mut results).await?;
        let [Val::String(result)] = results else { wasmtime::bail!("the export returned no string") };
        Ok(result)
    }
}

/// What one call owns.
struct Guest {
    wasi: WasiCtx,
    http: WasiHttpCtx,
    hooks: Hooks,
    table: ResourceTable,
    limiter: Limiter,
}

impl Guest {
    fn new(grant: Grant, client: Arc<Client>) -> Self {
        let mut wasi = WasiCtx::builder();
        wasi.envs(&grant.environment).allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        // The files are small or rare, and a trip to another thread costs more than reading them.
        wasi.allow_blocking_current_thread(true);
        for Folder { host, guest, writable } in grant.folders {
            // A folder that cannot be opened is not granted, which the guest reports.
            drop(wasi.preopened_dir(host, guest, if writable { FsPerms::ReadWrite } else { FsPerms::ReadOnly }));
        }
        let hooks = Hooks { network: grant.network, client };
        Self {
            wasi: wasi.build(),
            http: WasiHttpCtx::new(),
            hooks,
            table: ResourceTable::new(),
            limiter: Limiter::default(),
        }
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

/// Remembers a refusal, so that the trap that follows can be told from a bug.
#[derive(Default)]
struct Limiter {
    exceeded: bool,
}

impl ResourceLimiter for Limiter {
    fn memory_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.exceeded |= desired > MAX_MEMORY_BYTES;
        Ok(desired <= MAX_MEMORY_BYTES)
    }

    fn memory_grow_failed(&mut self, _: wasmtime::Error) -> wasmtime::Result<()> {
        self.exceeded = true;
        Ok(())
    }

    fn table_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(desired <= MAX_TABLE_ELEMENTS)
    }
}
