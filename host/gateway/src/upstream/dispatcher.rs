//! Stands between a session and its transport. The dispatcher numbers the requests, hands each answer to its caller
//! as text, and routes what the server sends unasked.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError, Weak,
        atomic::{AtomicU64, AtomicUsize, Ordering},
    },
    time::Duration,
};

use mcpo_tools_protocol::{
    event::{Answer, Event, Progress},
    lines::Line,
    raw_object::RawObject,
    rpc::{self, CANCELLED, INITIALIZE},
};
use mcpo_tools_shared::text::clip;
use serde::Deserialize;
use serde_json::json;
use tokio::{
    sync::{Notify, oneshot, watch},
    time::sleep,
};
use tokio_util::sync::CancellationToken;

use super::{
    error::RequestError,
    masks::AnswerKind,
    message::{self, Defect, Message, RequestId},
    offload::offload,
    outbox::{Outbox, Outgoing},
    roots::Roots,
    server_requests::{MAX_EVENT_BYTES, ServerRequests},
};
use crate::{
    calls::caller_channel::CallerChannel,
    servers::{disconnect::Disconnect, event_router::EventRouter, server_log::ServerLog},
};

/// After this much that is no answer, reading pauses. A server that floods us then costs other calls little.
const UNASKED_BYTES: usize = 64 << 10;
const UNASKED_PAUSE: Duration = Duration::from_millis(1);
/// The least that such a message counts for.
const MIN_MESSAGE_BYTES: usize = 1 << 10;

struct Waiting {
    reply: oneshot::Sender<Result<Answer, RequestError>>,
    /// `None` for a request of the gateway's own.
    channel: Option<Arc<CallerChannel>>,
    is_initialize: bool,
    abandoned: CancellationToken,
    /// Where in the transport's stream it ends, once it is being sent.
    position: Option<u64>,
}

#[derive(Deserialize)]
struct ProgressParams {
    #[serde(rename = "progressToken")]
    token: RequestId,
    #[serde(flatten)]
    progress: Progress,
}

#[derive(Default)]
pub struct State {
    waiting: HashMap<RequestId, Waiting>,
    /// A token outlasts its request, since that may have started a task.
    progress: HashMap<RequestId, Weak<CallerChannel>>,
    /// Why nothing more can be sent.
    closed: Option<String>,
    /// The protocol version in use.
    pub version: Option<String>,
}

impl State {
    fn follow_progress(&mut self, token: RequestId, channel: &Arc<CallerChannel>) {
        // The tokens of calls that have ended go before the table would grow.
        if self.progress.len() == self.progress.capacity() {
            self.progress.retain(|_, channel| channel.strong_count() > 0);
        }
        self.progress.insert(token, Arc::downgrade(channel));
    }
}

pub struct Dispatcher {
    pub log: ServerLog,
    pub outbox: Arc<Outbox>,
    pub event_router: Arc<EventRouter>,
    requests: ServerRequests,
    pub roots: Roots,
    /// Notified when a remote server may be gone.
    pub suspect: Notify,
    next_id: AtomicU64,
    /// How often the server has said that its tools have changed.
    list_changes: AtomicU64,
    /// What the server has sent unasked since the last pause.
    unasked_bytes: AtomicUsize,
    disconnect: watch::Sender<Option<Disconnect>>,
    state: Mutex<State>,
}

impl Dispatcher {
    pub fn new(log: ServerLog, roots: Roots, event_router: Arc<EventRouter>) -> Arc<Self> {
        let outbox = Arc::new(Outbox::new());
        Arc::new(Self {
            log,
            roots,
            requests: ServerRequests::new(event_router.clone(), outbox.clone()),
            outbox,
            event_router,
            suspect: Notify::new(),
            next_id: AtomicU64::new(0),
            list_changes: AtomicU64::new(0),
            unasked_bytes: AtomicUsize::new(0),
            disconnect: watch::Sender::default(),
            state: Mutex::default(),
        })
    }

    pub fn list_changes(&self) -> u64 {
        self.list_changes.load(Ordering::Relaxed)
    }

