//! The most recent calls. It is kept in memory only, and holds no argument and no result.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
    time::{Duration, Instant, SystemTime},
};

use http::StatusCode;
use serde_json::{Value, json};

use crate::text;

const KEPT_CALLS: usize = 200;

#[derive(Default)]
pub struct Activity(Mutex<VecDeque<Arc<Entry>>>);

struct Entry {
    server: String,
    tool: String,
    time: SystemTime,
    started: Instant,
    /// A call that its client gave up has no status.
    end: OnceLock<(Option<StatusCode>, Duration)>,
}

/// A call in flight. One that is dropped before its end counts as cancelled.
pub struct Running(Arc<Entry>);

impl Activity {
    fn entries(&self) -> MutexGuard<'_, VecDeque<Arc<Entry>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin(&self, server: &str, tool: &str) -> Running {
        let (server, tool) = (text::clip(server), text::clip(tool));
        let entry =
            Arc::new(Entry { server, tool, time: SystemTime::now(), started: Instant::now(), end: OnceLock::new() });
        let mut entries = self.entries();
        entries.truncate(KEPT_CALLS - 1);
        entries.push_front(entry.clone());
        Running(entry)
    }

    /// The newest first.
    pub fn to_json(&self) -> Value {
        self.entries().iter().map(|entry| entry.to_json()).collect()
    }
}

impl Entry {
    fn to_json(&self) -> Value {
        let end = self.end.get();
        json!({
            "server": text::line(&self.server),
            "tool": text::line(&self.tool),
            "time": humantime::format_rfc3339_millis(self.time).to_string(),
            "running": end.is_none(),
            "status": end.and_then(|(status, _)| *status).map(|status| status.as_u16()),
            "seconds": end.map_or_else(|| self.started.elapsed(), |(_, duration)| *duration).as_secs_f64(),
        })
    }
}

impl Running {
    pub fn end(&self, status: Option<StatusCode>) {
        self.0.end.get_or_init(|| (status, self.0.started.elapsed()));
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.end(None);
    }
}
