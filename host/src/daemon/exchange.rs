//! What the front door and the engines hand each other.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Request, Response, StatusCode};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use crate::{
    http::server::{Body, json_response},
    progress::Sink,
};

/// A request for one server, whole, so that it can be handed to that server's next run.
pub struct Exchange {
    pub request: Request<Bytes>,
    /// The decoded path after the server's name.
    pub route: String,
    pub progress: Option<Sink>,
}

/// The request has not reached its server, and never will on this run.
pub struct Unsent;

pub type Handled = Result<Response<Body>, Unsent>;

/// Why a run cannot go on.
#[derive(Clone)]
pub struct Ending {
    pub reason: String,
    /// How long its calls in flight are waited for.
    pub drain: Duration,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Failure,
    /// The server is well, and only wants a new session.
    Renewal,
    NeedsLogin,
    /// No one has called it for long.
    Idle,
}

impl Ending {
    pub fn new(kind: Kind, reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), drain: Duration::ZERO, kind }
    }

    pub fn failure(reason: impl Into<String>) -> Self {
        Self::new(Kind::Failure, reason)
    }
}

impl From<String> for Ending {
    fn from(reason: String) -> Self {
        Self::failure(reason)
    }
}

/// Whether `Prefer` has this preference, such as `wait=0`.
pub fn prefers(headers: &HeaderMap, wanted: &str) -> bool {
    let mut all =
        headers.get_all("prefer").iter().filter_map(|value| value.to_str().ok()).flat_map(|list| list.split(','));
    all.any(|preference| preference.replace([' ', '"'], "").eq_ignore_ascii_case(wanted))
}

/// A server's name as one segment of a path.
pub fn encode(name: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(name, ESCAPED).to_string()
}

/// A refusal in FastAPI's form, such as `{"detail": "Not Found"}`.
pub fn refusal(status: StatusCode) -> Response<Body> {
    json_response(status, &json!({ "detail": status.canonical_reason() }))
}

/// For a call that has reached its server, and will get no answer. `reason` is that of the run's end.
pub fn lost(reason: &str) -> Response<Body> {
    let detail = format!("the server died or was stopped before it replied: {reason}; the request was not sent again");
    json_response(StatusCode::BAD_GATEWAY, &json!({ "detail": detail, "fault": "lost" }))
}
