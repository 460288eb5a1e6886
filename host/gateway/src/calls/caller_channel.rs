//! The way back to the caller of one call.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering},
};

use http::HeaderMap;
use mcpo_tools_protocol::{
    approval::OPEN_PAGE,
    client_info::Abilities,
    event::{Action, Answer, ELICIT, Event, EventSender, INPUT_TIME, InputRequest},
};
use tokio::time::timeout;

use super::{
    in_flight::{CallToken, Prompts},
    request::{Caller, ToolCall, Unanswered},
};
use crate::{context::GatewayContext, users::user::User};

/// Calls of one party may see each other's questions.
#[derive(Clone, PartialEq)]
pub enum Party {
    Client(User, String),
    Page(User),
    /// A command. Each such call may have another person behind it.
    Call(u64),
    /// Callers that cannot be asked.
    Programs(User),
}

/// The user, and the id of their client if that has one.
pub type ClientKey = (User, Option<String>);

pub struct CallerChannel {
    pub party: Party,
    pub client: ClientKey,
    /// The user, their rights, their client and its project, as one text.
    pub origin: String,
    /// Whether the caller uses the server directly, and so gets all that it says unchanged.
    pub is_passthrough: bool,
    /// Nothing if the caller takes no events.
    pub abilities: Abilities,
    /// The number of server requests attributed to this call.
    pub input_requests: AtomicUsize,
    /// Why one of those server requests got no answer from a user.
    pub unanswered: OnceLock<Unanswered>,
    /// Whether the config has the call's server, and whether that server lists the tool.
    pub has_server: AtomicBool,
    pub has_tool: AtomicBool,
    /// The caller's headers that a remote server is to get.
    pub forwarded: OnceLock<HeaderMap>,
    pub prompts: Prompts,
    /// Whether the gateway was busy when the call began.
    pub is_among_many: bool,
    events: Option<EventSender>,
    /// `server/tool`
    subject: String,
    context: Arc<GatewayContext>,
}

impl CallerChannel {
    pub fn new(caller: &Caller, call: &ToolCall, context: Arc<GatewayContext>, token: &CallToken) -> Arc<Self> {
        static CALLS: AtomicU64 = AtomicU64::new(0);
        let abilities = call.events.as_ref().map(|_| caller.client.abilities.clone()).unwrap_or_default();
        let party = match &caller.client.id {
            Some(id) => Party::Client(caller.user.clone(), id.clone()),
            None if abilities.is_empty() => Party::Programs(caller.user.clone()),
            None if caller.client.is_page => Party::Page(caller.user.clone()),
            None => Party::Call(CALLS.fetch_add(1, Ordering::Relaxed)),
        };
        Arc::new(Self {
            party,
            client: (caller.user.clone(), caller.client.id.clone()),
            origin: format!(
                "{:?}",
                (caller.user.group(), caller.user.credential(), &caller.client.id, &caller.project)
            ),
            is_passthrough: call.passthrough.is_some(),
            abilities,
            input_requests: AtomicUsize::new(0),
            unanswered: OnceLock::new(),
            has_server: AtomicBool::new(false),
            has_tool: AtomicBool::new(false),
            forwarded: OnceLock::new(),
            prompts: token.prompts.clone(),
            is_among_many: token.is_among_many,
            events: call.events.clone(),
            subject: call.subject(),
            context,
        })
    }

    /// Whether the caller is a command or the page, which never answer in a person's place.
    pub fn is_ours(&self) -> bool {
        matches!(self.party, Party::Page(_) | Party::Call(_)) && !self.is_passthrough
    }

    pub fn takes_events(&self) -> bool {
        self.events.is_some()
    }

    /// Sends an event to the caller. The event is dropped if the caller does not keep up.
    pub fn report(&self, event: Event) {
        if let Some(events) = &self.events {
            let _ = events.try_send(event);
        }
    }

    pub fn can_answer(&self, input_request: &InputRequest) -> bool {
        self.abilities.can_answer(&input_request.method, &input_request.params)
    }

    /// `None` if the caller has left.
    pub async fn ask(&self, input_request: &InputRequest) -> Option<Answer> {
        let asking = timeout(INPUT_TIME, input_request.clone().put_to(self.events.as_ref()?));
        let ended = if [ELICIT, OPEN_PAGE].contains(&&*input_request.method) {
            self.prompts.await_answer(asking).await
        } else {
            Some(asking.await)
        };
        ended.and_then(Result::ok).unwrap_or_else(|| Some(input_request.unanswered()))
    }

    /// As [`Self::ask`], for a server's question. A person's answer is audited, and gets the form's defaults.
    pub async fn relay(&self, input_request: &InputRequest) -> Option<Answer> {
        if !self.can_answer(input_request) {
            let _ = self.unanswered.set(Unanswered::NoPerson);
            return Some(input_request.unanswered());
        }
        if input_request.method != ELICIT {
            return self.ask(input_request).await;
        }
        let Ok(audit) = self.context.audit("elicitation", &self.subject, self.client.0.person_name()) else {
            return Some(input_request.unanswered());
        };
        let answer = self.ask(input_request).await?;
        let action = Action::of(&answer);
        if let Some(audit) = audit {
            audit.end(outcome_of(action), None);
        }
        match answer {
            Ok(result) if action == Some(Action::Accept) && !self.is_passthrough => {
                Some(Ok(self.context.component.with_defaults(&input_request.params, &result).await.unwrap_or(result)))
            }
            other => Some(other),
        }
    }
}

/// For the audit log.
pub fn outcome_of(action: Option<Action>) -> &'static str {
    match action {
        Some(Action::Accept) => "ok",
        Some(Action::Decline) => "declined",
        Some(Action::Cancel) | None => "cancelled",
    }
}
