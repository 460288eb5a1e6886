//! The one error type, which serialises as a tool's result.

use std::{
    collections::BTreeMap,
    fmt::{self, Display},
    io,
    path::Path,
};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::code::Code;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What happened, and what to do about it. [`Code::because`] makes one.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Error {
    ok: bool,
    #[serde(rename = "error")]
    pub code: Code,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(flatten)]
    pub details: BTreeMap<String, Value>,
}

impl Code {
    pub fn because(self, message: impl Display) -> Error {
        Error { ok: false, code: self, message: message.to_string(), hint: None, details: BTreeMap::new() }
    }
}

impl Error {
    pub fn internal(message: impl Display) -> Self {
        Code::InternalError.because(message)
    }

    /// A mistake in a command line or a setting.
    pub fn usage(message: impl Display) -> Self {
        Code::Usage.because(message)
    }

    /// Makes the argument of a `map_err`, whose message is "cannot ACTION PATH: CAUSE".
    pub fn io(action: &str, path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> Self {
        move |error| Code::IoError.because(format!("cannot {action} {}: {error}", path.as_ref().display()))
    }

    pub fn is(&self, code: Code) -> bool {
        self.code == code
    }

    pub fn hint(self, hint: impl Display) -> Self {
        Self { hint: Some(hint.to_string()), ..self }
    }

    /// Adds a key to the result.
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.details.insert(key.into(), value.into());
        self
    }

    /// The gateway's HTTP status, if that is what the error is about.
    pub fn status_code(&self) -> Option<u64> {
        self.details.get("status_code")?.as_u64()
    }
}

/// Shows the message alone.
impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
