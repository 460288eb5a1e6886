//! Gets a user's approval for a call, from its caller or through `mcpo-tools allow`.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use mcpo_tools_protocol::{
    approval::{self, OPEN_PAGE, Verdict},
    event::{Action, ELICIT, InputRequest},
    indent::indent,
};
use mcpo_tools_runtime::internal::{CallError, Decliner};
use mcpo_tools_shared::{Code, Error, rules::Approver, text};
use mcpo_tools_store::{digest, keys::new_key};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::timeout;

use super::{
    approvals::{Approvals, PendingCall, Proposal},
    caller_channel::{CallerChannel, outcome_of},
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

/// A pending call as a person is shown it.
#[derive(Deserialize, Serialize)]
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
}

pub struct Asking {
    approvals: Approvals,
    context: Arc<GatewayContext>,
}

/// Withdraws a call whose caller was being asked, however the asking ends.
struct Withdrawal<'a>(&'a Approvals, &'a PendingCall);

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        if self.1.state.borrow().is_asking {
            self.0.remove(&self.1.id);
        }
    }
}

impl Asking {
    pub fn new(context: Arc<GatewayContext>) -> Self {
        Self { approvals: Approvals::default(), context }
    }

    pub async fn obtain(
        &self,
        caller: &Caller,
        proposal: Arc<Proposal>,
        channel: &CallerChannel,
    ) -> Result<(), CallError> {
        if let Some(is_allowed) = self.approvals.take_answer(&proposal) {
            return decided(is_allowed);
        }
        let may_answer = proposal.approver == Approver::Member;
        let has_forms = may_answer && channel.abilities.has_forms();
        let opens_page = may_answer && !has_forms && caller.client.opens_page && channel.takes_events();
        let pending = self.approvals.add(proposal, caller.client.name.clone(), has_forms || opens_page)?;
        if !pending.state.borrow().is_asking {
            return Err(CallError::ApprovalRequired(pending.id.clone()));
        }
        let _withdrawal = Withdrawal(&self.approvals, &pending);
        let (input_request, time) = match opens_page {
            true => (self.page_request(&pending)?, PAGE_TIME),
            false => (self.form(&pending, caller, channel).await?, Duration::MAX),
        };
        let mut changes = pending.state.subscribe();
        let answer = tokio::select! {
            biased;
            Ok(state) = changes.wait_for(|state| state.is_allowed.is_some()) => return decided(state.is_allowed == Some(true)),
            answer = timeout(time, channel.ask(&input_request)) => answer.map(|answer| answer.unwrap_or_else(|| input_request.unanswered())),
        };
        let Some(verdict) = answer.ok().as_ref().and_then(Verdict::of) else {
            // The client has failed to ask, so a person can still answer in another way.
            pending.state.send_modify(|state| state.is_asking = false);
            return Err(CallError::ApprovalRequired(pending.id.clone()));
        };
        self.audit(&pending.proposal, verdict.action())?;
        match verdict {
            Verdict::Once | Verdict::Remember => Ok(()),
            Verdict::Declined if !channel.is_ours() => Err(CallError::Declined(Decliner::Client)),
            Verdict::No | Verdict::Declined => Err(CallError::Declined(Decliner::Person)),
            Verdict::Cancelled if channel.prompts.are_withdrawn() => Err(CallError::Withdrawn),
            Verdict::Cancelled => Err(CallError::Declined(Decliner::Nobody)),
        }
    }

    fn audit(&self, proposal: &Proposal, action: Action) -> Result<(), Error> {
        if let Some(audit) = self.context.audit(AUDIT_NAME, &proposal.subject(), &proposal.user)? {
            audit.end(outcome_of(Some(action)), None);
        }
        Ok(())
    }

    /// `None` if no such call waits.
    pub async fn decide(&self, user: &User, id: &str, is_allowed: bool) -> Result<Option<PendingView>, Error> {
        let Some(call) = self.approvals.unanswered(user).into_iter().find(|call| call.id == id) else {
            return Ok(None);
        };
        if is_allowed && call.proposal.approver == Approver::Owner && *user != User::Owner {
            return Err(Code::Forbidden.because("only the gateway's owner can allow this call"));
        }
        self.audit(&call.proposal, if is_allowed { Action::Accept } else { Action::Decline })?;
        call.state.send_modify(|state| (state.is_allowed, state.since) = (Some(is_allowed), Instant::now()));
        self.view(&call, false).await.map(Some)
    }

