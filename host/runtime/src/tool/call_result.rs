//! The result of `mcpo_call_tool`, for the adapters that show it to a person.

use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Deserialize)]
pub struct CallResult {
    pub status_code: u16,
    pub body: Box<RawValue>,
    pub structured: Option<Box<RawValue>>,
    pub message: Option<String>,
    pub hint: Option<String>,
    #[serde(default)]
    pub notes: Vec<String>,
}
