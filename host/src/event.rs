//! What a server tells the caller of a call before it answers.

use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

/// A server that sends events faster than its caller reads them loses some, and is not held up.
const QUEUE_LENGTH: usize = 256;

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Progress(Progress),
}

/// As in MCP's `notifications/progress`.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Progress {
    pub progress: f64,
    pub total: Option<f64>,
    pub message: Option<String>,
}

pub type EventSender = mpsc::Sender<Event>;
pub type EventReceiver = mpsc::Receiver<Event>;

pub fn channel() -> (EventSender, EventReceiver) {
    mpsc::channel(QUEUE_LENGTH)
}
