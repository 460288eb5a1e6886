//! How a server's tools have changed since they were approved, as a person is to see it.

use serde::Serialize;
use similar::{ChangeTag, TextDiff};

use crate::{
    error::{Code, Fault},
    sandbox::Component,
    seam::Change,
    store::{Home, NOTHING, PinFiles, digest},
    text,
};

const CONTEXT_LINES: usize = 3;

pub struct Review {
    pub tools: Vec<ToolDiff>,
    files: PinFiles,
    seen: String,
}

/// Its texts have all that is invisible spelt out.
#[derive(Serialize)]
pub struct ToolDiff {
    pub tool: String,
    pub is_new: bool,
    pub lines: Vec<DiffLine>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase", tag = "kind", content = "text")]
pub enum DiffLine {
    /// Says where the next lines stand.
    Place(String),
    Kept(String),
    Removed(String),
    Added(String),
}

impl Review {
    /// `None` if no tools of that server have been pinned.
    pub async fn of(component: &Component, home: &Home, server: &str) -> Result<Option<Self>, Fault> {
        let files = PinFiles::new(home, server);
        let Some(seen) = files.seen() else { return Ok(None) };
        let changes = component.changes(files.approved().as_deref().unwrap_or(NOTHING), &seen).await?;
        Ok(Some(Self { tools: changes.iter().map(diff).collect(), files, seen }))
    }

    /// Differs if the server has changed again.
    pub fn digest(&self) -> String {
        digest(&self.seen)
    }

    /// Accepts what this shows, even if the server has changed again since.
    pub fn approve(&self) -> Result<(), Fault> {
        let stored = self.files.approve(&self.seen);
        stored.map_err(|error| Fault::new(Code::IoError, format!("cannot store the approval: {error}")))
    }
}

pub fn diff(Change { tool, before, after }: &Change) -> ToolDiff {
    let mut lines = Vec::new();
    let diff = TextDiff::from_lines(before.as_deref().unwrap_or_default(), after);
    for hunk in diff.unified_diff().context_radius(CONTEXT_LINES).iter_hunks() {
        lines.push(DiffLine::Place(hunk.header().to_string()));
        for change in hunk.iter_changes() {
            let text = text::revealed(change.value().strip_suffix('\n').unwrap_or(change.value()));
            lines.push(match change.tag() {
                ChangeTag::Delete => DiffLine::Removed(text),
                ChangeTag::Insert => DiffLine::Added(text),
                ChangeTag::Equal => DiffLine::Kept(text),
            });
        }
    }
    ToolDiff { tool: text::revealed(tool), is_new: before.is_none(), lines }
}
