//! The messages that wait for a server to take them. Their memory is bounded, and a request that is given up leaves.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use super::message::RequestId;

/// Room for a few of the largest requests.
const REQUEST_BYTES: usize = 256 << 20;
/// For answers to the server's own requests, which it can send without end.
const ANSWER_BYTES: usize = 1 << 20;
/// The least that a message counts for, which bounds their number.
const MIN_MESSAGE_BYTES: usize = 4 << 10;
const NOTICE_TIME: Duration = Duration::from_secs(30);

/// A message on its way to the server.
#[derive(Default)]
pub struct Outgoing {
    pub text: String,
    /// Empty for an answer to the server's own request.
    pub method: String,
    /// The id, if the message is a request.
    pub id: Option<RequestId>,
    pub mirrored: Vec<(String, String)>,
    /// The caller's headers. The entry's own headers win over them.
    pub forwarded: http::HeaderMap,
    /// Cancelled when no one waits for the answer any more.
    pub abandoned: CancellationToken,
    /// The message's share of the outbox's byte limit, held until the transport is done with the message.
    pub room: Option<OwnedSemaphorePermit>,
}

impl Outgoing {
    /// How long a remote server has to take it. A request's own caller bounds that.
    pub fn send_time(&self) -> Duration {
        if self.id.is_some() { Duration::MAX } else { NOTICE_TIME }
    }
}

pub struct Outbox {
    queue: Mutex<VecDeque<Outgoing>>,
    arrived: Notify,
    request_room: Arc<Semaphore>,
    answer_room: Arc<Semaphore>,
}

impl Outbox {
    pub fn new() -> Self {
        Self {
            queue: Mutex::default(),
            arrived: Notify::new(),
            request_room: Semaphore::new(REQUEST_BYTES).into(),
            answer_room: Semaphore::new(ANSWER_BYTES).into(),
        }
    }

    fn queue(&self) -> MutexGuard<'_, VecDeque<Outgoing>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// False if there is no room, in which case the message is dropped.
    pub fn push(&self, message: Outgoing) -> bool {
        let room = if message.method.is_empty() { &self.answer_room } else { &self.request_room };
        self.push_into(room, message)
    }

    /// An answer that has come from a caller may be as large as a request.
    pub fn push_awaited_answer(&self, message: Outgoing) {
        self.push_into(&self.request_room, message);
    }

    fn push_into(&self, room: &Arc<Semaphore>, mut message: Outgoing) -> bool {
        let bytes = message.text.len().max(MIN_MESSAGE_BYTES).try_into().unwrap_or(u32::MAX);
        let Ok(room) = room.clone().try_acquire_many_owned(bytes) else { return false };
        message.room = Some(room);
        self.queue().push_back(message);
        self.arrived.notify_one();
        true
    }

    /// For the one task of the transport.
    pub async fn next(&self) -> Outgoing {
        loop {
            if let Some(message) = self.next_within(usize::MAX) {
                return message;
            }
            self.arrived.notified().await;
        }
    }

    /// The next message, if there is one already and it is no longer than this.
    pub fn next_within(&self, max_bytes: usize) -> Option<Outgoing> {
        self.queue().pop_front_if(|message| message.text.len() <= max_bytes)
    }

    /// Takes a request back. False if the transport has it already.
    pub fn withdraw(&self, id: &RequestId) -> bool {
        let mut queue = self.queue();
        let place = queue.iter().position(|message| message.id.as_ref() == Some(id));
        place.and_then(|place| queue.remove(place)).is_some()
    }

    pub fn clear(&self) {
        self.queue().clear();
    }
}
