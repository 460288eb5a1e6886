//! Makes MCP requests of the calls to one server, and mcpo's replies of its answers.

use std::{sync::Arc, time::Duration};

use super::{
    error::RequestError,
    listing::{ListError, pages},
    offload::offload,
    remote::health,
    session::Session,
    tool_list::{Snapshot, ToolList},
};
use crate::{
    daemon::request::{DocumentRequest, Reply, SendError, ToolCall},
    sandbox::Component,
    seam::{self, Action, CallError, Form, NextRound, Rendered, Route, Rpc},
};

const DOCS: &str =
    r#"<!DOCTYPE html><title>mcpo-tools</title><p>This server's tools are in <a href="openapi.json">openapi.json</a>."#;
/// How long a request for the spec waits for a changed list. It is less than a search waits for the spec.
const SPEC_WAIT: Duration = Duration::from_secs(3);
/// How long a call waits for one, if the old list cannot decide it.
const CALL_WAIT: Duration = Duration::from_secs(10);
/// How often a server may ask for the same call again.
const MAX_ROUNDS: u32 = 10;

pub struct Bridge {
    pub(super) tools: Arc<ToolList>,
}

impl Bridge {
    pub(super) fn session(&self) -> &Session {
        &self.tools.session
    }

    fn component(&self) -> &Arc<Component> {
        &self.tools.publisher.component
    }

    pub fn describe(&self) -> String {
        format!("with MCP {}", self.session().peer.protocol_version)
    }

    pub fn is_dead(&self) -> bool {
        self.session().dispatcher.has_ended()
    }

    pub async fn document(&self, request: &DocumentRequest) -> Result<Reply, SendError> {
        // The check of a call's arguments asks in this way, and must not hold the call up.
        let takes_any = !request.waits && !request.is_fresh;
        let Snapshot { listing, is_stale } =
            self.tools.current(if takes_any { Duration::ZERO } else { SPEC_WAIT }).await;
        match request.name.as_str() {
            _ if request.is_for_spec() => {
                if request.is_fresh {
                    health::check_now(self.session()).await;
                }
                if self.is_dead() {
                    return Err(SendError::Unsent);
                }
                Ok(Reply { has_stale_tools: is_stale, ..Reply::json(listing.spec.clone()) })
            }
            "docs" | "redoc" => Ok(Reply { media_type: "text/html".into(), ..Reply::json(DOCS) }),
            name if listing.routes.contains_key(name) => Err(CallError::MethodNotAllowed.into()),
            _ => Err(CallError::NotFound.into()),
        }
    }

    pub async fn call(&self, call: &ToolCall) -> Result<Reply, SendError> {
        let route = self.route(&call.tool).await?;
        self.session().dispatcher.roots.settle().await;
        let (component, fitting, arguments) = (self.component().clone(), route.clone(), call.arguments.clone());
        let fitted = offload(arguments.len(), async move { component.fit(&fitting, &arguments).await }).await?;
        let reply = match (fitted, &route.action) {
            (Err(refusal), _) => refusal,
            (Ok(_), Action::Gather(methods)) => self.gather(methods, call.form).await?,
            (Ok(rpc), Action::Request(_)) => self.request(&rpc, call).await?,
        };
        Ok(Reply { has_stale_tools: self.tools.has_changed(), ..reply.into() })
    }

    /// The old list will do for a tool that is in it, unless only approved definitions may be called.
    async fn route(&self, tool: &str) -> Result<Arc<Route>, SendError> {
        let needs_approval = self.tools.publisher.blocks_changes();
        let mut tools = self.tools.current(Duration::ZERO).await;
        if tools.is_stale && (needs_approval || !tools.listing.routes.contains_key(tool)) {
            tools = self.tools.current(CALL_WAIT).await;
        }
        match tools.listing.routes.get(tool) {
            _ if tools.is_stale && self.is_dead() => Err(SendError::Unsent),
            Some(_) if tools.is_stale && needs_approval => Err(CallError::Unlisted.into()),
            Some(route) => Ok(route.clone()),
            None => Err(CallError::NotFound.into()),
        }
    }

    async fn request(&self, first: &Rpc, call: &ToolCall) -> Result<seam::Reply, SendError> {
        let (mut rpc, form) = (first.clone(), call.form);
        for _ in 0..MAX_ROUNDS {
            let answer = self.session().request(rpc, call.events.clone()).await.map_err(|error| self.failure(error))?;
            let (component, method) = (self.component().clone(), first.method.clone());
            let bytes = answer.as_ref().map_or_else(String::len, String::len);
            let rendering =
                async move { component.render(&method, answer.as_deref().map_err(String::as_str), form).await };
            match offload(bytes, rendering).await? {
                Rendered::Done(reply) => return Ok(reply),
                Rendered::Again(round) => {
                    rpc = Rpc { members: first.members.clone() + &self.answer(round)?, ..first.clone() }
                }
            }
        }
        Err(CallError::Unfinished(MAX_ROUNDS).into())
    }

    /// The further members of the request that a stateless server wants again.
    fn answer(&self, NextRound { state, questions }: NextRound) -> Result<String, CallError> {
        let roots = &self.session().dispatcher.roots;
        let mut answers = Vec::new();
        for question in &questions {
            if question.method != "roots/list" || !roots.are_offered() {
                return Err(CallError::InputRequired);
            }
            answers.push(format!("{}:{}", question.key, roots.answer()));
        }
        let state = state.map(|state| format!(r#","requestState":{state}"#));
        let answers = (!answers.is_empty()).then(|| format!(r#","inputResponses":{{{}}}"#, answers.join(",")));
        [state, answers].into_iter().flatten().reduce(|all, member| all + &member).ok_or(CallError::InputRequired)
    }

    /// A server may have resources and no templates, or the reverse, and refuse the list that it lacks.
    async fn gather(&self, methods: &[String], form: Form) -> Result<seam::Reply, SendError> {
        let (mut lists, mut refusal) = (Vec::new(), String::new());
        for method in methods {
            match pages(self.session(), self.component(), method).await {
                Ok(list) => lists.push(list),
                Err(ListError::Refused(error)) => refusal = error,
                Err(ListError::Request(error)) => return Err(self.failure(error)),
            }
        }
        if lists.is_empty()
            && let Rendered::Done(reply) = self.component().render("", Err(&refusal), form).await?
        {
            return Ok(reply);
        }
        Ok(self.component().render_lists(&lists, form).await?)
    }

    fn failure(&self, error: RequestError) -> SendError {
        error.into_send_error(&self.session().dispatcher.log)
    }
}
