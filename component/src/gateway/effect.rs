//! What an edit does to an entry, and what the gateway will make of that.

use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Added,
    Updated,
    Unchanged,
    Removed,
}

impl Action {
    pub fn of_writing(entry: &Value, stored: Option<&Value>) -> Self {
        match stored {
            None => Self::Added,
            Some(stored) if stored == entry => Self::Unchanged,
            Some(_) => Self::Updated,
        }
    }
}

#[derive(Serialize)]
pub struct Effect {
    pub restart_required: bool,
    pub hint: String,
}

impl Effect {
    pub fn without_restart(hint: impl Into<String>) -> Self {
        Self { restart_required: false, hint: hint.into() }
    }

    pub fn after_restart(hint: impl Into<String>) -> Self {
        Self { restart_required: true, hint: hint.into() }
    }

    pub fn unchanged() -> Self {
        Self::without_restart("The config already says this, so nothing changes.")
    }
}
