//! Gets a user's approval for a call, from its caller or through `mcpo-tools allow`.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use mcpo_tools_protocol::{
    approval::{self, OPEN_PAGE, Verdict},
    event::{Action, ELICIT, InputRequest},
    indent::indent,
};
use mcpo_tools_runtime::internal::{CallError, Decliner};
use mcpo_tools_shared::{Code, Error, rules::Approver, text};
use mcpo_tools_store::{
    digest,
    keys::{new_key, random_hex},
};
use serde_json::json;
use tokio::time::timeout;

use super::{
    approvals::{Approvals, PendingCall, PendingView},
    caller_channel::{CallerChannel, outcome_of},
    proposal::Proposal,
    request::Caller,
};
use crate::{
    context::GatewayContext,
    users::{page_auth::Approves, user::User},
};

/// How long a call waits for a person in front of whom the page has opened.
const PAGE_TIME: Duration = Duration::from_mins(2);
const SHOWN_CHARS: usize = 4000;
const GIST_CHARS: usize = 100;
const GIST_LINES: usize = 12;
/// Longer arguments are shown on one line, since indenting can make them far longer.
const MAX_INDENTED_BYTES: usize = 64 << 10;
/// The `tool` of an answer's line in the audit log.
const AUDIT_NAME: &str = "approval";

const ID_BYTES: usize = 6;
/// How long an answer may take from the removal of its call to its arrival.
const ANSWER_TIME: Duration = Duration::from_secs(3);

pub struct Asking {
    approvals: Arc<Approvals>,
    context: Arc<GatewayContext>,
}

/// Withdraws a call whose caller leaves while it is being asked.
struct Withdrawal(Option<(Arc<Approvals>, PendingCall)>);

impl Drop for Withdrawal {
    fn drop(&mut self) {
        if let Some((approvals, call)) = self.0.take() {
            tokio::spawn(async move { approvals.remove(&call).await });
        }
    }
}

impl Asking {
    pub fn new(context: Arc<GatewayContext>) -> Self {
        Self { approvals: Approvals::new(&context.home).into(), context }
    }

    pub async fn obtain(&self, caller: &Caller, proposal: &Proposal, channel: &CallerChannel) -> Result<(), CallError> {
        if let Ok(Some(is_allowed)) = self.approvals.take_answer(&proposal.user, &proposal.digest()).await {
            return decided(is_allowed);
        }
        let may_answer = proposal.approver == Approver::Member;
        let has_forms = may_answer && channel.abilities.has_forms();
        let opens_page = may_answer && !has_forms && caller.client.opens_page && channel.takes_events();
        let (described, whole_arguments) = self.describe(proposal, caller, has_forms || opens_page).await?;
        let pending = match self.approvals.add(described.clone(), &whole_arguments).await {
            // A form needs no database.
            Err(_) if has_forms => described,
            added => added?,
        };
        if !pending.is_asking {
            return Err(CallError::ApprovalRequired(pending.view.id));
        }
        let mut withdrawal = Withdrawal(Some((self.approvals.clone(), pending.clone())));
        let (input_request, time) = match opens_page {
            true => (self.page_request(proposal).await?, PAGE_TIME),
            false => (form(&pending.view, proposal, caller, channel), Duration::MAX),
        };
        let answer = tokio::select! {
            biased;
            is_allowed = self.approvals.answer_to(&pending) => return decided(is_allowed),
            answer = timeout(time, channel.ask(&input_request)) => answer.map(|answer| answer.unwrap_or_else(|| input_request.unanswered())),
        };
        withdrawal.0 = None;
        let Some(verdict) = answer.ok().as_ref().and_then(Verdict::of) else {
            // The client has failed to ask, so a person can still answer in another way, and may just have done so.
            if !self.approvals.stop_asking(&pending).await?
                && let Ok(is_allowed) = timeout(ANSWER_TIME, self.approvals.answer_to(&pending)).await
            {
                return decided(is_allowed);
            }
            return Err(CallError::ApprovalRequired(pending.view.id));
        };
        // If this fails the call stays listed until it expires, and an answer to it reaches no one.
        let _ = self.approvals.remove(&pending).await;
        self.audit(&pending, verdict.action())?;
        match verdict {
            Verdict::Once | Verdict::Remember => Ok(()),
            Verdict::Declined if !channel.is_ours() => Err(CallError::Declined(Decliner::Client)),
            Verdict::No | Verdict::Declined => Err(CallError::Declined(Decliner::Person)),
            Verdict::Cancelled if channel.prompts.are_withdrawn() => Err(CallError::Withdrawn),
            Verdict::Cancelled => Err(CallError::Declined(Decliner::Nobody)),
        }
    }

    fn audit(&self, PendingCall { view, person, .. }: &PendingCall, action: Action) -> Result<(), Error> {
        let person = person.as_ref().map(|person| person.name.as_str());
        if let Some(audit) = self.context.audit(AUDIT_NAME, &format!("{}/{}", view.server, view.tool), person)? {
            audit.end(outcome_of(Some(action)), None);
        }
        Ok(())
    }

    /// The calls that `user` may see, without those of people who have been removed.
    async fn unanswered(&self, user: &User) -> Result<Vec<PendingCall>, Error> {
        let mut calls = self.approvals.unanswered(user).await?;
        calls.retain(|call| call.person.as_ref().is_none_or(|person| self.context.users.knows(person)));
        Ok(calls)
    }

