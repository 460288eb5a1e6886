//! The calls that wait for approval, whether their caller is being asked or could not be asked.

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Instant, SystemTime},
};

use mcpo_tools_protocol::{event::INPUT_TIME, raw_object::with_sorted_keys};
use mcpo_tools_runtime::internal::Launch;
use mcpo_tools_shared::{Error, rules::Approver};
use mcpo_tools_store::{digest, keys::random_hex};
use tokio::sync::watch;

use crate::users::user::User;

/// Of one user, beside those that are being asked. The oldest make way.
const MAX_PENDING: usize = 100;
const MAX_PENDING_BYTES: usize = 64 << 20;
/// Of one client. Each holds one of its instances, so this is below the smallest quota of those.
const MAX_ASKING: usize = 48;
const ID_BYTES: usize = 6;
/// Each level reads the arguments once more.
const SORTED_LEVELS: usize = 12;

/// Exactly what one approval covers.
#[derive(PartialEq)]
pub struct Proposal {
    pub user: User,
    pub client: Option<String>,
    pub project: Option<PathBuf>,
    /// The entry as it is now. Another program under the same name needs a new approval.
    pub launch: Arc<Launch>,
    pub tool: String,
    /// Whether the tool differs from its pin.
    pub has_changed: bool,
    pub approver: Approver,
    pub arguments: Arguments,
    /// The names and values of the instance's secrets, which a prompt masks.
    pub secrets: Vec<(String, String)>,
}

/// Two are equal whatever the order of their keys, which a model does not keep.
pub struct Arguments {
    /// As the server will get them.
    pub text: String,
    digest: String,
}

impl Arguments {
    pub fn new(text: String) -> Self {
        Self { digest: digest(&with_sorted_keys(&text, SORTED_LEVELS)), text }
    }
}

impl PartialEq for Arguments {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Proposal {
    /// `server/tool`
    pub fn subject(&self) -> String {
        format!("{}/{}", self.launch.name, self.tool)
    }

    fn is_of_same_client(&self, other: &Self) -> bool {
        (&self.user, &self.client, &self.project) == (&other.user, &other.client, &other.project)
    }
}

pub struct PendingCall {
    pub id: String,
    pub proposal: Arc<Proposal>,
    pub client_name: Option<String>,
    pub time: SystemTime,
    pub state: watch::Sender<PendingState>,
}

#[derive(Clone, Copy)]
pub struct PendingState {
    /// Whether the caller is being asked, and waits.
    pub is_asking: bool,
    pub is_allowed: Option<bool>,
    /// When the call arrived, or was answered.
    pub since: Instant,
}

impl PendingCall {
    fn state(&self) -> PendingState {
        *self.state.borrow()
    }
}

#[derive(Default)]
pub struct Approvals(Mutex<Vec<Arc<PendingCall>>>);

impl Approvals {
    /// The pending calls that have not expired, the oldest first.
    fn calls(&self) -> MutexGuard<'_, Vec<Arc<PendingCall>>> {
        let mut calls = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        calls.retain(|call| call.state().since.elapsed() < INPUT_TIME && !call.proposal.user.is_removed());
        calls
    }

    /// The unanswered calls that `user` may see.
    pub fn unanswered(&self, user: &User) -> Vec<Arc<PendingCall>> {
        self.calls()
            .iter()
            .filter(|call| call.state().is_allowed.is_none() && user.oversees(&call.proposal.user))
            .cloned()
            .collect()
    }

    /// The answer to the same call from before, which holds once.
    pub fn take_answer(&self, proposal: &Proposal) -> Option<bool> {
        let mut calls = self.calls();
        let is_answered = |state: PendingState| !state.is_asking && state.is_allowed.is_some();
        let place = calls.iter().position(|call| is_answered(call.state()) && *call.proposal == *proposal)?;
        calls.remove(place).state().is_allowed
    }

    /// `may_ask` is whether the caller can be asked. A call that is pending already keeps its id.
    pub fn add(
        &self,
        proposal: Arc<Proposal>,
        client_name: Option<String>,
        may_ask: bool,
    ) -> Result<Arc<PendingCall>, Error> {
        let mut calls = self.calls();
        let asking = calls.iter().filter(|call| call.state().is_asking && call.proposal.is_of_same_client(&proposal));
        let is_asking = may_ask && asking.count() < MAX_ASKING;
        let same = calls.iter().find(|call| !call.state().is_asking && call.proposal == proposal);
        if let Some(same) = same.filter(|_| !is_asking) {
            return Ok(same.clone());
        }
        make_room(&mut calls, &proposal);
        let state = watch::Sender::new(PendingState { is_asking, is_allowed: None, since: Instant::now() });
        let id = random_hex(ID_BYTES).map_err(Error::internal)?;
        let call = Arc::new(PendingCall { id, proposal, client_name, time: SystemTime::now(), state });
        calls.push(call.clone());
        Ok(call)
    }

    pub fn remove(&self, id: &str) {
        self.calls().retain(|call| call.id != id);
    }
}

fn make_room(calls: &mut Vec<Arc<PendingCall>>, new: &Proposal) {
    let mut count = 1;
    let mut bytes = new.arguments.text.len();
    calls.reverse();
    calls.retain(|call| {
        if call.state().is_asking || call.proposal.user != new.user {
            return true;
        }
        count += 1;
        bytes += call.proposal.arguments.text.len();
        count <= MAX_PENDING && bytes <= MAX_PENDING_BYTES
    });
    calls.reverse();
}
