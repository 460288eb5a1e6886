//! Why a connection to a server cannot go on.

use std::time::Duration;

use mcpo_tools_shared::Error;

#[derive(Clone)]
pub struct Disconnect {
    pub reason: String,
    /// How long to wait for the connection's calls in flight.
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

impl Disconnect {
    pub fn new(kind: Kind, reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), drain: Duration::ZERO, kind }
    }

    pub fn failure(reason: impl Into<String>) -> Self {
        Self::new(Kind::Failure, reason)
    }
}

impl From<String> for Disconnect {
    fn from(reason: String) -> Self {
        Self::failure(reason)
    }
}

impl From<Error> for Disconnect {
    fn from(error: Error) -> Self {
        Self::failure(error.message)
    }
}