    /// `None` if no such call waits.
    pub async fn decide(&self, user: &User, id: &str, is_allowed: bool) -> Result<Option<PendingView>, Error> {
        let Some(call) = self.unanswered(user).await?.into_iter().find(|call| call.view.id == id) else {
            return Ok(None);
        };
        if is_allowed && call.view.needs_owner && *user != User::Owner {
            return Err(Code::Forbidden.because("only the gateway's owner can allow this call"));
        }
        self.audit(&call, if is_allowed { Action::Accept } else { Action::Decline })?;
        let Some(call) = self.approvals.remove(&call).await? else { return Ok(None) };
        self.approvals.answer(&call, is_allowed).await?;
        Ok(Some(call.view))
    }

    /// All that wait, or with an id only that one, with the whole of its arguments.
    pub async fn pending(&self, user: &User, id: Option<&str>) -> Result<Vec<PendingView>, Error> {
        let mut views = Vec::new();
        for call in self.unanswered(user).await?.into_iter().filter(|call| id.is_none_or(|id| call.view.id == id)) {
            let whole = if id.is_some() { self.approvals.whole_arguments(&call).await? } else { None };
            let arguments = whole.map_or(call.view.arguments, |whole| revealed(&whole));
            views.push(PendingView { arguments, client_id: call.client_id, ..call.view });
        }
        Ok(views)
    }

    /// The ticket answers only for this client, whose word would be taken in a form too.
    async fn page_request(
        &self,
        Proposal { user, client, project, launch, .. }: &Proposal,
    ) -> Result<InputRequest, Error> {
        let mut fragment = String::from("view=pending");
        if let (User::Owner, Some(client)) = (user, client) {
            let ticket = new_key().map_err(Error::internal)?;
            self.context.page_auth.expect(&ticket, Approves::CallsOf(client.clone()), project.clone()).await?;
            fragment += &format!("&ticket={ticket}");
        }
        let params = json!({ "fragment": fragment }).to_string();
        Ok(InputRequest { server: launch.name.clone(), method: OPEN_PAGE.into(), params, approves: None })
    }

    /// The call as it is listed, and the whole of its arguments. Both have the instance's secrets masked.
    async fn describe(
        &self,
        proposal: &Proposal,
        caller: &Caller,
        is_asking: bool,
    ) -> Result<(PendingCall, String), Error> {
        let Proposal { user, client, project, launch, tool, arguments, secrets, .. } = proposal;
        let id = random_hex(ID_BYTES).map_err(Error::internal)?;
        let masked = self.context.component.mask_arguments(&arguments.text, secrets).await?;
        let whole = if masked.len() > MAX_INDENTED_BYTES { masked } else { indent(&masked) };
        let start = match whole.char_indices().nth(SHOWN_CHARS) {
            Some((end, _)) => format!(
                "{}\n… The arguments are too long to show. `mcpo-tools pending {id}` prints all of them.",
                revealed(&whole[..end])
            ),
            None => revealed(&whole),
        };
        let shown = |name: &str| text::revealed(&text::clip(name));
        let view = PendingView {
            id,
            time: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            user: shown(user.name()),
            client: caller.client.name.as_deref().map(shown),
            project: project.as_ref().map(|project| shown(&project.to_string_lossy())),
            server: shown(&launch.name),
            tool: shown(tool),
            arguments: start,
            needs_owner: proposal.approver == Approver::Owner,
            client_id: None,
        };
        let call = PendingCall {
            view,
            person: user.id(),
            client_id: client.clone(),
            proposal: proposal.digest(),
            argument_bytes: arguments.text.len(),
            is_asking,
        };
        Ok((call, whole))
    }
}

fn form(view: &PendingView, proposal: &Proposal, caller: &Caller, channel: &CallerChannel) -> InputRequest {
    let PendingView { id, server, tool, arguments, .. } = view;
    let Proposal { launch, tool: name, has_changed, .. } = proposal;
    // What a user has said of the approved definition does not cover a changed one, so that is asked each time.
    let approves = if *has_changed { id.clone() } else { digest(&format!("{launch:?} {name}")) };
    let mut message = format!("Run the tool {tool} of the server {server}, with these arguments?\n\n{arguments}");
    if !channel.is_ours() {
        // Claude Code folds a message after its first lines.
        message = format!("{server}/{tool} {}\n{message}", gist(arguments));
    }
    let params = approval::form(&message, !caller.client.is_passing && !has_changed);
    InputRequest { server: server.clone(), method: ELICIT.into(), params, approves: Some(approves) }
}

/// Keeps the line breaks, and shows every other character that cannot be seen.
fn revealed(lines: &str) -> String {
    Vec::from_iter(lines.lines().map(text::revealed)).join("\n")
}

fn decided(is_allowed: bool) -> Result<(), CallError> {
    if is_allowed { Ok(()) } else { Err(CallError::Declined(Decliner::Person)) }
}

/// The start of each of the first lines, on one line.
fn gist(indented: &str) -> String {
    let start_of = |line: &str| match line.trim().char_indices().nth(GIST_CHARS) {
        Some((end, _)) => format!("{}…", &line.trim()[..end]),
        None => line.trim().into(),
    };
    let more = indented.lines().nth(GIST_LINES).map(|_| "…".into());
    Vec::from_iter(indented.lines().take(GIST_LINES).map(start_of).chain(more)).join(" ")
}
