//! What can go wrong: before any call, and within one.

use std::{fmt::Display, io, path::Path};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use crate::common::code::Code;

/// Why the settings are unusable, or the sandbox cannot be set up. A failed call is an
/// [`Outcome`](crate::Outcome), never this.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);

/// A failed call, in the shape that the component gives its own errors.
#[derive(Debug, Deserialize, Serialize)]
pub struct Fault {
    ok: bool,
    pub error: Code,
    pub message: Box<str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<Box<str>>,
    #[serde(flatten)]
    pub details: Box<Map<String, Value>>,
}

impl Fault {
    pub fn new(code: Code, message: impl Display) -> Self {
        Self { ok: false, error: code, message: message.to_string().into(), hint: None, details: Box::default() }
    }

    pub fn internal(message: impl Display) -> Self {
        Self::new(Code::InternalError, message)
    }

    /// A mistake in a command line or a setting.
    pub fn usage(message: impl Display) -> Self {
        Self::new(Code::Usage, message)
    }

    /// For `map_err`.
    pub fn io(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::new(Code::IoError, format!("cannot {action} {}: {error}", path.display()))
    }

    pub fn is(&self, code: Code) -> bool {
        self.error == code
    }

    pub fn hint(self, hint: impl Display) -> Self {
        Self { hint: Some(hint.to_string().into()), ..self }
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.details.insert(key.into(), value.into());
        self
    }
}
