//! Which clients are still there. Each keeps one request open, which the system ends however that client ends. What
//! its own instances say between calls goes to it that way.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use mcpo_tools_protocol::event::EventSender;

/// The open requests, by the client's id.
#[derive(Clone, Default)]
pub struct Presence(Arc<Mutex<HashMap<String, Vec<EventSender>>>>);

/// Counts its client as present, for as long as it is held.
pub struct PresenceGuard {
    presence: Presence,
    client: String,
    events: EventSender,
}

impl Presence {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Vec<EventSender>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn has(&self, client: &str) -> bool {
        self.lock().contains_key(client)
    }

    pub fn events_of(&self, client: &str) -> Option<EventSender> {
        self.lock().get(client)?.last().cloned()
    }

    pub fn enter(&self, client: &str, events: EventSender) -> PresenceGuard {
        self.lock().entry(client.into()).or_default().push(events.clone());
        PresenceGuard { presence: self.clone(), client: client.into(), events }
    }
}

impl Drop for PresenceGuard {
    fn drop(&mut self) {
        let mut clients = self.presence.lock();
        let Some(open) = clients.get_mut(&self.client) else { return };
        open.retain(|events| !events.same_channel(&self.events));
        if open.is_empty() {
            clients.remove(&self.client);
        }
    }
}
