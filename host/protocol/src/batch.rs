//! JSON-RPC batches, which only the protocol version 2025-03-26 has. Each message is handled by itself, and the
//! responses go back together.

use std::{
    collections::{HashSet, VecDeque},
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use serde_json::{Value, value::RawValue};
use tokio::io::AsyncRead;

use crate::{
    envelope::Envelope,
    lines::{Line, Lines},
    rpc::{CANCELLED, Message},
};

const MAX_MESSAGES: usize = 256;

/// `None` for text that is no batch, or is one past the limit.
pub fn split(text: &[u8]) -> Option<Vec<String>> {
    let items: Vec<&RawValue> =
        text.trim_ascii_start().starts_with(b"[").then(|| serde_json::from_slice(text).ok())??;
    (1..=MAX_MESSAGES).contains(&items.len()).then(|| items.iter().map(|item| item.get().into()).collect())
}

/// `None` if there are no responses, since an empty array is not allowed.
pub fn join(responses: impl IntoIterator<Item = String>) -> Option<String> {
    Some(Vec::from_iter(responses).join(",")).filter(|all| !all.is_empty()).map(|all| format!("[{all}]"))
}

/// The batches of a client on stdio that still lack responses. Clones share them.
#[derive(Clone, Default)]
pub struct OpenBatches(Arc<Mutex<Vec<OpenBatch>>>);

struct OpenBatch {
    awaited: HashSet<String>,
    responses: Vec<String>,
}

/// A response may spell its id in another way than its request did.
fn plain_id(json: &str) -> Option<String> {
    serde_json::from_str::<Value>(json).ok().map(|id| id.to_string())
}

impl OpenBatches {
    fn all(&self) -> MutexGuard<'_, Vec<OpenBatch>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What to write in place of a line: the line itself, a whole batch, or nothing yet.
    pub fn outgoing(&self, line: Vec<u8>) -> Option<Vec<u8>> {
        let envelope = (!self.all().is_empty()).then(|| Envelope::from_bytes(&line)).flatten();
        let id = envelope.filter(Envelope::is_response).and_then(|response| plain_id(response.id()?));
        match id.filter(|id| self.all().iter().any(|batch| batch.awaited.contains(id))) {
            Some(id) => self.settle(&id, Some(String::from_utf8_lossy(&line).into())).map(Into::into),
            None => Some(line),
        }
    }

    /// Gives the batch's responses once it awaits no more.
    fn settle(&self, id: &str, response: Option<String>) -> Option<String> {
        let mut all = self.all();
        let place = all.iter_mut().position(|batch| batch.awaited.remove(id))?;
        all[place].responses.extend(response);
        all[place].awaited.is_empty().then(|| join(all.remove(place).responses))?
    }
}

pub enum Incoming {
    Message(Line),
    /// A cancellation has completed a batch, whose responses these are.
    Responses(String),
}

/// Reads a client's lines, and gives the messages of a batch one by one.
pub struct Unbatcher<R> {
    lines: Lines<R>,
    queued: VecDeque<Incoming>,
    open: OpenBatches,
}

impl<R: AsyncRead + Unpin> Unbatcher<R> {
    pub fn new(lines: Lines<R>, open: OpenBatches) -> Self {
        Self { lines, queued: VecDeque::new(), open }
    }

    /// `None` at the end of the stream. Cancelling it loses nothing.
    pub async fn next(&mut self) -> io::Result<Option<Incoming>> {
        if self.queued.is_empty() {
            match self.lines.next().await? {
                Some(Line::Whole(line)) if let Some(messages) = split(&line) => self.open_batch(messages),
                line => self.queued.extend(line.map(Incoming::Message)),
            }
        }
        let next = self.queued.pop_front();
        if let Some(Incoming::Message(Line::Whole(line))) = &next
            && !self.open.all().is_empty()
            && let Some(cancellation) = Message::parse(line).ok().filter(|message| message.method == CANCELLED)
            && let Some(id) = cancellation.params.raw("requestId").and_then(plain_id)
        {
            self.queued.extend(self.open.settle(&id, None).map(Incoming::Responses));
        }
        Ok(next)
    }

    fn open_batch(&mut self, messages: Vec<String>) {
        let id_of =
            |message: &String| plain_id(Envelope::parse(message).ok().filter(|one| one.method().is_some())?.id()?);
        let awaited = HashSet::from_iter(messages.iter().filter_map(id_of));
        let mut open = self.open.all();
        if !awaited.is_empty() && open.len() < MAX_MESSAGES {
            open.push(OpenBatch { awaited, responses: Vec::new() });
        }
        self.queued.extend(messages.into_iter().map(|message| Incoming::Message(Line::Whole(message.into()))));
    }
}
