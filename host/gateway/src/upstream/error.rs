//! Why a request has no answer.

use std::fmt;

use http::StatusCode;
use mcpo_tools_runtime::internal::{CallError, Login, RemoteRefusal};

use super::message::MAX_MESSAGE_BYTES;
use crate::{
    calls::request::SendError,
    servers::{
        disconnect::{Disconnect, Kind},
        server_log::ServerLog,
    },
};

#[derive(Clone, Debug)]
pub enum RequestError {
    /// The request has not reached the server, for this reason, so it may be sent again.
    Unsent(String),
    /// The request has not run, and a new connection is needed, since a secret in the server's URL has been renewed.
    Moved,
    /// The request may have reached the server.
    Lost(String),
    /// The server has not read what is queued for it, and there is no room for more.
    Busy,
    TooLarge,
    /// A list has more pages than this.
    TooManyPages(usize),
    NotText,
    Unreadable,
    /// A remote server wants OAuth, and only a person can get a token.
    NeedsLogin(String),
    /// A remote server wants a token with more scope for this request.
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

impl fmt::Display for RequestError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unsent(reason) | Self::Lost(reason) | Self::NeedsLogin(reason) | Self::NeedsScope { reason, .. } => {
                formatter.write_str(reason)
            }
            Self::TooLarge => {
                write!(formatter, "the server's answer is over the limit of {} MiB", MAX_MESSAGE_BYTES >> 20)
            }
            Self::TooManyPages(limit) => write!(formatter, "the server's list is over the limit of {limit} pages"),
            Self::Moved => formatter.write_str("its address has changed"),
            Self::Busy => formatter.write_str("the server has not read the requests that wait for it"),
            Self::NotText => formatter.write_str("the server's answer is not valid UTF-8"),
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

impl From<RequestError> for Disconnect {
    fn from(error: RequestError) -> Self {
        let kind = match error {
            RequestError::NeedsLogin(_) | RequestError::NeedsScope { .. } => Kind::NeedsLogin,
            RequestError::Moved => Kind::Renewal,
            _ => Kind::Failure,
        };
        Self::new(kind, error.to_string())
    }
}

impl RequestError {
    /// For a request about a tool that has begun, whose call must not be sent again.
    pub fn after_start(self) -> Self {
        match self {
            Self::Unsent(_) | Self::Moved | Self::NeedsLogin(_) => Self::Lost(self.to_string()),
            other => other,
        }
    }

    /// `log` masks the server's secrets.
    pub fn into_send_error(self, log: &ServerLog) -> SendError {
        let message = log.mask(&self.to_string());
        SendError::Failed(match self {
            Self::Unsent(_) | Self::Moved | Self::NeedsLogin(_) => return SendError::Unsent,
            Self::NeedsScope { server, .. } => CallError::NeedsScope(Login { server, message }),
            Self::Lost(_) => CallError::Lost(message),
            Self::Busy => CallError::Busy,
            Self::TooLarge | Self::TooManyPages(_) => CallError::TooLarge(message),
            Self::NotText | Self::Unreadable => CallError::Unreadable(message),
            Self::Refused { status, retry_after, .. } => {
                CallError::Remote(RemoteRefusal { message, status: status.as_u16(), retry_after })
            }
        })
    }
}
