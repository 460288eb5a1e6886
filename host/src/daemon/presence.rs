//! Which clients are still there. Each keeps one request open, which the system ends however that client ends.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

/// The number of open requests, by the client's id.
#[derive(Clone, Default)]
pub struct Presence(Arc<Mutex<HashMap<String, usize>>>);

/// Counts its client as present, for as long as it is held.
pub struct PresenceGuard {
    presence: Presence,
    client: String,
}

impl Presence {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, usize>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn has(&self, client: &str) -> bool {
        self.lock().contains_key(client)
    }

    pub fn enter(&self, client: &str) -> PresenceGuard {
        *self.lock().entry(client.into()).or_default() += 1;
        PresenceGuard { presence: self.clone(), client: client.into() }
    }
}

impl Drop for PresenceGuard {
    fn drop(&mut self) {
        let mut clients = self.presence.lock();
        match clients.get_mut(&self.client) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(clients.remove(&self.client)),
        }
    }
}
