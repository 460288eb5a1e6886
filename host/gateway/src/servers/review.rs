//! How a server's tools have changed since they were approved, as a person is to see it.

use std::collections::BTreeSet;

use mcpo_tools_runtime::sandbox::Component;
use mcpo_tools_shared::{Code, Error};
use mcpo_tools_store::{Home, PinFiles, Places, digest};

use super::diff::{ToolDiff, diff};

pub struct Review {
    /// The changes in every project and for every person. One that several have is listed once.
    pub tools: Vec<ToolDiff>,
    files: PinFiles,
    seen: Places,
}

impl Review {
    /// `None` if no tools of that server have been pinned.
    pub async fn of(component: &Component, home: &Home, server: &str) -> Result<Option<Self>, Error> {
        let mut review = Self { tools: Vec::new(), files: PinFiles::new(home, server), seen: Places::new() };
        let mut listed = BTreeSet::new();
        for (place, definitions) in review.files.changed() {
            let mut changes = component.changes(&review.files.approved(&place), &definitions).await?;
            if !changes.is_empty() {
                changes.retain(|change| listed.insert((change.tool.clone(), change.after.clone())));
                review.tools.extend(changes.iter().map(|change| diff(change, &place)));
                review.seen.insert(place, definitions);
            }
        }
        Ok(review.files.exist().then_some(review))
    }

    /// Differs if the server has changed again.
    pub fn digest(&self) -> String {
        digest(&format!("{:?}", self.seen))
    }

    /// Accepts what this shows, even if the server has changed again since.
    pub fn approve(&self) -> Result<(), Error> {
        let stored = self.files.approve(&self.seen);
        stored.map_err(|error| Code::IoError.because(format!("cannot store the approval: {error}")))
    }
}
