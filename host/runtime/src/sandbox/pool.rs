//! Makes instances of any component, and holds each to its bounds on number, time and memory.

use std::{
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use mcpo_tools_protocol::clock::CallClock;
use mcpo_tools_shared::{Code, Error};
use tokio::{sync::OwnedSemaphorePermit, task::JoinHandle};
use wasmtime::{
    Engine, Store, UpdateDeadline,
    component::{self, InstancePre, Linker, Val},
};

use super::{
    compiled,
    engine::{self, MAX_MEMORY_BYTES},
    guest::{Capabilities, Guest, Limiter, add_internal_to_linker},
    outbound::GuestClient,
    quota::{Permits, QUEUE_TIME, Quota},
    ticker::Ticker,
};
use crate::internal::InternalInterfaces;

/// What calls share.
pub struct InstancePool {
    component: InstancePre<Guest>,
    /// Where the exports of the internal interface are, if the component has them.
    internal: Option<Arc<InternalInterfaces>>,
    /// Whether this process is there for many calls.
    pub(super) runs_long: bool,
    pub(super) ticker: Arc<Ticker>,
    pub client: Arc<GuestClient>,
    pub(super) permits: Permits,
    /// An instance that was made ahead of the next call. It has run nothing, and has no grant yet.
    spare: Mutex<Option<Blank>>,
}

struct Blank {
    store: Store<Guest>,
    exports: component::Instance,
}

impl InstancePool {
    /// Compiled code is kept in `cache`.
    pub fn new(wasm: &compiled::Wasm, cache: Option<&Path>, pooled: bool) -> wasmtime::Result<Self> {
        let engine = engine::new(pooled)?;
        let mut linker = Linker::new(&engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
        add_internal_to_linker(&mut linker)?;
        let component = linker.instantiate_pre(&compiled::load(&engine, wasm, cache, pooled)?)?;
        Ok(Self {
            internal: InternalInterfaces::new(&component).ok().map(Arc::new),
            component,
            runs_long: pooled,
            ticker: Ticker::new(engine)?.into(),
            client: Arc::default(),
            permits: Permits::new(),
            spare: Mutex::default(),
        })
    }

    pub fn engine(&self) -> &Engine {
        self.component.engine()
    }

    pub async fn start(&self, capabilities: Capabilities) -> Result<WasmInstance, Error> {
        // A script has a time-out of its own, which ends this wait.
        let wait = if capabilities.quota == Quota::ScriptCalls { capabilities.time } else { QUEUE_TIME };
        let permit = self.permits.acquire(capabilities.quota, wait).await?;
        let spare = self.spare().take();
        let Blank { mut store, exports } = match spare {
            Some(spare) => spare,
            None => self.instantiate(capabilities.time).await?,
        };
        let time = capabilities.time;
        let clock = capabilities.clock.clone();
        *store.data_mut() = Guest::new(capabilities, self.client.clone());
        store.set_epoch_deadline(1);
        let bounds = self.bounds(store.data().limiter.clone(), time, clock);
        Ok(WasmInstance { store, bounds, exports, internal: self.internal.clone(), _permit: permit })
    }

    fn spare(&self) -> MutexGuard<'_, Option<Blank>> {
        self.spare.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn instantiate(&self, time: Duration) -> Result<Blank, Error> {
        let guest = Guest::new(Capabilities::nothing(time), self.client.clone());
        let (mut store, bounds) = self.bounded_store(guest, |guest| &mut guest.limiter, time, CallClock::default());
        let exports = bounds.enforce(self.component.instantiate_async(&mut store)).await?;
        Ok(Blank { store, exports })
    }

    /// Clears an instance once its result is on its way, and then makes a fresh one for the next call.
    pub fn replace_later(self: &Arc<Self>, used: WasmInstance) -> JoinHandle<()> {
        let pool = self.clone();
        tokio::spawn(async move {
            tokio::task::yield_now().await;
            // The permit covers the new instance until that has become the spare.
            let WasmInstance { store, bounds, _permit, .. } = used;
            drop(store);
            if pool.runs_long && pool.spare().is_none() {
                let fresh = pool.instantiate(bounds.time).await.ok();
                *pool.spare() = fresh;
            }
        })
    }

    pub(super) fn bounds(&self, limiter: Limiter, time: Duration, clock: CallClock) -> Bounds {
        Bounds { time, clock, limiter, ticker: self.ticker.clone() }
    }

    pub(super) fn bounded_store<T>(
        &self,
        mut data: T,
        limiter: fn(&mut T) -> &mut Limiter,
        time: Duration,
        clock: CallClock,
    ) -> (Store<T>, Bounds) {
        let bounds = self.bounds(limiter(&mut data).clone(), time, clock);
        let mut store = Store::new(self.engine(), data);
        store.limiter(move |data| limiter(data));
        // A result can be as large as the memory that holds it.
        store.set_hostcall_fuel(MAX_MEMORY_BYTES);
        yield_at_each_tick(&mut store);
        (store, bounds)
    }
}

/// Yielding lets other calls run, and lets a time-out end a busy loop.
pub fn yield_at_each_tick<T>(store: &mut Store<T>) {
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(|_| Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now()))));
}

pub struct WasmInstance {
    pub store: Store<Guest>,
    pub bounds: Bounds,
    exports: component::Instance,
    internal: Option<Arc<InternalInterfaces>>,
    _permit: OwnedSemaphorePermit,
}

impl WasmInstance {
    /// Loads one of the internal interfaces. Loading checks the type of each function, so loading every interface would
    /// slow each call.
    pub fn internal<T>(
        &mut self,
        load: impl FnOnce(&InternalInterfaces, &mut Store<Guest>, &component::Instance) -> wasmtime::Result<T>,
    ) -> Result<T, Error> {
        let indices =
            self.internal.as_ref().ok_or_else(|| Error::internal("the component lacks the internal interface"))?;
        load(indices, &mut self.store, &self.exports).map_err(Error::internal)
    }

    /// Calls an export that returns a string, as every tool does.
    pub async fn call(&mut self, export: &str, parameters: &[Val]) -> Result<String, Error> {
        let function = self.exports.get_func(&mut self.store, export);
        let function = function.ok_or_else(|| Error::internal(format!("the component has no export {export}")))?;
        let mut results = [Val::Bool(false)];
        self.bounds.enforce(function.call_async(&mut self.store, parameters, &mut results)).await?;
        match results {
            [Val::String(result)] => Ok(result),
            _ => Err(Error::internal(format!("{export} returned no string"))),
        }
    }
}

pub struct Bounds {
    time: Duration,
    clock: CallClock,
    limiter: Limiter,
    ticker: Arc<Ticker>,
}

impl Bounds {
    /// Runs guest code, and says which bound it broke if it does not finish.
    pub async fn enforce<T>(&self, work: impl Future<Output = wasmtime::Result<T>>) -> Result<T, Error> {
        let _ticking = self.ticker.start();
        match self.clock.timeout(self.time, work).await {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(_)) if self.limiter.was_exceeded() => {
                Err(Code::TooLarge.because(format!("the call needs over {} MiB of memory", MAX_MEMORY_BYTES >> 20)))
            }
            Ok(Err(error)) => Err(Error::internal(format!("the component failed: {}", error.root_cause()))),
            Err(_) => {
                Err(Error::internal(format!("the component was stopped after {:?}", self.time)).with("timed_out", true))
            }
        }
    }
}
