//! The one error type, which serialises as a tool's result.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The `error` key of a result. Callers match on these, so a name never changes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    ArgumentsMustBeObject,
    BadRequest,
    ConfigInvalidJson,
    ConfigMissing,
    ExistingConfigInvalidJson,
    Forbidden,
    HttpError,
    InvalidArgumentsJson,
    InvalidJson,
    InvalidName,
    InvalidPointer,
    InvalidServerConfig,
    InvalidServerName,
    IoError,
    McpoBaseUrlNotConfigured,
    NoConfig,
    NoMcpServersInConfig,
    NoPaths,
    NoPathsInOpenapi,
    NoPostForTool,
    OpenapiFetchFailed,
    OpenapiNotJson,
    RegistryError,
    ResultNotFound,
    ServerConfigMustBeObject,
    ServerNotFound,
    TooLarge,
    ToolChanged,
    ToolNotAllowed,
    ToolNotFound,
    ToolNotReadOnly,
    UnknownArguments,
}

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

    pub fn io(action: &str, path: &str, error: &std::io::Error) -> Self {
        Code::IoError.because(format!("cannot {action} {path}: {error}"))
    }
}
