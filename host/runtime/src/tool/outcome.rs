//! What a tool returns.

use std::{borrow::Cow, sync::Arc};

use mcpo_tools_shared::{Code, Error, mask::Masker};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::internal::Image;

/// A tool's result: a JSON object, for errors too.
#[derive(Clone, Debug)]
pub struct Outcome {
    json: String,
    head: Head,
    /// The images that the text refers to as `[image N]`, if the caller shows images.
    pub images: Arc<[Image]>,
}

/// The keys that the host acts on.
#[derive(Clone, Debug, Deserialize)]
struct Head {
    error: Option<String>,
    status_code: Option<u16>,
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

    /// Whether the outcome has an `error`, or a `status_code` of 300 or more. A redirect is not followed, so the tool
    /// did not run.
    pub fn is_failure(&self) -> bool {
        self.head.error.is_some() || self.head.status_code.is_some_and(|status| status >= 300)
    }

    /// As [`Self::error_code`], for the host's own decisions.
    pub fn code(&self) -> Option<Code> {
        serde_json::from_value(self.error_code()?.into()).ok()
    }

    /// One word for a log: `ok`, `tool_error` or the error code.
    pub fn verdict(&self) -> &str {
        self.error_code().unwrap_or(if self.is_failure() { "tool_error" } else { "ok" })
    }

    pub fn status_code(&self) -> Option<u16> {
        self.head.status_code
    }

    pub fn parse(json: String) -> Self {
        match serde_json::from_str(&json) {
            Ok(head) => Self { json, head, images: Arc::default() },
            Err(error) => Error::internal(format!("the component's result is malformed: {error}")).into(),
        }
    }

    pub fn of(result: &impl Serialize) -> Self {
        serde_json::to_string(result).map_or_else(|error| Error::internal(error).into(), Self::parse)
    }

    /// The result as a type, or the error that it is.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T, Error> {
        if self.head.error.is_some() {
            return Err(serde_json::from_str(&self.json).map_err(Error::internal)?);
        }
        serde_json::from_str(&self.json).map_err(Error::internal)
    }

    /// Masks a secret wherever a string has it, as when a caller or the config has it.
    pub fn mask(self, secret: &str) -> Self {
        match Masker::for_replies([secret]).mask_json_text(&self.json) {
            Cow::Owned(json) => Self { json, ..self },
            Cow::Borrowed(_) => self,
        }
    }
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        Self::of(&error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_in_strings_and_the_json_stays_valid() {
        let outcome = Outcome::parse(r#"{"n":12345678,"s":"\"12345678\u12345678 é12345678"}"#.into());
        assert_eq!(outcome.mask("12345678").as_json(), r#"{"n":12345678,"s":"\"***\u12345678 é***"}"#);
    }
}
