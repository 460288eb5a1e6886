//! The most recent calls. It is kept in memory only, and holds no argument and no result.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
    time::{Duration, Instant, SystemTime},
};

use serde::Serialize;

use crate::{
    common::status::status_of,
    daemon::request::{Caller, Reply, ToolCall},
    seam::CallError,
    text,
};

const KEPT_CALLS: usize = 200;

#[derive(Default)]
pub struct Activity(Mutex<VecDeque<Arc<CallRecord>>>);

struct CallRecord {
    caller: Caller,
    server: String,
    tool: String,
    time: SystemTime,
    started: Instant,
    /// A call that its client gave up has no status.
    end: OnceLock<(Option<u16>, Duration)>,
}

/// A call as the page shows it.
#[derive(Serialize)]
pub struct CallView {
    user: String,
    client: Option<String>,
    project: Option<String>,
    server: String,
    tool: String,
    time: String,
    running: bool,
    status: Option<u16>,
    seconds: f64,
}

/// A call in flight. One that is dropped before its end counts as cancelled.
pub struct OpenRecord(Arc<CallRecord>);

impl Activity {
    fn records(&self) -> MutexGuard<'_, VecDeque<Arc<CallRecord>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin(&self, caller: &Caller, call: &ToolCall) -> OpenRecord {
        let record = Arc::new(CallRecord {
            caller: caller.clone(),
            server: text::clip(&call.server),
            tool: text::clip(&call.tool),
            time: SystemTime::now(),
            started: Instant::now(),
            end: OnceLock::new(),
        });
        let mut records = self.records();
        records.truncate(KEPT_CALLS - 1);
        records.push_front(record.clone());
        OpenRecord(record)
    }

    /// The newest first.
    pub fn calls(&self) -> Vec<CallView> {
        self.records().iter().map(|record| record.view()).collect()
    }
}

impl CallRecord {
    fn view(&self) -> CallView {
        let shown = |text: &str| text::line(&text::clip(text)).into_owned();
        let end = self.end.get();
        CallView {
            user: shown(self.caller.user.name()),
            client: self.caller.client.name.as_deref().map(shown),
            project: self.caller.project.as_ref().map(|project| shown(&project.to_string_lossy())),
            server: shown(&self.server),
            tool: shown(&self.tool),
            time: humantime::format_rfc3339_millis(self.time).to_string(),
            running: end.is_none(),
            status: end.and_then(|(status, _)| *status),
            seconds: end.map_or_else(|| self.started.elapsed(), |(_, duration)| *duration).as_secs_f64(),
        }
    }

    fn end(&self, status: Option<u16>) {
        self.end.get_or_init(|| (status, self.started.elapsed()));
    }
}

impl OpenRecord {
    pub fn end(&self, outcome: &Result<Reply, CallError>) {
        self.0.end(Some(outcome.as_ref().map_or_else(status_of, |reply| reply.status.as_u16())));
    }
}

impl Drop for OpenRecord {
    fn drop(&mut self) {
        self.0.end(None);
    }
}
