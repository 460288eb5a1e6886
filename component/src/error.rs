//! The one error type, which serialises as a tool's result.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

pub use crate::common::code::Code;

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Code {
    pub fn because(self, message: impl Into<String>) -> Error {
        Error { ok: false, code: self, message: message.into(), hint: None, details: BTreeMap::new() }
    }
}

/// What happened, and what to do about it.
#[derive(Debug, Serialize)]
pub struct Error {
    ok: bool,
    #[serde(rename = "error")]
    pub code: Code,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(flatten)]
    details: BTreeMap<&'static str, Value>,
}

impl Error {
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Adds a key to the result.
    pub fn with(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        self.details.insert(key, value.into());
        self
    }

    /// The gateway's status, if that is what the error is about.
    pub fn status_code(&self) -> Option<u64> {
        self.details.get("status_code")?.as_u64()
    }

    pub fn io(action: &str, path: &str, error: &std::io::Error) -> Self {
        Code::IoError.because(format!("cannot {action} {path}: {error}"))
    }
}
