//! Keeps a server's listing current. A server that is slow to list its tools again holds up only the requests that
//! need the new list.

use std::{sync::Arc, time::Duration};

use mcpo_tools_store::SavedSpec;
use tokio::{
    sync::watch,
    time::{Instant, timeout, timeout_at},
};

use super::{listing::Listing, publisher::Publisher, session::Session};
use crate::servers::disconnect::Disconnect;

/// How long a server may take over a new list.
const LIST_TIME: Duration = Duration::from_mins(1);
/// The pause after a server has failed to give one.
const RETRY_TIME: Duration = Duration::from_secs(5);
/// Most servers list their tools within this time, so any request waits this long after the listing has begun.
const GRACE_TIME: Duration = Duration::from_millis(100);

pub struct ToolList {
    pub session: Session,
    pub publisher: Publisher,
    saved_spec: Arc<SavedSpec>,
    state: watch::Sender<ListState>,
}

struct ListState {
    listing: Arc<Listing>,
    relisting_since: Option<Instant>,
    failed_at: Option<Instant>,
}

/// A listing, and whether the server or a person has changed anything that it does not reflect.
pub struct Snapshot {
    pub listing: Arc<Listing>,
    pub is_stale: bool,
}

impl ToolList {
    pub async fn fetch(
        session: Session,
        publisher: Publisher,
        saved_spec: Arc<SavedSpec>,
    ) -> Result<Arc<Self>, Disconnect> {
        let listing = Listing::fetch(&session, &publisher).await?;
        saved_spec.keep(&listing.spec);
        let state = watch::Sender::new(ListState { listing: listing.into(), relisting_since: None, failed_at: None });
        Ok(Arc::new(Self { session, publisher, saved_spec, state }))
    }

    pub fn listing(&self) -> Arc<Listing> {
        self.state.borrow().listing.clone()
    }

    /// Whether the server has announced a change that the listing does not reflect.
    pub fn has_changed(&self) -> bool {
        self.state.borrow().listing.changes < self.session.dispatcher.list_changes()
    }

    /// The tools are listed again at the first request after a change or an approval. All requests wait for that one
    /// listing together, each for at most its `wait`.
    pub async fn current(self: &Arc<Self>, wait: Duration) -> Snapshot {
        if self.listing().expires.is_some_and(|time| time <= Instant::now()) && !self.has_changed() {
            self.session.dispatcher.note_list_change();
        }
        let changes = self.session.dispatcher.list_changes();
        let mut updates = self.state.subscribe();
        let mut deadline = None;
        loop {
            let listing = updates.borrow_and_update().listing.clone();
            if listing.changes >= changes && listing.approval == self.publisher.approval() {
                return Snapshot { listing, is_stale: false };
            }
            let Some(began) = self.relist() else { return Snapshot { listing, is_stale: true } };
            let deadline = *deadline.get_or_insert_with(|| (Instant::now() + wait).max(began + GRACE_TIME));
            if Instant::now() >= deadline || timeout_at(deadline, updates.changed()).await.is_err() {
                return Snapshot { listing, is_stale: true };
            }
        }
    }

    /// Says when the listing that is under way began. `None` during the pause after a failure.
    fn relist(self: &Arc<Self>) -> Option<Instant> {
        let mut began = None;
        self.state.send_if_modified(|state| {
            if state.relisting_since.is_none() && state.failed_at.is_none_or(|time| time.elapsed() > RETRY_TIME) {
                state.relisting_since = Some(Instant::now());
                // In a task of its own, so that it is finished even if this caller leaves.
                tokio::spawn(self.clone().replace_listing());
            }
            began = state.relisting_since;
            false
        });
        began
    }

    async fn replace_listing(self: Arc<Self>) {
        let fetched = timeout(LIST_TIME, Listing::fetch(&self.session, &self.publisher)).await;
        let fetched =
            fetched.unwrap_or_else(|_| Err(Disconnect::failure(format!("it gave no new one in {LIST_TIME:?}"))));
        match &fetched {
            Ok(listing) => self.saved_spec.keep(&listing.spec),
            Err(Disconnect { reason, .. }) => {
                self.session.dispatcher.log.write(&format!("[the old list of tools stays: {reason}]\n"));
            }
        }
        self.state.send_modify(|state| {
            state.relisting_since = None;
            match fetched {
                Ok(listing) => state.listing = listing.into(),
                Err(_) => state.failed_at = Some(Instant::now()),
            }
        });
    }
}
