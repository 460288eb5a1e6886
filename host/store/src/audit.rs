//! One line for each call, with no argument values.

use std::{
    fs::File,
    io::Write,
    path::Path,
    time::{Instant, SystemTime},
};

use mcpo_tools_os::files;
use mcpo_tools_shared::{
    Error,
    mask::Masker,
    text::{self, clip},
};
use serde::Serialize;

#[derive(Serialize)]
struct AuditRecord {
    time: String,
    tool: String,
    target: Option<String>,
    outcome: String,
    status_code: Option<u16>,
    duration_ms: f64,
    /// Absent for the owner.
    #[serde(skip_serializing_if = "Option::is_none")]
    user: Option<String>,
}

/// Writes its line when dropped, so that a cancelled call has one too.
pub struct Audit {
    file: File,
    started: Instant,
    line: AuditRecord,
    key: Option<String>,
}

impl Audit {
    /// A call that cannot be recorded does not run.
    pub fn begin(path: &Path, tool: &str, target: Option<String>, key: Option<String>) -> Result<Self, Error> {
        let line = AuditRecord {
            time: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            tool: clip(tool),
            target: target.as_deref().map(clip),
            outcome: "cancelled".into(),
            status_code: None,
            duration_ms: 0.0,
            user: None,
        };
        let file = files::append(path).map_err(Error::io("open the audit log", path))?;
        Ok(Self { file, started: Instant::now(), line, key })
    }

    pub fn by(mut self, person: Option<&str>) -> Self {
        self.line.user = person.map(Into::into);
        self
    }

    pub fn end(mut self, outcome: &str, status_code: Option<u16>) {
        self.line.outcome = outcome.into();
        self.line.status_code = status_code;
    }

    /// Tells this log from any other. It has the time at which the file was made, so that a caller who cannot reach the
    /// file cannot claim to write it.
    pub fn identity(path: &Path) -> Option<String> {
        let made =
            path.metadata().ok()?.created().ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        Some(format!("{} {made:?}", path.canonicalize().ok()?.display()))
    }
}

impl Drop for Audit {
    fn drop(&mut self) {
        self.line.duration_ms = self.started.elapsed().as_micros() as f64 / 1000.0;
        let line = serde_json::to_string(&self.line).unwrap_or_default();
        let line = Masker::for_replies(&self.key).mask_json_text(&line);
        // One write, so that lines from several processes do not mix.
        if let Err(error) = self.file.write_all(format!("{}\n", text::json(&line)).as_bytes()) {
            tracing::error!("cannot write the audit log: {error}");
        }
    }
}
