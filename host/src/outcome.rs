//! What a tool returns.

use std::{fmt::Display, path::Path};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

/// A shorter secret, such as `test`, would be found in ordinary text.
pub(crate) const MIN_HIDDEN_BYTES: usize = 8;

/// A tool's result: a JSON object, for errors too.
#[derive(Clone, Debug)]
pub struct Outcome {
    json: String,
    pub(crate) head: Head,
}

/// The keys that the host acts on.
#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Head {
    error: Option<String>,
    pub status_code: Option<u16>,
    pub result_id: Option<String>,
}

impl Outcome {
    /// The result as compact JSON, to hand to the model.
    pub fn as_json(&self) -> &str {
        &self.json
    }

    /// The `error` key, such as `forbidden` or `http_error`.
    pub fn error_code(&self) -> Option<&str> {
        self.head.error.as_deref()
    }

    /// Whether it has an `error`, or a `status_code` of 400 or more.
    pub fn is_failure(&self) -> bool {
        self.head.error.is_some() || self.head.status_code.is_some_and(|status| status >= 400)
    }

    pub(crate) fn parse(json: String) -> Self {
        match serde_json::from_str(&json) {
            Ok(head) => Self { json, head },
            Err(error) => Fault::internal(format!("the component's result is malformed: {error}")).into(),
        }
    }

    pub(crate) fn of(result: &impl Serialize) -> Self {
        serde_json::to_string(result).map_or_else(|error| Fault::internal(error).into(), Self::parse)
    }

    /// The result as a type, or the error that it is.
    pub(crate) fn read<T: DeserializeOwned>(&self) -> Result<T, Fault> {
        if self.head.error.is_some() {
            return Err(serde_json::from_str(&self.json).map_err(Fault::internal)?);
        }
        serde_json::from_str(&self.json).map_err(Fault::internal)
    }

    /// Masks a secret wherever a string has it, as when a caller or the config has it.
    pub(crate) fn hide(self, secret: &str) -> Self {
        let quoted = Value::from(secret).to_string();
        let secret = &quoted[1..quoted.len() - 1];
        if secret.len() < MIN_HIDDEN_BYTES || !self.json.contains(secret) {
            return self;
        }
        let (mut hidden, mut rest, mut in_string) = (String::new(), self.json.as_str(), false);
        while let Some(first) = rest.chars().next() {
            let (shown, taken) = match first {
                _ if in_string && rest.starts_with(secret) => ("***", secret.len()),
                '\\' if rest.starts_with("\\u") => (&rest[..6], 6),
                '\\' => (&rest[..2], 2),
                _ => (&rest[..first.len_utf8()], first.len_utf8()),
            };
            in_string ^= first == '"';
            hidden.push_str(shown);
            rest = &rest[taken..];
        }
        Self { json: hidden, ..self }
    }
}

/// An error in the shape that the component gives its own.
#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct Fault {
    ok: bool,
    pub error: Box<str>,
    pub message: Box<str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<Box<str>>,
    #[serde(flatten)]
    pub details: Box<Map<String, Value>>,
}

impl Fault {
    pub fn new(code: &str, message: impl Display) -> Self {
        Self { ok: false, error: code.into(), message: message.to_string().into(), hint: None, details: Box::default() }
    }

    pub fn internal(message: impl Display) -> Self {
        Self::new("internal_error", message)
    }

    /// For `map_err`.
    pub fn io(action: &str, path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |error| Self::new("io_error", format!("cannot {action} {}: {error}", path.display()))
    }

    pub fn hint(self, hint: impl Display) -> Self {
        Self { hint: Some(hint.to_string().into()), ..self }
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.details.insert(key.into(), value.into());
        self
    }
}

impl From<Fault> for Outcome {
    fn from(fault: Fault) -> Self {
        Self::of(&fault)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_hidden_in_strings_and_the_json_stays_valid() {
        let outcome = Outcome::parse(r#"{"n":12345678,"s":"\"12345678\u12345678 é12345678"}"#.into());
        assert_eq!(outcome.hide("12345678").as_json(), r#"{"n":12345678,"s":"\"***\u12345678 é***"}"#);
    }
}
