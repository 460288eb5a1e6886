//! A clock for starting servers that runs slower when they outnumber the processor's cores, so that
//! many of them starting at once do not make each other look hung.

use std::{
    num::NonZero,
    sync::atomic::{AtomicU32, Ordering},
    thread,
    time::Duration,
};

const TICK: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct StartupClock {
    starting: AtomicU32,
}

/// Counts one server as starting, for as long as it is held.
pub struct Startup<'a>(&'a StartupClock);

impl StartupClock {
    pub fn begin(&self) -> Startup<'_> {
        self.starting.fetch_add(1, Ordering::Relaxed);
        Startup(self)
    }
}

impl Startup<'_> {
    /// Waits until this server could have had a core to itself for `time`.
    pub async fn sleep(&self, mut time: Duration) {
        let mut cores = None;
        while !time.is_zero() {
            tokio::time::sleep(TICK).await;
            let cores = *cores.get_or_insert_with(|| thread::available_parallelism().map_or(1, NonZero::get) as u32);
            let starting = self.0.starting.load(Ordering::Relaxed);
            time = time.saturating_sub(TICK * cores / starting.max(cores));
        }
    }
}

impl Drop for Startup<'_> {
    fn drop(&mut self) {
        self.0.starting.fetch_sub(1, Ordering::Relaxed);
    }
}