    pub fn note_list_change(&self) {
        self.list_changes.fetch_add(1, Ordering::Relaxed);
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn next_id(&self) -> RequestId {
        self.next_id.fetch_add(1, Ordering::Relaxed)
    }

    /// Queues a request, and waits for its masked answer. Progress with `id` as its token goes to `channel`.
    pub async fn request(
        &self,
        id: RequestId,
        message: Outgoing,
        channel: Option<Arc<CallerChannel>>,
    ) -> Result<Answer, RequestError> {
        let (reply, replied) = oneshot::channel();
        let kind = match message.method.as_str() {
            "tools/list" => AnswerKind::Tools,
            _ if channel.is_some() => AnswerKind::CallResult,
            _ => AnswerKind::Other,
        };
        {
            let mut state = self.state();
            if let Some(reason) = &state.closed {
                return Err(RequestError::Unsent(reason.clone()));
            }
            if let Some(channel) = &channel {
                state.follow_progress(id, channel);
            }
            let is_initialize = message.method == INITIALIZE;
            let abandoned = message.abandoned.clone();
            state.waiting.insert(id, Waiting { reply, channel, is_initialize, abandoned, position: None });
        }
        if !self.outbox.push(Outgoing { id: Some(id), ..message }) {
            self.fail(&id, RequestError::Busy);
        }
        let answer = replied.await.unwrap_or_else(|_| Err(RequestError::Unsent("its session has ended".into())))?;
        Ok(self.log.reply_masks().mask_answer(answer, kind).await)
    }

    /// Gives a waiting request up, and tells the server if the transport has taken the request already.
    pub fn cancel(&self, id: RequestId) {
        let Some(waiting) = self.state().waiting.remove(&id) else { return };
        waiting.abandoned.cancel();
        if !self.outbox.withdraw(&id) {
            self.notify(CANCELLED, Some(&json!({ "requestId": id, "reason": "the caller gave up" }).to_string()));
        }
    }

    /// Queues a notification, which is dropped if the outbox is full. `params` is JSON.
    pub fn notify(&self, method: &str, params: Option<&str>) {
        let text = rpc::notification(method, params);
        self.outbox.push(Outgoing { text, method: method.into(), ..Outgoing::default() });
    }

    fn take_request(&self, id: String, method: String, params: Option<String>, known: Option<Arc<CallerChannel>>) {
        match method.as_str() {
            "ping" => self.requests.answer(&id, &Ok("{}".into())),
            "roots/list" if self.state().version.is_some() => self.requests.answer(&id, &Ok(self.roots.answer())),
            _ => self.requests.relay(id, method, params.unwrap_or_else(|| "{}".into()), known),
        }
    }

    fn take_notification(&self, method: &str, params: Option<&str>, known: Option<Arc<CallerChannel>>) {
        // Resources and prompts are offered as tools too.
        if method.ends_with("/list_changed") {
            self.note_list_change();
        }
        let text = params.unwrap_or_default();
        match method {
            "notifications/progress" => self.report_progress(text),
            CANCELLED => {
                if let Some(id) = RawObject::parse(text).and_then(|mut params| params.take("requestId")) {
                    self.requests.withdraw(&id);
                }
            }
            _ if method.len() + text.len() <= MAX_EVENT_BYTES => {
                self.event_router.notify(method, params.map(String::from), known);
            }
            _ => {}
        }
    }

    pub fn mark_sent(&self, id: &RequestId, position: u64) {
        if let Some(waiting) = self.state().waiting.get_mut(id) {
            waiting.position = Some(position);
        }
    }

    pub fn is_waiting(&self, id: &RequestId) -> bool {
        self.state().waiting.contains_key(id)
    }

    pub fn count_waiting(&self) -> usize {
        self.state().waiting.len()
    }

    /// Takes what the server has sent.
    pub async fn deliver(&self, line: Line) {
        self.deliver_for(line, None).await;
    }

    /// `cause` is the request in whose reply it has come.
    pub async fn deliver_for(&self, line: Line, cause: Option<&RequestId>) {
        let (Line::Whole(bytes) | Line::Outline(bytes)) = &line;
        let mut unasked = bytes.len();
        let masks = self.log.reply_masks();
        let reading = async move {
            let mut messages = message::read(line);
            messages.iter_mut().for_each(|message| masks.mask_unasked(message));
            messages
        };
        for message in offload(unasked, reading).await {
            if self.dispatch(message, cause) {
                unasked = 0;
            } else {
                self.pace(MIN_MESSAGE_BYTES).await;
            }
        }
        self.pace(unasked).await;
    }

    /// Says whether the message is an answer that someone has waited for.
    fn dispatch(&self, message: Message, cause: Option<&RequestId>) -> bool {
        let known = || self.state().waiting.get(cause?)?.channel.clone();
        match message {
            Message::Answer(id, answer) => return self.settle(&id, Ok(answer)),
            Message::Malformed { id, defect: Defect::TooLarge } => self.fail(&id, RequestError::TooLarge),
            Message::Malformed { id, defect: Defect::NotText } => self.fail(&id, RequestError::NotText),
            Message::Malformed { id, defect: Defect::NotJson } => self.fail(&id, RequestError::Unreadable),
            Message::Request { id, method, params } => self.take_request(id, method, params, known()),
            Message::Notification { method, params } => self.take_notification(&method, params.as_deref(), known()),
            Message::Unaddressed(error) => match cause.copied().or_else(|| self.only_sent()) {
                Some(id) => return self.settle(&id, Ok(Err(error))),
                None => self.log.write(&format!("[an error for no request] {}\n", clip(&error))),
            },
            Message::Junk(text) if !text.is_empty() => self.log.write(&format!("[not an MCP message] {text}\n")),
            Message::Stray | Message::Junk(_) => {}
        }
        false
    }

    /// The request in flight, if there is exactly one.
    fn only_sent(&self) -> Option<RequestId> {
        let state = self.state();
        let mut sent = state.waiting.iter().filter(|(_, waiting)| waiting.position.is_some()).map(|(id, _)| *id);
        sent.next().filter(|_| sent.next().is_none())
    }

    async fn pace(&self, bytes: usize) {
        if self.unasked_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes > UNASKED_BYTES {
            self.unasked_bytes.store(0, Ordering::Relaxed);
            sleep(UNASKED_PAUSE).await;
        }
    }

    fn report_progress(&self, text: &str) {
        let Ok(params) = message::parse::<ProgressParams>(text) else { return };
        let Some(channel) = self.state().progress.get(&params.token).and_then(Weak::upgrade) else { return };
        if channel.is_passthrough && text.len() <= MAX_EVENT_BYTES {
            return self.event_router.notify("notifications/progress", Some(text.into()), Some(channel));
        }
        let message = params.progress.message.as_deref().map(clip);
        channel.report(Event::Progress(Progress { message, ..params.progress }));
    }

    /// Fails a waiting request. A request that has been answered or abandoned is left alone.
    pub fn fail(&self, id: &RequestId, error: RequestError) {
        self.settle(id, Err(error));
    }

    /// False if no one waits for it.
    pub fn settle(&self, id: &RequestId, outcome: Result<Answer, RequestError>) -> bool {
        let Some(waiting) = self.state().waiting.remove(id) else { return false };
        // The server's next message may be a request, which is answered in this protocol version.
        if waiting.is_initialize
            && let Ok(Ok(result)) = &outcome
        {
            self.state().version = RawObject::parse(result).and_then(|result| result.get("protocolVersion"));
        }
        let _ = waiting.reply.send(outcome);
        true
    }

    /// Asks for a new connection. Requests in flight may still be answered.
    pub fn end(&self, disconnect: Disconnect) {
        self.disconnect.send_modify(|first| *first = first.take().or(Some(disconnect)));
    }

    pub fn has_ended(&self) -> bool {
        self.disconnect.borrow().is_some()
    }

    pub async fn ended(&self) -> Disconnect {
        let mut disconnect = self.disconnect.subscribe();
        let ended = disconnect.wait_for(Option::is_some).await.ok().and_then(|disconnect| disconnect.clone());
        ended.unwrap_or_else(|| Disconnect::failure("it was stopped"))
    }

    /// Ends the connection, and fails every request. The server has read the stream up to `consumed`.
    pub fn close(&self, reason: &str, consumed: u64) {
        self.end(Disconnect::failure(reason));
        let mut state = self.state();
        state.closed = Some(reason.into());
        self.outbox.clear();
        self.requests.withdraw_all();
        let waiting: Vec<_> = state.waiting.iter().map(|(id, waiting)| (*id, waiting.position)).collect();
        drop(state);
        for (id, position) in waiting {
            let was_read = position.is_some_and(|position| position <= consumed);
            self.fail(
                &id,
                if was_read { RequestError::Lost(reason.into()) } else { RequestError::Unsent(reason.into()) },
            );
        }
    }
}
