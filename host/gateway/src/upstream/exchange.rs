//! Sends a fitted call, and answers a stateless server's questions until it has a result.

use std::sync::Arc;

use mcpo_tools_protocol::{
    client_info::Abilities,
    event::{self, Answer, ELICIT, InputRequest},
    raw_object::RawObject,
    rpc::{CALL_TOOL, CAPABILITIES_KEY},
};
use mcpo_tools_runtime::{
    internal::{self, Action, CallError, Form, NextRound, Rendered, Rpc},
    sandbox::Component,
};
use mcpo_tools_shared::Error;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{backend::FittedCall, long_strings::LongStrings, offload::share_out, task};
use crate::calls::{
    caller_channel::CallerChannel,
    request::{Reply, SendError},
};

/// How often a server may ask for the same call again.
pub const MAX_ROUNDS: u32 = 10;
/// With this error, a server of the 2025-11-25 revision wants a person to visit some addresses first.
const URLS_REQUIRED: i32 = -32042;

#[derive(Deserialize)]
struct UrlsRequired {
    code: i32,
    data: UrlsData,
}

#[derive(Deserialize)]
struct UrlsData {
    elicitations: Vec<Box<RawValue>>,
}

impl FittedCall {
    pub fn arguments(&self) -> String {
        let params = format!("{{{}}}", self.rpc.members);
        match self.rpc.method.as_str() {
            CALL_TOOL => {
                RawObject::parse(&params).and_then(|params| params.raw("arguments").map(String::from)).unwrap_or(params)
            }
            _ => params,
        }
    }

    pub async fn send(self, form: Form, channel: &Arc<CallerChannel>) -> Result<Reply, SendError> {
        let reply = match &self.route.action {
            Action::Gather(methods) => self.backend.gather(methods, form, channel).await?,
            Action::Request(_) => self.exchange(form, channel).await?,
        };
        Ok(self.backend.reply(reply))
    }

    async fn exchange(&self, form: Form, channel: &Arc<CallerChannel>) -> Result<internal::Reply, SendError> {
        let mut rpc = self.rpc.clone();
        for _ in 0..MAX_ROUNDS {
            let answer = self.request(rpc, channel).await?;
            if let Err(error) = &answer {
                // The call still fails, since only the person knows when they have finished there.
                self.show_urls(error, channel).await;
            }
            let component = self.backend.component().clone();
            let affinity = self.backend.affinity(channel);
            let method = self.rpc.method.clone();
            let bytes = answer.as_ref().map_or_else(String::len, String::len);
            let rendering = async move { render(&component, &affinity, &method, answer, form).await };
            match share_out(channel.is_among_many, bytes, rendering).await? {
                Rendered::Done(reply) => return Ok(reply),
                Rendered::Again(round) => {
                    let further = self.answer(round, channel).await?.members();
                    rpc = Rpc { members: format!("{},{further}", self.rpc.members), ..self.rpc.clone() };
                }
            }
        }
        Err(CallError::Unfinished(MAX_ROUNDS).into())
    }

    async fn request(&self, rpc: Rpc, channel: &Arc<CallerChannel>) -> Result<Answer, SendError> {
        let session = self.backend.session();
        if session.is_stateless() {
            let mut meta = RawObject::default();
            meta.set(CAPABILITIES_KEY, self.abilities(channel).with_roots(session.dispatcher.roots.are_offered()));
            return self.request_to_end(rpc, meta, channel).await;
        }
        let answer = match self.route.runs_as_task {
            true => task::run(&self.backend.tools, rpc, channel).await,
            false => session.request(rpc, Some(channel.clone())).await,
        };
        answer.map_err(|error| self.backend.failure(error))
    }

    /// What a stateless server is told of this caller. Only one that the client uses as its own may use its model.
    fn abilities(&self, channel: &CallerChannel) -> Abilities {
        let is_own = self.backend.session().dispatcher.event_router.is_one_clients() || channel.is_passthrough;
        channel.abilities.only(|name| match name {
            "elicitation" => self.backend.may_elicit,
            // An extension of the caller's would change the form of the result.
            "extensions" => false,
            _ => is_own,
        })
    }

    fn input_request(&self, method: String, params: String) -> InputRequest {
        InputRequest {
            server: self.backend.session().dispatcher.event_router.server.clone(),
            method,
            params,
            approves: None,
        }
    }

    /// The further members of the request that a stateless server wants again.
    pub(super) async fn answer(
        &self,
        NextRound { state, input_requests }: NextRound,
        channel: &CallerChannel,
    ) -> Result<RawObject, CallError> {
        let roots = &self.backend.session().dispatcher.roots;
        let abilities = self.abilities(channel);
        let mut answers = Vec::new();
        for internal::KeyedInputRequest { key, method, params } in input_requests {
            let answer = match method.as_str() {
                "roots/list" => roots.are_offered().then(|| roots.answer()),
                _ if abilities.can_answer(&method, &params) => {
                    channel.relay(&self.input_request(method, params)).await.and_then(Result::ok)
                }
                _ => None,
            };
            answers.push(format!("{key}:{}", answer.ok_or(CallError::InputRequired)?));
        }
        let mut further = RawObject::default();
        state.into_iter().for_each(|state| further.set_raw("requestState", state));
        if !answers.is_empty() {
            further.set_raw("inputResponses", format!("{{{}}}", answers.join(",")));
        }
        if further.is_empty() { Err(CallError::InputRequired) } else { Ok(further) }
    }

    /// Says whether the person has agreed to visit all of the addresses. `None` for an error that names none.
    pub(super) async fn show_urls(&self, error: &str, channel: &CallerChannel) -> Option<bool> {
        let Ok(UrlsRequired { code: URLS_REQUIRED, data }) = serde_json::from_str(error) else { return None };
        let mut are_accepted = self.backend.may_elicit && !data.elicitations.is_empty();
        for params in data.elicitations.iter().take(MAX_ROUNDS as usize).filter(|_| self.backend.may_elicit) {
            let answer = channel.relay(&self.input_request(ELICIT.into(), params.get().into())).await;
            are_accepted &= answer.as_ref().and_then(event::Action::of) == Some(event::Action::Accept);
        }
        Some(are_accepted)
    }
}

async fn render(
    component: &Component,
    affinity: &str,
    method: &str,
    answer: Answer,
    form: Form,
) -> Result<Rendered, Error> {
    // Only a tool's success has its strings as they were. An error, for one, quotes them as Python would.
    if method == CALL_TOOL
        && let Some(strings) = answer.as_deref().ok().and_then(LongStrings::of)
        && let Rendered::Done(reply @ internal::Reply { status: 200, .. }) =
            component.render(Some(affinity), method, Ok(&strings.abridged), form).await?
    {
        let body = strings.restore(&reply.body, answer.unwrap_or_default());
        return Ok(Rendered::Done(internal::Reply { body, ..reply }));
    }
    component.render(Some(affinity), method, answer.as_deref().map_err(String::as_str), form).await
}
