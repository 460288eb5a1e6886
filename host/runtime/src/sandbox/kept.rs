//! Keeps an instance between two calls of one caller to one server, since making and clearing one takes longer than
//! the call's own work. A server that takes an instance over gains nothing: it sees all of those calls anyway.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    time::{Duration, Instant},
};

use tokio::time::sleep;

/// Of one kind. The one that was used longest ago makes way.
pub const MAX_KEPT: u32 = 16;
const MAX_CALLS: u32 = 1000;
const IDLE_TIME: Duration = Duration::from_secs(10);

/// `Key` has all that two calls must have in common to share an instance.
pub struct Kept<Key, Instance>(Arc<Mutex<Shelf<Key, Instance>>>);

struct Shelf<Key, Instance> {
    idle: VecDeque<Idle<Key, Instance>>,
    is_swept: bool,
}

struct Idle<Key, Instance> {
    key: Key,
    instance: Instance,
    calls: u32,
    since: Instant,
}

fn lock<T>(shelf: &Mutex<T>) -> MutexGuard<'_, T> {
    shelf.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<Key: PartialEq + Send + 'static, Instance: Send + 'static> Kept<Key, Instance> {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(Shelf { idle: VecDeque::new(), is_swept: false })))
    }

    /// An instance, and the number of calls that it has served.
    pub fn take(&self, key: &Key) -> Option<(Instance, u32)> {
        let idle = &mut lock(&self.0).idle;
        let place = idle.iter().position(|idle| idle.key == *key && idle.since.elapsed() < IDLE_TIME)?;
        idle.remove(place).map(|idle| (idle.instance, idle.calls))
    }

    /// Only for an instance whose call has ended in the ordinary way.
    pub fn put(&self, key: Key, instance: Instance, calls: u32) {
        if calls >= MAX_CALLS {
            return;
        }
        let mut shelf = lock(&self.0);
        shelf.idle.truncate(MAX_KEPT as usize - 1);
        shelf.idle.push_front(Idle { key, instance, calls, since: Instant::now() });
        if !std::mem::replace(&mut shelf.is_swept, true) {
            tokio::spawn(Self::sweep(Arc::downgrade(&self.0)));
        }
    }

    pub fn clear(&self) {
        lock(&self.0).idle.clear();
    }

    /// Drops the instances that have idled, until none is left.
    async fn sweep(shelf: Weak<Mutex<Shelf<Key, Instance>>>) {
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
