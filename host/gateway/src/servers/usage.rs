//! The clients that have used an instance, and so may rely on its state.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use crate::users::presence::Presence;

/// How long a client may be away and still count, since it may only be connecting again.
pub const ABSENCE_TIME: Duration = Duration::from_secs(5);

/// When each client was last seen, by its id.
#[derive(Default)]
pub struct Usage(Mutex<HashMap<String, Instant>>);

impl Usage {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Instant>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn note(&self, client: &str) {
        self.lock().insert(client.into(), Instant::now());
    }

    pub fn has_connected_client(&self, presence: &Presence) -> bool {
        self.lock().keys().any(|client| presence.has(client))
    }

    pub fn forget_absent(&self, presence: &Presence) {
        self.lock().retain(|client, last_seen| {
            if presence.has(client) {
                *last_seen = Instant::now();
            }
            last_seen.elapsed() < ABSENCE_TIME
        });
    }
}
