//! The clock by which a call times out. It stands still while a person is being asked.

use std::{
    pin::pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use tokio::time::{error::Elapsed, timeout};

/// Clones share their time, as a script and its calls do.
#[derive(Clone)]
pub struct CallClock(Arc<Mutex<State>>);

struct State {
    /// What had passed at `since`.
    counted: Duration,
    since: Instant,
    pauses: usize,
}

impl State {
    fn elapsed(&self) -> Duration {
        if self.pauses > 0 { self.counted } else { self.counted + self.since.elapsed() }
    }

    fn add_pauses(&mut self, change: isize) {
        let pauses = self.pauses.saturating_add_signed(change);
        *self = Self { counted: self.elapsed(), since: Instant::now(), pauses };
    }
}

/// The clock goes on once all of these are dropped.
pub struct Pause(CallClock);

impl Drop for Pause {
    fn drop(&mut self) {
        self.0.state().add_pauses(-1);
    }
}

impl Default for CallClock {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(State { counted: Duration::ZERO, since: Instant::now(), pauses: 0 })))
    }
}

impl CallClock {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn elapsed(&self) -> Duration {
        self.state().elapsed()
    }

    pub fn pause(&self) -> Pause {
        self.state().add_pauses(1);
        Pause(self.clone())
    }

    /// As Tokio's `timeout`, by this clock.
    pub async fn timeout<T>(&self, time: Duration, work: impl Future<Output = T>) -> Result<T, Elapsed> {
        let deadline = self.elapsed().saturating_add(time);
        let mut work = pin!(work);
        loop {
            match timeout(deadline.saturating_sub(self.elapsed()), &mut work).await {
                Err(_) if self.elapsed() < deadline => {}
                outcome => return outcome,
            }
        }
    }
}
