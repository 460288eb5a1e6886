//! Gets a user's approval for a call, from its caller or through `mcpo-tools allow`.

use std::{sync::Arc, time::Instant};

use mcpo_tools_protocol::{
    event::{Action, ELICIT, InputRequest},
    indent::indent,
};
use mcpo_tools_runtime::internal::CallError;
use mcpo_tools_shared::{Error, text};
use mcpo_tools_store::digest;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    approvals::{Approvals, PendingCall, Proposal},
    caller_channel::{CallerChannel, outcome_of},
    request::Caller,
};
use crate::{context::GatewayContext, users::user::User};

const SHOWN_CHARS: usize = 4000;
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
        let verdict = |is_allowed: bool| if is_allowed { Ok(()) } else { Err(CallError::Declined(true)) };
        if let Some(is_allowed) = self.approvals.take_answer(&proposal) {
            return verdict(is_allowed);
        }
        let pending = self.approvals.add(proposal, caller.client.name.clone(), channel.abilities.has_forms())?;
        if !pending.state.borrow().is_asking {
            return Err(CallError::ApprovalRequired(pending.id.clone()));
        }
        let _withdrawal = Withdrawal(&self.approvals, &pending);
        let input_request = self.input_request(&pending).await?;
        let mut changes = pending.state.subscribe();
        let answer = tokio::select! {
            biased;
            Ok(state) = changes.wait_for(|state| state.is_allowed.is_some()) => return verdict(state.is_allowed == Some(true)),
            answer = channel.ask(&input_request) => answer.unwrap_or_else(|| input_request.unanswered()),
        };
        let Some(action) = Action::of(&answer) else {
            // The client has failed to ask, so a person can still answer in another way.
            pending.state.send_modify(|state| state.is_asking = false);
            return Err(CallError::ApprovalRequired(pending.id.clone()));
        };
        self.audit(&pending.proposal, action)?;
        if action == Action::Cancel && channel.prompts.are_withdrawn() {
            return Err(CallError::Withdrawn);
        }
        if action == Action::Accept { Ok(()) } else { Err(CallError::Declined(action == Action::Decline)) }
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

    async fn input_request(&self, call: &PendingCall) -> Result<InputRequest, Error> {
        let PendingView { server, tool, arguments, .. } = self.view(call, false).await?;
        let Proposal { launch, tool: name, has_changed, .. } = &*call.proposal;
        // What a user has said of the approved definition does not cover a changed one, so that is asked each time.
        let (fields, approves) = if *has_changed {
            (json!({}), call.id.clone())
        } else {
            let remember = json!({ "type": "boolean", "title": "Do not ask again for this tool", "default": false });
            (json!({ "remember": remember }), digest(&format!("{launch:?} {name}")))
        };
        let params = json!({
            "message": format!("Run the tool {tool} of the server {server}, with these arguments?\n\n{arguments}"),
            "requestedSchema": { "type": "object", "properties": fields },
        });
        Ok(InputRequest { server, method: ELICIT.into(), params: params.to_string(), approves: Some(approves) })
    }

    async fn view(&self, call: &PendingCall, is_whole: bool) -> Result<PendingView, Error> {
        let Proposal { user, project, launch, tool, arguments, secrets, .. } = &*call.proposal;
        let masked = self.context.component.mask_arguments(arguments, secrets).await?;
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
        })
    }
}
