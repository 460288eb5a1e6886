//! The roots that a server is told.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use mcpo_tools_protocol::client_info::Root;
use serde_json::json;
use tokio::{
    sync::watch,
    time::{Instant, sleep_until},
};

/// A server takes up its roots in the background, and says nothing when it has. The filesystem server denies every
/// path until then. So calls wait this long after it has been told new ones.
const UPTAKE_TIME: Duration = Duration::from_millis(100);
/// How long calls wait for a server that has asked before to ask again.
const ASK_TIME: Duration = Duration::from_millis(500);

pub struct Roots {
    /// `None` for an instance that has none to give.
    pub current: watch::Receiver<Option<Vec<Root>>>,
    told: Mutex<Told>,
}

#[derive(Default)]
struct Told {
    /// The roots that the server was told last, and when they were new to it.
    answer: Option<(Vec<Root>, Instant)>,
    /// When those roots were found to be out of date.
    stale_since: Option<Instant>,
}

impl Roots {
    pub fn new(current: watch::Receiver<Option<Vec<Root>>>) -> Self {
        Self { current, told: Mutex::default() }
    }

    fn told(&self) -> MutexGuard<'_, Told> {
        self.told.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn are_offered(&self) -> bool {
        self.current.borrow().is_some()
    }

    /// The result of `roots/list`, as JSON.
    pub fn answer(&self) -> String {
        let roots = self.current.borrow().clone().unwrap_or_default();
        let mut told = self.told();
        if self.are_offered() && told.answer.as_ref().is_none_or(|(last, _)| *last != roots) {
            *told = Told { answer: Some((roots.clone(), Instant::now())), stale_since: None };
        }
        json!({ "roots": roots }).to_string()
    }

    /// Waits until a server that cares for its roots can be expected to have the present ones.
    pub async fn settle(&self) {
        while let Some(until) = self.unsettled_until().filter(|until| *until > Instant::now()) {
            sleep_until(until.min(Instant::now() + UPTAKE_TIME / 10)).await;
        }
    }

    fn unsettled_until(&self) -> Option<Instant> {
        let Told { answer, stale_since } = &mut *self.told();
        let (last, told_at) = answer.as_ref()?;
        if self.current.borrow().as_ref() == Some(last) {
            return Some(*told_at + UPTAKE_TIME);
        }
        Some(*stale_since.get_or_insert_with(Instant::now) + ASK_TIME)
    }
}
