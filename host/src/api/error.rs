//! What can go wrong before any call.

use std::fmt;

/// Why the settings are unusable, or the sandbox cannot be set up. A failed call is an
/// [`Outcome`](crate::Outcome), never this.
#[derive(Debug)]
pub struct Error(String);

impl Error {
    pub(super) fn new(cause: impl fmt::Display) -> Self {
        Self(cause.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
