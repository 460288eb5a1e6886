//! How far a server says that a call has come.

use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

/// A server that reports faster than its caller reads loses reports, and is not held up.
const QUEUE_LENGTH: usize = 256;

/// As in MCP's `notifications/progress`.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Progress {
    pub progress: f64,
    pub total: Option<f64>,
    pub message: Option<String>,
}

pub type Sink = mpsc::Sender<Progress>;
pub type Reports = mpsc::Receiver<Progress>;

pub fn channel() -> (Sink, Reports) {
    mpsc::channel(QUEUE_LENGTH)
}
