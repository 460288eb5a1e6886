//! A line for each call, with no arguments and no results, in a database or in two files of bounded size.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use mcpo_tools_os::{atomic, commit::resolve, files};
use mcpo_tools_shared::Error;
use serde::{Deserialize, Serialize};

use crate::{database::Database, home::Home};

const ADOPTED_BATCH: usize = 10_000;
const MAX_FILE_BYTES: u64 = 4 << 20;
/// How often the file is opened afresh, since it may have been deleted, or rotated by another gateway.
const REOPEN_TIME: Duration = Duration::from_secs(1);

#[derive(Clone, Deserialize, Serialize)]
pub struct PastCall {
    pub time: String,
    pub user: String,
    pub client: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    pub server: String,
    pub tool: String,
    pub outcome: String,
    /// A call that its client gave up has none.
    pub status: Option<u16>,
    pub duration_ms: f64,
    /// The gateway's own words, and never a server's answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

pub enum History {
    Files(HistoryFiles),
    Database(Arc<Database>),
}

impl History {
    pub fn new(home: &Home) -> Self {
        home.database.clone().map_or_else(|| Self::Files(HistoryFiles::new(home)), Self::Database)
    }

    /// Waits for no query.
    pub fn append(&mut self, call: &PastCall) -> io::Result<()> {
        match self {
            Self::Files(files) => files.append(call),
            Self::Database(database) => database.queue_call(&call.user, serde_json::to_string(call)?),
        }
    }

    /// The newest first. With a `user`, only that person's. Blocks.
    pub fn read(&self, user: Option<&str>, limit: usize) -> Result<Vec<PastCall>, Error> {
        match self {
            Self::Files(files) => Ok(files.read(user, limit)),
            Self::Database(database) => {
                let lines = database.past_calls(user, limit).map_err(database.failed())?;
                Ok(lines.iter().filter_map(|line| serde_json::from_str(line).ok()).collect())
            }
        }
    }

    /// Adds calls from another store, the oldest first. However many they are, none makes way for them now.
    pub(crate) fn adopt(&self, calls: &[PastCall]) -> Result<(), Error> {
        match self {
            Self::Files(files) => files.adopt(calls).map_err(Error::io("write", &files.paths[0])),
            Self::Database(database) => {
                let adopt_batch = |batch: &[PastCall]| {
                    for call in batch {
                        database.queue_call(&call.user, serde_json::to_string(call)?)?;
                    }
                    let database = database.clone();
                    crate::database::wait(async move { database.write_history().await })
                };
                calls.chunks(ADOPTED_BATCH).try_for_each(adopt_batch).map_err(database.failed())
            }
        }
    }
}

pub struct HistoryFiles {
    /// The older file and the current one. Their folder is named for the version of their format.
    paths: [PathBuf; 2],
    open: Option<OpenFile>,
}

struct OpenFile {
    file: File,
    bytes: u64,
    since: Instant,
}

impl HistoryFiles {
    fn new(home: &Home) -> Self {
        Self {
            paths: ["older.jsonl", "current.jsonl"].map(|name| home.state.join("history/v1").join(name)),
            open: None,
        }
    }

    /// Appends a call. The operating system has the line when this returns, so the line outlasts the process.
    fn append(&mut self, call: &PastCall) -> io::Result<()> {
        let mut open = match self.open.take() {
            Some(open) if open.since.elapsed() < REOPEN_TIME && open.bytes < MAX_FILE_BYTES => open,
            _ => self.reopen()?,
        };
        // The break comes first, so that a line which a full disk has cut short spoils no other.
        let mut line = vec![b'\n'];
        serde_json::to_writer(&mut line, call)?;
        open.file.write_all(&line)?;
        open.bytes += line.len() as u64;
        self.open = Some(open);
        Ok(())
    }

    fn reopen(&self) -> io::Result<OpenFile> {
        let [older, current] = &self.paths;
        if current.metadata().is_ok_and(|metadata| metadata.len() >= MAX_FILE_BYTES) {
            fs::rename(current, older)?;
        }
        let file = files::append(current)?;
        Ok(OpenFile { bytes: file.metadata()?.len(), file, since: Instant::now() })
    }

    fn adopt(&self, calls: &[PastCall]) -> io::Result<()> {
        let older = resolve(&self.paths[0])?;
        let mut content = if older.exists() { fs::read(&older)? } else { Vec::new() };
        for call in calls {
            content.push(b'\n');
            serde_json::to_writer(&mut content, call)?;
        }
        atomic::replace_durably(&older, &content)
    }

    fn read(&self, user: Option<&str>, limit: usize) -> Vec<PastCall> {
        let mut calls = Vec::new();
        for path in self.paths.iter().rev() {
            let content = if calls.len() < limit { fs::read(path).unwrap_or_default() } else { Vec::new() };
            let text = String::from_utf8_lossy(&content);
            let lines = text.lines().rev().filter(|line| user.is_none_or(|user| line.contains(user)));
            let parsed = lines.filter_map(|line| serde_json::from_str::<PastCall>(line).ok());
            let room = limit - calls.len();
            calls.extend(parsed.filter(|call| user.is_none_or(|user| call.user == user)).take(room));
        }
        calls
    }
}
