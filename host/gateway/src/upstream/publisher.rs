//! Publishes a server's lists, held against the definitions that were approved.

use std::sync::Arc;

use mcpo_tools_runtime::{
    internal::{About, Listing, Pages},
    sandbox::Component,
    settings::Pinning,
};
use mcpo_tools_shared::Error;
use mcpo_tools_store::{PinFiles, Revision};

use crate::servers::{server_log::ServerLog, start_context::StartContext};

pub struct Publisher {
    pub component: Arc<Component>,
    about: About,
    pinning: Pinning,
    files: PinFiles,
    place: String,
    log: ServerLog,
}

impl Publisher {
    pub fn new(start: &StartContext, about: About) -> Self {
        let context = start.context();
        let files = PinFiles::new(&context.home, &start.definition.store_name);
        Self {
            component: context.component.clone(),
            about,
            pinning: start.definition.pinning,
            files,
            place: start.placement.place_of_pins(),
            log: start.log.clone(),
        }
    }

    pub fn keeps_pins(&self) -> bool {
        self.pinning != Pinning::Off
    }

    /// When this differs from a listing's, a person has approved something since.
    pub fn approval(&self) -> Option<Revision> {
        self.keeps_pins().then(|| self.files.revision())?
    }

    /// The listing, and the approval that it reflects.
    pub async fn publish(&self, lists: &[Pages]) -> Result<(Listing, Option<Revision>), Error> {
        let approval = self.approval();
        let (listing, approval) = match self.pinning {
            Pinning::Off => return Ok((self.against(lists, None).await?, None)),
            _ if self.files.exist() => (self.against(lists, Some(&self.files.approved(&self.place))).await?, approval),
            _ => (self.at_first_sight(lists).await?, self.approval()),
        };
        let has_changed = listing.routes.iter().any(|route| route.has_changed);
        if let Err(error) = self.files.see(&self.place, &listing.definitions, has_changed) {
            self.log.write(&format!("[its tools cannot be kept for `mcpo-tools approve`: {error}]\n"));
        }
        Ok((listing, approval))
    }

    /// If the pins cannot be stored, every start would be a first sight. So nothing counts as approved.
    async fn at_first_sight(&self, lists: &[Pages]) -> Result<Listing, Error> {
        let listing = self.against(lists, None).await?;
        match self.files.approve(&[(self.place.clone(), listing.definitions.clone())].into()) {
            Ok(()) => Ok(listing),
            Err(_) => self.against(lists, Some(&[])).await,
        }
    }

    async fn against(&self, lists: &[Pages], approved: Option<&[String]>) -> Result<Listing, Error> {
        self.component.publish(&self.about, lists, approved).await
    }
}
