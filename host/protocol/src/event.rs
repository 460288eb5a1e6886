//! What a server, or the gateway, says to the caller of a call before the answer.

use std::{
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::{mpsc, oneshot};

use crate::{clock::CallClock, raw_object::RawObject};

/// A server that sends reports faster than its caller reads them loses some, and is not held up.
const QUEUE_LENGTH: usize = 256;
/// How long a person has for a question.
pub const INPUT_TIME: Duration = Duration::from_mins(10);
pub const ELICIT: &str = "elicitation/create";

/// The JSON text of a response's `result`.
pub type ResultJson = String;
/// The JSON text of a response's `error`.
pub type ErrorJson = String;
pub type Answer = Result<ResultJson, ErrorJson>;
/// Takes the answer to a server's request. The channel is closed once the request has been withdrawn.
pub type Responder = oneshot::Sender<Answer>;

pub enum Event {
    Progress(Progress),
    Notification(Notification),
    InputRequest(InputRequest, Responder),
}

/// As in MCP's `notifications/progress`.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Progress {
    pub progress: f64,
    pub total: Option<f64>,
    pub message: Option<String>,
}

/// Any other notification of a server's, such as a log message.
#[derive(Clone, Deserialize, Serialize)]
pub struct Notification {
    pub server: String,
    pub method: String,
    /// As JSON.
    pub params: Option<String>,
}

/// An MCP request for the caller's client. The gateway's own question has the form of an elicitation too.
#[derive(Clone, Deserialize, Serialize)]
pub struct InputRequest {
    pub server: String,
    pub method: String,
    /// As JSON.
    pub params: String,
    /// For the gateway's own question whether a tool may run: what `remember` would allow.
    pub approves: Option<String>,
}

impl InputRequest {
    /// The answer when no one has given one.
    pub fn unanswered(&self) -> Answer {
        match self.method.as_str() {
            ELICIT => Ok(Action::Cancel.answer(None)),
            _ => Err(error(INTERNAL_ERROR, "The client gave no answer")),
        }
    }

    /// A stateless server gives a URL elicitation no id, but clients on a session-based protocol version need one.
    pub fn params_for_client(&self) -> String {
        static IDS: AtomicU64 = AtomicU64::new(0);
        let lacks_id = |params: &RawObject| params.raw("url").is_some() && params.raw("elicitationId").is_none();
        let Some(mut params) = RawObject::parse(&self.params).filter(lacks_id) else { return self.params.clone() };
        params.set("elicitationId", format!("mcpo-tools-{}", IDS.fetch_add(1, Ordering::Relaxed)));
        params.to_string()
    }

    /// `None` if the caller has left.
    pub async fn put_to(self, events: &EventSender) -> Option<Answer> {
        let (responder, answer) = oneshot::channel();
        events.send(Event::InputRequest(self, responder)).await.ok()?;
        answer.await.ok()
    }
}

/// What a person has done with an elicitation.
#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Accept,
    Decline,
    Cancel,
}

impl Action {
    pub fn of(answer: &Answer) -> Option<Self> {
        RawObject::parse(answer.as_ref().ok()?)?.get("action")
    }

    /// The result of an elicitation. `content` is a JSON object.
    pub fn answer(self, content: Option<&str>) -> String {
        let content = content.map(|content| format!(r#","content":{content}"#)).unwrap_or_default();
        format!(r#"{{"action":{}{content}}}"#, json!(self))
    }
}

pub const METHOD_NOT_FOUND: i32 = -32601;
pub const INTERNAL_ERROR: i32 = -32603;

/// The text of a JSON-RPC error.
pub fn error(code: i32, message: &str) -> String {
    json!({ "code": code, "message": message }).to_string()
}

pub type EventSender = mpsc::Sender<Event>;
pub type EventReceiver = mpsc::Receiver<Event>;

pub fn channel() -> (EventSender, EventReceiver) {
    mpsc::channel(QUEUE_LENGTH)
}

/// What one of our tools is given by a caller that takes events.
#[derive(Clone)]
pub struct Listener {
    pub events: EventSender,
    pub clock: CallClock,
    /// The reports of a script's many calls would make no one bar.
    pub wants_progress: bool,
}

impl Listener {
    pub fn new() -> (Self, EventReceiver) {
        let (events, receiver) = channel();
        (Self { events, clock: CallClock::default(), wants_progress: true }, receiver)
    }
}
