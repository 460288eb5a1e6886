//! The config as reading tools share it, which is read again only when its file has changed.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use mcpo_tools_os::files::{self, Fingerprint};
use mcpo_tools_store::ConfigCopy;

/// The coarsest that a file system keeps times. Two writes within it may leave the same fingerprint.
const CLOCK_STEP: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Snapshots(Mutex<Option<Snapshot>>);

struct Snapshot {
    copy: Arc<ConfigCopy>,
    file: (PathBuf, Option<Fingerprint>),
    /// When the file was first seen with that fingerprint.
    since: Instant,
    /// Whether the file has been read since it could last have changed unseen.
    is_settled: bool,
}

impl Snapshots {
    /// Calls `on_change` before it gives another copy than the last time.
    pub fn current(&self, config: &Path, on_change: impl FnOnce()) -> Arc<ConfigCopy> {
        let file = (config.to_owned(), files::fingerprint(config));
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let of_same_file = last.as_ref().filter(|last| last.file == file);
        if let Some(settled) = of_same_file.filter(|last| last.is_settled) {
            return settled.copy.clone();
        }
        let since = of_same_file.map_or_else(Instant::now, |last| last.since);
        let is_old = since.elapsed() > CLOCK_STEP;
        let content = ConfigCopy::read(config);
        let is_settled = is_old && content.is_ok();
        let copy = last.take().map(|last| last.copy).filter(|copy| copy.holds(config, &content)).unwrap_or_else(|| {
            on_change();
            ConfigCopy::in_memory(config, content).into()
        });
        last.insert(Snapshot { copy, file, since, is_settled }).copy.clone()
    }
}
