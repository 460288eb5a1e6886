//! Keeps an instance that can only compute between two calls of one caller to one server, since making and clearing
//! it takes longer than its work. A server that takes it over gains nothing: it sees all of those calls anyway.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    time::{Duration, Instant},
};

use mcpo_tools_shared::Error;
use tokio::time::sleep;
use wasmtime::Store;

use super::{
    guest::Limiter,
    pool::InstancePool,
    quota::{QUEUE_TIME, Quota},
};

/// The one that was used longest ago makes way.
pub const MAX_KEPT: u32 = 16;
const MAX_CALLS: u32 = 1000;
const IDLE_TIME: Duration = Duration::from_secs(10);

pub struct Kept<Exports>(Arc<Mutex<Shelf<Exports>>>);

struct Shelf<Exports> {
    idle: VecDeque<Idle<Exports>>,
    is_swept: bool,
}

struct Idle<Exports> {
    affinity: String,
    store: Store<Limiter>,
    exports: Exports,
    calls: u32,
    since: Instant,
}

fn lock<T>(shelf: &Mutex<T>) -> MutexGuard<'_, T> {
    shelf.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<Exports: Send + 'static> Kept<Exports> {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(Shelf { idle: VecDeque::new(), is_swept: false })))
    }

    /// Runs `function` within `time`, in the instance that was kept for `affinity` or else in a fresh one. The instance
    /// is kept only if the function returns, and has taken little memory.
    pub async fn compute<T>(
        &self,
        pool: &InstancePool,
        affinity: Option<&str>,
        time: Duration,
        instantiate: impl AsyncFnOnce(&mut Store<Limiter>) -> wasmtime::Result<Exports>,
        function: impl AsyncFnOnce(&Exports, &mut Store<Limiter>) -> wasmtime::Result<T>,
    ) -> Result<T, Error> {
        let _permit = pool.permits.acquire(Quota::Pure, QUEUE_TIME).await?;
        let (mut store, exports, calls) = match affinity.and_then(|affinity| self.take(affinity)) {
            Some(Idle { store, exports, calls, .. }) => (store, exports, calls),
            None => {
                let (mut store, bounds) =
                    pool.bounded_store(Limiter::default(), |limiter| limiter, time, <_>::default());
                let exports = bounds.enforce(instantiate(&mut store)).await?;
                (store, exports, 0)
            }
        };
        store.set_epoch_deadline(1);
        let bounds = pool.bounds(store.data().clone(), time, <_>::default());
        let outcome = bounds.enforce(function(&exports, &mut store)).await?;
        if let Some(affinity) = affinity.filter(|_| !store.data().has_grown() && calls + 1 < MAX_CALLS) {
            self.put(Idle { affinity: affinity.into(), store, exports, calls: calls + 1, since: Instant::now() });
        }
        Ok(outcome)
    }

    fn take(&self, affinity: &str) -> Option<Idle<Exports>> {
        let idle = &mut lock(&self.0).idle;
        idle.remove(idle.iter().position(|idle| idle.affinity == affinity && idle.since.elapsed() < IDLE_TIME)?)
    }

    fn put(&self, instance: Idle<Exports>) {
        let mut shelf = lock(&self.0);
        shelf.idle.truncate(MAX_KEPT as usize - 1);
        shelf.idle.push_front(instance);
        if !std::mem::replace(&mut shelf.is_swept, true) {
            tokio::spawn(Self::sweep(Arc::downgrade(&self.0)));
        }
    }

    /// Drops the instances that have idled, until none is left.
    async fn sweep(shelf: Weak<Mutex<Shelf<Exports>>>) {
        loop {
            sleep(IDLE_TIME).await;
            let Some(shelf) = shelf.upgrade() else { return };
            let mut shelf = lock(&shelf);
            shelf.idle.retain(|idle| idle.since.elapsed() < IDLE_TIME);
            if shelf.idle.is_empty() {
                shelf.is_swept = false;
                return;
            }
        }
    }
}
