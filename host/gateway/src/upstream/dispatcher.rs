//! Stands between rmcp and a transport. It knows which requests wait for an answer, and hands each
//! answer to its caller as text, since rmcp's own types would round numbers and refuse unknown content.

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
};
use mcpo_tools_shared::text::clip;
use rmcp::{
    ErrorData,
    model::{JsonRpcMessage, ProgressToken, ProtocolVersion, RequestId, ServerJsonRpcMessage, ServerResult},
};
use serde::Deserialize;
use serde_json::json;
use tokio::{
    sync::{Notify, mpsc, oneshot, watch},
    time::sleep,
};
use tokio_util::sync::CancellationToken;

use super::{
    error::RequestError,
    message::{self, Message},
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

/// Whoever waits for a request's answer.
pub struct Requester {
    pub reply: oneshot::Sender<Result<Answer, RequestError>>,
    /// `None` for a request of the gateway's own.
    pub channel: Option<Arc<CallerChannel>>,
}

struct Waiting {
    /// `None` for a request of rmcp's own handshake.
    requester: Option<Requester>,
    abandoned: CancellationToken,
    /// Where in the transport's stream it ends, once it is being sent.
    position: Option<u64>,
}

#[derive(Deserialize)]
struct ProgressNotification {
    params: ProgressParams,
}

#[derive(Deserialize)]
struct ProgressParams {
    #[serde(rename = "progressToken")]
    token: ProgressToken,
    #[serde(flatten)]
    progress: Progress,
}

#[derive(Default)]
pub struct State {
    waiting: HashMap<RequestId, Waiting>,
    /// A token outlasts its request, since that may have started a task.
    progress: HashMap<ProgressToken, Weak<CallerChannel>>,
    /// Why nothing more can be sent.
    closed: Option<String>,
    /// What became of the handshake's last request, if it got no answer.
    pub handshake_error: Option<RequestError>,
    pub version: Option<ProtocolVersion>,
    /// The result of the handshake, as the server wrote it.
    pub introduction: String,
}

impl State {
    fn follow_progress(&mut self, token: ProgressToken, channel: &Arc<CallerChannel>) {
        // The tokens of calls that have ended go before the table would grow.
        if self.progress.len() == self.progress.capacity() {
            self.progress.retain(|_, channel| channel.strong_count() > 0);
        }
        self.progress.insert(token, Arc::downgrade(channel));
    }
}

fn params_in(message: &str) -> Option<String> {
    RawObject::parse(message)?.raw("params").map(String::from)
}

pub struct Dispatcher {
    pub log: ServerLog,
    pub outbox: Arc<Outbox>,
    pub event_router: Arc<EventRouter>,
    requests: ServerRequests,
    pub roots: Roots,
    /// Notified when a remote server may be gone.
    pub suspect: Notify,
    /// Inbound messages for rmcp. There is one for each request of ours, which bounds them.
    pub incoming: tokio::sync::Mutex<mpsc::UnboundedReceiver<ServerJsonRpcMessage>>,
    to_rmcp: mpsc::UnboundedSender<ServerJsonRpcMessage>,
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
        let (to_rmcp, incoming) = mpsc::unbounded_channel();
        Arc::new(Self {
            log,
            roots,
            requests: ServerRequests::new(event_router.clone(), outbox.clone()),
            outbox,
            event_router,
            suspect: Notify::new(),
            incoming: incoming.into(),
            to_rmcp,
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

    /// Queues a message. The answer to a request goes to `caller`, or else to rmcp.
    pub fn post(&self, message: Outgoing, requester: Option<Requester>) {
        if let Some(id) = &message.id {
            let mut state = self.state();
            if let (Some(token), Some(Requester { channel: Some(channel), .. })) = (&message.token, &requester) {
                state.follow_progress(token.clone(), channel);
            }
            state
                .waiting
                .insert(id.clone(), Waiting { requester, abandoned: message.abandoned.clone(), position: None });
            if let Some(reason) = state.closed.clone() {
                drop(state);
                return self.fail(id, RequestError::Unsent(reason));
            }
        }
        let id = message.id.clone();
        if !self.outbox.push(message)
            && let Some(id) = id
        {
            self.fail(&id, RequestError::Busy);
        }
    }

    fn take_request(&self, id: RequestId, method: String, text: &str, known: Option<Arc<CallerChannel>>) {
        match method.as_str() {
            "ping" => self.requests.answer(&id, &Ok("{}".into())),
            "roots/list" if self.state().version.is_some() => self.requests.answer(&id, &Ok(self.roots.answer())),
            _ => self.requests.relay(id, method, params_in(text).unwrap_or_else(|| "{}".into()), known),
        }
    }

    fn take_notification(&self, method: &str, text: &str, known: Option<Arc<CallerChannel>>) {
        // Resources and prompts are offered as tools too.
        if method.ends_with("/list_changed") {
            self.note_list_change();
        }
        match method {
            "notifications/progress" => self.report_progress(text),
            "notifications/cancelled" => {
                let id = params_in(text).and_then(|params| RawObject::parse(&params)?.get("requestId"));
                id.inspect(|id| self.requests.withdraw(id));
            }
            _ if text.len() <= MAX_EVENT_BYTES => {
                self.event_router.notify(method, params_in(text).map(|params| self.log.mask(&params)), known);
            }
            _ => {}
        }
    }

    pub fn notify(&self, method: &str) {
        let text = json!({ "jsonrpc": "2.0", "method": method }).to_string();
        self.post(Outgoing { text, method: method.into(), ..Outgoing::default() }, None);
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

    /// Gives a request up, and says whether the server may have it.
    pub fn abandon(&self, id: &RequestId) -> bool {
        if let Some(waiting) = self.state().waiting.remove(id) {
            waiting.abandoned.cancel();
        }
        !self.outbox.withdraw(id)
    }

    /// Takes what the server has sent.
    pub async fn deliver(&self, line: Line) {
        self.deliver_for(line, None).await;
    }

    /// `cause` is the request in whose reply it has come.
    pub async fn deliver_for(&self, mut line: Line, cause: Option<&RequestId>) {
        let (Line::Whole(bytes) | Line::Outline(bytes)) = &mut line;
        self.log.hide_tokens(bytes);
        let mut unasked = bytes.len();
        for message in offload(unasked, async { message::read(line) }).await {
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
        let known = || self.state().waiting.get(cause?)?.requester.as_ref()?.channel.clone();
        match message {
            Message::Answer(id, answer) => return self.settle(&id, Ok(answer)),
            Message::Malformed { id, is_too_large: true } => self.fail(&id, RequestError::TooLarge),
            Message::Malformed { id, .. } => self.fail(&id, RequestError::Unreadable),
            Message::Request { id, method, text } => self.take_request(id, method, &text, known()),
            Message::Notification { method, text } => self.take_notification(&method, &text, known()),
            Message::Junk(text) if !text.is_empty() => self.log.write(&format!("[not an MCP message] {text}\n")),
            Message::Junk(_) => {}
        }
        false
    }

    async fn pace(&self, bytes: usize) {
        if self.unasked_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes > UNASKED_BYTES {
            self.unasked_bytes.store(0, Ordering::Relaxed);
            sleep(UNASKED_PAUSE).await;
        }
    }

    fn report_progress(&self, notification: &str) {
        let Some(ProgressNotification { params }) = message::parse(notification) else { return };
        let Some(channel) = self.state().progress.get(&params.token).and_then(Weak::upgrade) else { return };
        if channel.is_passthrough && notification.len() <= MAX_EVENT_BYTES {
            return self.event_router.notify("notifications/progress", params_in(notification), Some(channel));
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
        let Some(Waiting { requester, .. }) = self.state().waiting.remove(id) else { return false };
        let for_rmcp = match requester {
            Some(Requester { reply, .. }) => {
                let _ = reply.send(outcome);
                // This only tells rmcp that the request is over.
                JsonRpcMessage::response(ServerResult::empty(()), id.clone())
            }
            None => self.for_handshake(id, outcome),
        };
        let _ = self.to_rmcp.send(for_rmcp);
        true
    }

    fn for_handshake(&self, id: &RequestId, outcome: Result<Answer, RequestError>) -> ServerJsonRpcMessage {
        if let Ok(Ok(result)) = &outcome {
            self.state().introduction.clone_from(result);
        }
        let parsed = outcome.and_then(|answer| match answer {
            Ok(result) => message::parse(&result).map(Ok).ok_or(RequestError::Unreadable),
            Err(error) => message::parse(&error).map(Err).ok_or(RequestError::Unreadable),
        });
        let error = match parsed {
            Ok(Ok(result)) => {
                if let ServerResult::InitializeResult(introduction) = &result {
                    self.state().version = Some(introduction.protocol_version.clone());
                }
                return JsonRpcMessage::response(result, id.clone());
            }
            Ok(Err(error)) => error,
            Err(error) => {
                self.state().handshake_error = Some(error);
                ErrorData::internal_error("no answer", None)
            }
        };
        JsonRpcMessage::error(error, Some(id.clone()))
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
        let waiting: Vec<_> = state.waiting.iter().map(|(id, waiting)| (id.clone(), waiting.position)).collect();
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
