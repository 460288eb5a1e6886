//! Stands between rmcp and a transport. It knows which requests wait for an answer, and hands each
//! answer to its caller as text, since rmcp's own types would round numbers and refuse unknown content.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
};

use rmcp::{
    ErrorData,
    model::{ErrorCode, JsonRpcMessage, ProgressToken, ProtocolVersion, RequestId, ServerJsonRpcMessage, ServerResult},
};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::{
    aside::aside,
    message::{self, Answer, Message},
    trouble::Trouble,
};
use crate::{
    daemon::{exchange::Ending, journal::Journal},
    lines::Line,
    progress::{Progress, Sink},
    text::clip,
};

/// Whoever waits for a request's answer.
pub struct Caller {
    pub reply: oneshot::Sender<Result<Answer, Trouble>>,
    pub progress: Option<Sink>,
}

/// A message on its way to the server.
#[derive(Default)]
pub struct Outgoing {
    pub text: String,
    /// Empty for an answer to the server's own request.
    pub method: String,
    /// Of a request.
    pub id: Option<RequestId>,
    pub token: Option<ProgressToken>,
    pub mirrored: Vec<(String, String)>,
    /// Cancelled when no one waits for the answer any more.
    pub abandoned: CancellationToken,
}

pub type Outbox = mpsc::UnboundedReceiver<Outgoing>;

struct Waiting {
    /// `None` for a request of rmcp's own handshake.
    caller: Option<Caller>,
    token: Option<ProgressToken>,
    abandoned: CancellationToken,
    /// Where in the transport's stream it ends, once it is being sent.
    position: Option<u64>,
}

#[derive(Deserialize)]
struct Report {
    params: Reported,
}

#[derive(Deserialize)]
struct Reported {
    #[serde(rename = "progressToken")]
    token: ProgressToken,
    #[serde(flatten)]
    progress: Progress,
}

#[derive(Default)]
pub struct State {
    waiting: HashMap<RequestId, Waiting>,
    /// Why nothing more can be sent.
    closed: Option<String>,
    /// What became of the handshake's last request, if it got no answer.
    pub handshake_trouble: Option<Trouble>,
    pub version: Option<ProtocolVersion>,
}

pub struct Mailbox {
    pub journal: Journal,
    /// Set when the server says that its tools have changed.
    pub tools_changed: AtomicBool,
    /// Notified when a remote server may be gone.
    pub doubt: Notify,
    /// What is for rmcp.
    pub incoming: tokio::sync::Mutex<mpsc::UnboundedReceiver<ServerJsonRpcMessage>>,
    to_rmcp: mpsc::UnboundedSender<ServerJsonRpcMessage>,
    outbox: mpsc::UnboundedSender<Outgoing>,
    ending: watch::Sender<Option<Ending>>,
    state: Mutex<State>,
}

