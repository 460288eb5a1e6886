//! What a tool returns.

use mcpo_tools_runtime::tool;

/// A tool's result: a JSON object, for errors too.
#[derive(Clone, Debug)]
pub struct Outcome(pub(super) tool::Outcome);

impl Outcome {
    /// The result as compact JSON, to hand to the model.
    pub fn as_json(&self) -> &str {
        self.0.as_json()
    }

    /// The `error` key, such as `forbidden` or `http_error`.
    pub fn error_code(&self) -> Option<&str> {
        self.0.error_code()
    }

    /// Whether the result has an `error`, or a `status_code` of 300 or more. A redirect is not followed, so the
    /// tool did not run.
    pub fn is_failure(&self) -> bool {
        self.0.is_failure()
    }
}
