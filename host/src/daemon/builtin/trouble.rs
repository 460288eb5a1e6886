//! Why a request has no answer.

use std::fmt;

use http::{Response, StatusCode, header::RETRY_AFTER};
use serde_json::json;

use super::message::MAX_MESSAGE_BYTES;
use crate::{
    daemon::{
        exchange::{Ending, Handled, Kind, Unsent, lost},
        journal::Journal,
    },
    http::server::{Body, json_response},
};

#[derive(Clone, Debug)]
pub enum Trouble {
    /// For this reason it has not reached the server, so it may be sent again.
    Unsent(String),
    /// It may have reached the server.
    Lost(String),
    TooLarge,
    Unreadable,
    /// A remote server wants OAuth, and only a person can get a token.
    NeedsLogin(String),
    /// It wants a token with more scope, for this request.
    NeedsScope {
        server: String,
        reason: String,
    },
    /// A remote server's HTTP reply, where an answer was due.
    Refused {
        status: StatusCode,
        words: String,
        retry_after: Option<String>,
    },
}

impl fmt::Display for Trouble {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unsent(reason) | Self::Lost(reason) | Self::NeedsLogin(reason) | Self::NeedsScope { reason, .. } => {
                formatter.write_str(reason)
            }
            Self::TooLarge => {
                write!(formatter, "the server's answer is over the limit of {} MiB", MAX_MESSAGE_BYTES >> 20)
            }
            Self::Unreadable => formatter.write_str("the server's answer is not valid JSON"),
            Self::Refused { status, words, retry_after } => {
                write!(formatter, "the remote server answered {status}")?;
                if let Some(wait) = retry_after {
                    write!(formatter, " (Retry-After: {wait})")?;
                }
                if words.is_empty() { Ok(()) } else { write!(formatter, ": {words}") }
            }
        }
    }
}

impl From<Trouble> for Ending {
    fn from(trouble: Trouble) -> Self {
        let needs_login = matches!(trouble, Trouble::NeedsLogin(_) | Trouble::NeedsScope { .. });
        Self::new(if needs_login { Kind::NeedsLogin } else { Kind::Failure }, trouble.to_string())
    }
}

impl Trouble {
    /// Always a 502, since a remote server's 401 or 404 would read as the gateway's own.
    pub fn into_response(self, journal: &Journal) -> Handled {
        let detail = journal.mask(&self.to_string());
        let fault = |kind| json_response(StatusCode::BAD_GATEWAY, &json!({ "detail": detail, "fault": kind }));
        match self {
            Self::Unsent(_) | Self::NeedsLogin(_) => Err(Unsent),
            Self::NeedsScope { server, .. } => Ok(json_response(
                StatusCode::BAD_GATEWAY,
                &json!({ "detail": detail, "fault": "needs_scope", "server": server }),
            )),
            Self::Lost(_) => Ok(lost(&detail)),
            Self::TooLarge => Ok(fault("too_large")),
            Self::Unreadable => Ok(fault("unreadable")),
            Self::Refused { status, retry_after, .. } => Ok(refused(&detail, status, retry_after)),
        }
    }
}

fn refused(detail: &str, status: StatusCode, retry_after: Option<String>) -> Response<Body> {
    let mut body = json!({ "detail": detail, "fault": "remote", "remote_status": status.as_u16() });
    if let Some(wait) = &retry_after {
        body["retry_after"] = wait.as_str().into();
    }
    let mut response = json_response(StatusCode::BAD_GATEWAY, &body);
    response.headers_mut().extend(retry_after.and_then(|wait| Some((RETRY_AFTER, wait.try_into().ok()?))));
    response
}