impl Mailbox {
    pub fn new(journal: Journal) -> (Arc<Self>, Outbox) {
        let ((outbox, for_transport), (to_rmcp, incoming)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let mailbox = Self {
            journal,
            tools_changed: AtomicBool::new(false),
            doubt: Notify::new(),
            incoming: incoming.into(),
            to_rmcp,
            outbox,
            ending: watch::Sender::default(),
            state: Mutex::default(),
        };
        (Arc::new(mailbox), for_transport)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Queues a message. The answer to a request goes to `caller`, or else to rmcp.
    pub fn post(&self, message: Outgoing, caller: Option<Caller>) {
        if let Some(id) = &message.id {
            let mut state = self.state();
            state.waiting.insert(
                id.clone(),
                Waiting { caller, token: message.token.clone(), abandoned: message.abandoned.clone(), position: None },
            );
            if let Some(reason) = state.closed.clone() {
                drop(state);
                return self.fail(id, Trouble::Unsent(reason));
            }
        }
        let _ = self.outbox.send(message);
    }

    /// Refuses a request of the server's.
    pub fn refuse(&self, id: &RequestId) {
        let error = ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "The gateway cannot answer this request", None);
        let text = json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string();
        self.post(Outgoing { text, ..Outgoing::default() }, None);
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

    pub fn abandon(&self, id: &RequestId) {
        if let Some(waiting) = self.state().waiting.remove(id) {
            waiting.abandoned.cancel();
        }
    }

    /// Takes what the server has sent.
    pub async fn deliver(&self, mut line: Line) {
        let (Line::Whole(bytes) | Line::Outline(bytes)) = &mut line;
        self.journal.hide_tokens(bytes);
        for message in aside(bytes.len(), async { message::read(line) }).await {
            match message {
                Message::Answer(id, answer) => self.settle(&id, Ok(answer)),
                Message::Spoilt { id, is_too_large: true } => self.fail(&id, Trouble::TooLarge),
                Message::Spoilt { id, .. } => self.fail(&id, Trouble::Unreadable),
                Message::Request { id, text, .. } => match message::parse(&text) {
                    Some(request @ JsonRpcMessage::Request(_)) => drop(self.to_rmcp.send(request)),
                    _ => self.refuse(&id),
                },
                Message::Notification { method, text } if method == "notifications/progress" => self.report(&text),
                // Resources and prompts are offered as tools too.
                Message::Notification { method, .. } if method.ends_with("/list_changed") => {
                    self.tools_changed.store(true, Ordering::Relaxed);
                }
                Message::Junk(text) if !text.is_empty() => {
                    self.journal.write(&format!("[not an MCP message] {text}\n"))
                }
                Message::Notification { .. } | Message::Junk(_) => {}
            }
        }
    }

    fn report(&self, notification: &str) {
        let Some(Report { params }) = message::parse(notification) else { return };
        let state = self.state();
        let waiting = state.waiting.values().find(|waiting| waiting.token.as_ref() == Some(&params.token));
        if let Some(sink) = waiting.and_then(|waiting| waiting.caller.as_ref()?.progress.as_ref()) {
            let _ =
                sink.try_send(Progress { message: params.progress.message.as_deref().map(clip), ..params.progress });
        }
    }

    /// It does nothing to a request that has been answered or abandoned.
    pub fn fail(&self, id: &RequestId, trouble: Trouble) {
        self.settle(id, Err(trouble));
    }

    pub fn settle(&self, id: &RequestId, outcome: Result<Answer, Trouble>) {
        let Some(Waiting { caller, .. }) = self.state().waiting.remove(id) else { return };
        let for_rmcp = match caller {
            Some(Caller { reply, .. }) => {
                let _ = reply.send(outcome);
                // This only tells rmcp that the request is over.
                JsonRpcMessage::response(ServerResult::empty(()), id.clone())
            }
            None => self.for_handshake(id, outcome),
        };
        let _ = self.to_rmcp.send(for_rmcp);
    }

    fn for_handshake(&self, id: &RequestId, outcome: Result<Answer, Trouble>) -> ServerJsonRpcMessage {
        let parsed = outcome.and_then(|answer| match answer {
            Ok(result) => message::parse(&result).map(Ok).ok_or(Trouble::Unreadable),
            Err(error) => message::parse(&error).map(Err).ok_or(Trouble::Unreadable),
        });
        let error = match parsed {
            Ok(Ok(result)) => {
                if let ServerResult::InitializeResult(introduction) = &result {
                    self.state().version = Some(introduction.protocol_version.clone());
                }
                return JsonRpcMessage::response(result, id.clone());
            }
            Ok(Err(error)) => error,
            Err(trouble) => {
                self.state().handshake_trouble = Some(trouble);
                ErrorData::internal_error("no answer", None)
            }
        };
        JsonRpcMessage::error(error, Some(id.clone()))
    }

    /// Asks for a new run. Requests in flight may still be answered.
    pub fn end(&self, ending: Ending) {
        self.ending.send_modify(|first| *first = first.take().or(Some(ending)));
    }

    pub fn has_ended(&self) -> bool {
        self.ending.borrow().is_some()
    }

    pub async fn ended(&self) -> Ending {
        let mut ending = self.ending.subscribe();
        let ended = ending.wait_for(Option::is_some).await.ok().and_then(|ending| ending.clone());
        ended.unwrap_or_else(|| Ending::failure("it was stopped"))
    }

    /// Ends the run, and fails every request. The server has read the stream up to `consumed`.
    pub fn close(&self, reason: &str, consumed: u64) {
        self.end(Ending::failure(reason));
        let mut state = self.state();
        state.closed = Some(reason.into());
        let waiting: Vec<_> = state.waiting.iter().map(|(id, waiting)| (id.clone(), waiting.position)).collect();
        drop(state);
        for (id, position) in waiting {
            let was_read = position.is_some_and(|position| position <= consumed);
            self.fail(&id, if was_read { Trouble::Lost(reason.into()) } else { Trouble::Unsent(reason.into()) });
        }
    }
}