    /// All that wait, or with an id only that one, with the whole of its arguments.
    pub async fn pending(&self, user: &User, id: Option<&str>) -> Result<Vec<PendingView>, Error> {
        let mut views = Vec::new();
        for call in self.approvals.unanswered(user).iter().filter(|call| id.is_none_or(|id| call.id == id)) {
            views.push(self.view(call, id.is_some()).await?);
        }
        Ok(views)
    }

    pub fn count(&self, user: &User) -> usize {
        self.approvals.unanswered(user).len()
    }

    async fn form(&self, call: &PendingCall, caller: &Caller, channel: &CallerChannel) -> Result<InputRequest, Error> {
        let PendingView { server, tool, arguments, .. } = self.view(call, false).await?;
        let Proposal { launch, tool: name, has_changed, .. } = &*call.proposal;
        // What a user has said of the approved definition does not cover a changed one, so that is asked each time.
        let approves = if *has_changed { call.id.clone() } else { digest(&format!("{launch:?} {name}")) };
        let mut message = format!("Run the tool {tool} of the server {server}, with these arguments?\n\n{arguments}");
        if !channel.is_ours() {
            // Claude Code folds a message after its first lines.
            message = format!("{server}/{tool} {}\n{message}", gist(&arguments));
        }
        let params = approval::form(&message, !caller.client.is_passing && !has_changed);
        Ok(InputRequest { server, method: ELICIT.into(), params, approves: Some(approves) })
    }

    /// The ticket answers only for this client, whose word would be taken in a form too.
    fn page_request(&self, call: &PendingCall) -> Result<InputRequest, Error> {
        let Proposal { user, client, launch, .. } = &*call.proposal;
        let mut fragment = String::from("view=pending");
        if let (User::Owner, Some(client)) = (user, client) {
            let ticket = new_key().map_err(Error::internal)?;
            self.context.page_auth.expect(&ticket, Approves::CallsOf(client.clone()));
            fragment += &format!("&ticket={ticket}");
        }
        let params = json!({ "fragment": fragment }).to_string();
        Ok(InputRequest { server: launch.name.clone(), method: OPEN_PAGE.into(), params, approves: None })
    }

    /// The id of the client whose call waits.
    pub fn client_of(&self, user: &User, id: &str) -> Option<String> {
        self.approvals.unanswered(user).iter().find(|call| call.id == id)?.proposal.client.clone()
    }

    async fn view(&self, call: &PendingCall, is_whole: bool) -> Result<PendingView, Error> {
        let Proposal { user, project, launch, tool, arguments, secrets, .. } = &*call.proposal;
        let masked = self.context.component.mask_arguments(&arguments.text, secrets).await?;
        let laid_out = if masked.len() > MAX_INDENTED_BYTES { masked } else { indent(&masked) };
        let cut = laid_out.char_indices().nth(SHOWN_CHARS).filter(|_| !is_whole).map(|(end, _)| end);
        let mut lines: Vec<_> = laid_out[..cut.unwrap_or(laid_out.len())].lines().map(text::revealed).collect();
        if cut.is_some() {
            lines.push(format!(
                "… The arguments are too long to show. `mcpo-tools pending {}` prints all of them.",
                call.id
            ));
        }
        let shown = |name: &str| text::revealed(&text::clip(name));
        Ok(PendingView {
            id: call.id.clone(),
            time: humantime::format_rfc3339_seconds(call.time).to_string(),
            user: shown(user.name()),
            client: call.client_name.as_deref().map(shown),
            project: project.as_ref().map(|project| shown(&project.to_string_lossy())),
            server: shown(&launch.name),
            tool: shown(tool),
            arguments: lines.join("\n"),
            needs_owner: call.proposal.approver == Approver::Owner,
        })
    }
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
