//! How a server's tools have changed since they were approved, as a person is to see it.

use mcpo_tools_runtime::sandbox::Component;
use mcpo_tools_shared::{Code, Error};
use mcpo_tools_store::{Home, NOTHING, PinFiles, digest};

use super::diff::{ToolDiff, diff};

pub struct Review {
    pub tools: Vec<ToolDiff>,
    files: PinFiles,
    seen: String,
}

impl Review {
    /// `None` if no tools of that server have been pinned.
    pub async fn of(component: &Component, home: &Home, server: &str) -> Result<Option<Self>, Error> {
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
    pub fn approve(&self) -> Result<(), Error> {
        let stored = self.files.approve(&self.seen);
        stored.map_err(|error| Code::IoError.because(format!("cannot store the approval: {error}")))
    }
}
