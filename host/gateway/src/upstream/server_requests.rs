//! Answers a server's own requests: at once, or with what a caller says.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use mcpo_tools_protocol::{
    event::{self, Answer, ELICIT, InputRequest, METHOD_NOT_FOUND},
    rpc::response,
};
use tokio_util::task::AbortOnDropHandle;

use super::outbox::{Outbox, Outgoing};
use crate::{calls::caller_channel::CallerChannel, servers::event_router::EventRouter};

/// Of one connection.
const MAX_OPEN: usize = 64;
/// The size limit of a server request or notification that is passed on.
pub const MAX_EVENT_BYTES: usize = 4 << 20;

pub struct ServerRequests {
    event_router: Arc<EventRouter>,
    outbox: Arc<Outbox>,
    /// By the JSON text of their ids.
    open: Mutex<HashMap<String, AbortOnDropHandle<()>>>,
}

impl ServerRequests {
    pub fn new(event_router: Arc<EventRouter>, outbox: Arc<Outbox>) -> Self {
        Self { event_router, outbox, open: Mutex::default() }
    }

    fn open(&self) -> MutexGuard<'_, HashMap<String, AbortOnDropHandle<()>>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// If the server reads nothing, the answers that do not fit are dropped.
    pub fn answer(&self, id: &str, answer: &Answer) {
        self.outbox.push(Outgoing { text: response(id, answer), ..Outgoing::default() });
    }

    /// `known` is the call that the transport names.
    pub fn relay(&self, id: String, method: String, params: String, known: Option<Arc<CallerChannel>>) {
        if !self.event_router.offered.can_answer(&method, &params) {
            if method == ELICIT {
                self.event_router.note_refusal();
            }
            return self.answer(&id, &Err(event::error(METHOD_NOT_FOUND, "The gateway cannot answer this request")));
        }
        let input_request = InputRequest { server: self.event_router.server.clone(), method, params, approves: None };
        let mut open = self.open();
        open.retain(|_, task| !task.is_finished());
        if open.len() == MAX_OPEN || input_request.params.len() > MAX_EVENT_BYTES {
            return self.answer(&id, &input_request.unanswered());
        }
        let asking = self.event_router.ask(input_request, known);
        let outbox = self.outbox.clone();
        let answered = id.clone();
        let task = tokio::spawn(async move {
            let text = response(&answered, &asking.await);
            outbox.push_awaited_answer(Outgoing { text, ..Outgoing::default() });
        });
        open.insert(id, AbortOnDropHandle::new(task));
    }

    pub fn withdraw(&self, id: &str) {
        self.open().remove(id);
    }

    pub fn withdraw_all(&self) {
        self.open().clear();
    }
}
