//! The calls that wait for approval, and their answers. Any replica can list and answer them.

use std::time::Duration;

use mcpo_tools_protocol::event::INPUT_TIME;
use mcpo_tools_shared::Error;
use mcpo_tools_store::{Board, Home};
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use crate::users::user::{PersonId, User};

/// Of one user, beside those that are being asked. The oldest make way.
const MAX_PENDING: usize = 100;
const MAX_PENDING_BYTES: usize = 64 << 20;
/// Of one client. Each holds one of its instances, so this is below the smallest quota of those.
const MAX_ASKING: usize = 48;
/// How often a call that waits looks for an answer from elsewhere.
const POLL: Duration = Duration::from_millis(100);

/// A pending call as a person is shown it.
#[derive(Clone, Deserialize, Serialize)]
pub struct PendingView {
    pub id: String,
    pub time: String,
    pub user: String,
    pub client: Option<String>,
    pub project: Option<String>,
    pub server: String,
    pub tool: String,
    pub arguments: String,
    /// Whether only the owner can allow it.
    pub needs_owner: bool,
    /// The id of its client, which is for no one to see.
    #[serde(skip)]
    pub client_id: Option<String>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct PendingCall {
    /// With the start of its arguments.
    pub view: PendingView,
    /// `None` for the owner.
    pub person: Option<PersonId>,
    pub client_id: Option<String>,
    /// The digest of its proposal.
    pub proposal: String,
    pub argument_bytes: usize,
    /// Whether the caller is being asked, and waits.
    pub is_asking: bool,
}

impl PendingCall {
    fn group(&self) -> &str {
        self.person.as_ref().map_or(User::Owner.group(), |person| &person.store_name)
    }

    /// A call that waits gets its own answer. Any other answer is for the next call that is the same.
    fn answer_key(&self) -> &str {
        if self.is_asking { &self.view.id } else { &self.proposal }
    }
}

pub struct Approvals {
    calls: Board<PendingCall>,
    /// All of a call's arguments, apart from the calls so that listing those stays cheap.
    arguments: Board<String>,
    answers: Board<bool>,
}

impl Approvals {
    pub fn new(home: &Home) -> Self {
        Self {
            calls: Board::new(home, "pending-calls-1"),
            arguments: Board::new(home, "pending-arguments-1"),
            answers: Board::new(home, "answers-1"),
        }
    }

    /// The calls that `user` may see, the oldest first.
    pub async fn unanswered(&self, user: &User) -> Result<Vec<PendingCall>, Error> {
        self.calls.list(user.store_name()).await
    }

    pub async fn whole_arguments(&self, call: &PendingCall) -> Result<Option<String>, Error> {
        self.arguments.get(call.group(), &call.view.id).await
    }

    /// The answer to the same call from before. Only one call gets it.
    pub async fn take_answer(&self, user: &User, proposal: &str) -> Result<Option<bool>, Error> {
        self.answers.take(user.group(), proposal).await
    }

    /// Waits for an answer that does not come from the call's own caller.
    pub async fn answer_to(&self, call: &PendingCall) -> bool {
        loop {
            match self.answers.get(call.group(), call.answer_key()).await {
                Ok(Some(is_allowed)) => return is_allowed,
                Ok(None) | Err(_) => sleep(POLL).await,
            }
        }
    }

    /// A call that is pending already keeps its id, and one whose client has too many questions open is not asked.
    pub async fn add(&self, mut call: PendingCall, whole_arguments: &String) -> Result<PendingCall, Error> {
        let (asking, others): (Vec<_>, Vec<_>) =
            self.calls.list(Some(call.group())).await?.into_iter().partition(|other| other.is_asking);
        let is_of_client =
            |other: &&PendingCall| other.client_id == call.client_id && other.view.project == call.view.project;
        call.is_asking &= asking.iter().filter(is_of_client).count() < MAX_ASKING;
        if let Some(same) = others.iter().find(|other| !call.is_asking && other.proposal == call.proposal) {
            return Ok(same.clone());
        }
        let mut bytes = call.argument_bytes;
        for (newer, other) in others.iter().rev().enumerate() {
            bytes += other.argument_bytes;
            if newer + 1 >= MAX_PENDING || bytes > MAX_PENDING_BYTES {
                self.remove(other).await?;
            }
        }
        self.arguments.post(call.group(), &call.view.id, whole_arguments, INPUT_TIME).await?;
        self.calls.post(call.group(), &call.view.id, &call, INPUT_TIME).await?;
        Ok(call)
    }

    /// Leaves a call to be answered without its caller. False if it has been answered already.
    pub async fn stop_asking(&self, call: &PendingCall) -> Result<bool, Error> {
        let Some(call) = self.calls.take(call.group(), &call.view.id).await? else { return Ok(false) };
        let call = PendingCall { is_asking: false, ..call };
        self.calls.post(call.group(), &call.view.id, &call, INPUT_TIME).await.map(|()| true)
    }

    /// Of all who remove a call at once, one gets it, and only that one may [`answer`](Self::answer) it.
    pub async fn remove(&self, call: &PendingCall) -> Result<Option<PendingCall>, Error> {
        self.arguments.take(call.group(), &call.view.id).await?;
        self.calls.take(call.group(), &call.view.id).await
    }

    pub async fn answer(&self, call: &PendingCall, is_allowed: bool) -> Result<(), Error> {
        self.answers.post(call.group(), call.answer_key(), &is_allowed, INPUT_TIME).await
    }
}
