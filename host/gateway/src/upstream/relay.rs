//! Passes on the request of a client that uses the server directly, and gives back the server's own answer.

use std::{collections::BTreeMap, sync::Arc};

use http::StatusCode;
use mcpo_tools_http::mirrored;
use mcpo_tools_protocol::{
    event::{self, Answer},
    raw_object::RawObject,
    rpc::{CALL_TOOL, CAPABILITIES_KEY, HEADER_MISMATCH, INVALID_PARAMS, LOG_LEVEL_KEY},
};
use mcpo_tools_runtime::internal::{Action, CallError, Form, Rendered, Route, Rpc};
use serde::Deserialize;
use serde_json::{json, value::RawValue};

use super::{
    backend::{FittedCall, McpBackend},
    exchange::MAX_ROUNDS,
    stateless_task::EXTENSION,
    task,
};
use crate::calls::{
    caller_channel::CallerChannel,
    permit::Permit,
    request::{PassthroughRequest, Reply, SendError, ToolCall},
};

const EMPTY: &str = "{}";

/// The body is the result, or with another status than 200 the JSON-RPC error.
fn reply_of(answer: Answer) -> Reply {
    let status = if answer.is_ok() { StatusCode::OK } else { StatusCode::INTERNAL_SERVER_ERROR };
    Reply { status, form: Form::Mcp, ..Reply::json(answer.unwrap_or_else(|error| error)) }
}

/// The error with a code that every protocol version has.
fn without_code(error: &str) -> String {
    let mut error = RawObject::parse(error).unwrap_or_default();
    error.set("code", event::INTERNAL_ERROR);
    error.to_string()
}

impl McpBackend {
    pub(super) async fn prepare_passthrough(
        self: &Arc<Self>,
        call: &ToolCall,
        passthrough: &PassthroughRequest,
        permit: &Permit,
    ) -> Result<FittedCall, SendError> {
        let unlisted = || Route {
            name: call.tool.clone(),
            input_schema: String::new(),
            action: Action::Request(passthrough.method.clone()),
            claims_read_only: false,
            has_changed: false,
            runs_as_task: false,
            is_for_apps: false,
        };
        let route = permit.route().cloned().unwrap_or_else(|| unlisted().into());
        self.session().dispatcher.roots.settle().await;
        let mut headers = Vec::from_iter(passthrough.name.clone().map(|name| ("Mcp-Name".to_owned(), name)));
        if route.input_schema.contains("x-mcp-header") {
            headers
                .extend(self.component().mirrored(&route, passthrough.params.raw("arguments").unwrap_or(EMPTY)).await?);
        }
        let differing = headers.iter().find(|(name, value)| !mirrored::matches(&call.headers, name, value));
        if let Some((name, _)) = differing.filter(|_| passthrough.has_mirrored_headers) {
            let error = event::error(HEADER_MISMATCH, &format!("The header {name} does not match the body"));
            return Err(SendError::Refused(reply_of(Err(error))));
        }
        let rpc = Rpc { method: passthrough.method.clone(), members: passthrough.params.members(), mirrored: headers };
        Ok(FittedCall { backend: self.clone(), route, rpc })
    }
}

impl FittedCall {
    /// `was_approved` is whether a user has approved the call. One approval covers all of the call's rounds.
    pub async fn relay(
        self,
        passthrough: &PassthroughRequest,
        channel: &Arc<CallerChannel>,
        was_approved: bool,
    ) -> Result<Reply, SendError> {
        let session = self.backend.session();
        let event_router = &session.dispatcher.event_router;
        let is_anothers_task =
            || passthrough.params.get::<String>("taskId").is_some_and(|id| !event_router.has_task(channel, &id));
        let answer = match passthrough.method.as_str() {
            method if passthrough.is_notification => {
                if event_router.is_one_clients() {
                    session.dispatcher.notify(method, Some(&passthrough.params.to_string()));
                }
                Ok(EMPTY.into())
            }
            "initialize" | "server/discover" => Ok(session.introduction.clone()),
            "tools/list" if let Some(tools) = self.backend.own_tools(true).await? => Ok(tools),
            // A stateless server has none of these. The gateway keeps the level and the subscriptions for it.
            "ping" | "logging/setLevel" | "resources/subscribe" | "resources/unsubscribe" if session.is_stateless() => {
                Ok(EMPTY.into())
            }
            "resources/unsubscribe"
                if passthrough.params.get::<String>("uri").is_some_and(|uri| event_router.subscribers(&uri) > 1) =>
            {
                Ok(EMPTY.into())
            }
            method if method.starts_with("tasks/") && is_anothers_task() => {
                Err(event::error(INVALID_PARAMS, "There is no such task"))
            }
            _ => self.rounds(passthrough, channel, was_approved).await?,
        };
        Ok(reply_of(answer.map(|result| self.with_own_tasks(result, channel))))
    }

    async fn rounds(
        &self,
        passthrough: &PassthroughRequest,
        channel: &Arc<CallerChannel>,
        was_approved: bool,
    ) -> Result<Answer, SendError> {
        let session = self.backend.session();
        let failure = |error| self.backend.failure(error);
        if !session.is_stateless() && passthrough.is_stateless && self.route.runs_as_task {
            return task::run(&self.backend.tools, self.rpc.clone(), channel).await.map_err(failure);
        }
        let mut meta = passthrough.meta.clone();
        // The session would add a token of its own.
        if passthrough.progress_token.is_none() {
            meta.set_raw("progressToken", "null".into());
        }
        let has_own_roots = session.dispatcher.roots.are_offered() && !session.dispatcher.event_router.is_one_clients();
        let passes_rounds = passthrough.is_stateless && !was_approved && !has_own_roots;
        if session.is_stateless() {
            let abilities = channel.abilities.only(|name| name != "elicitation" || self.backend.may_elicit);
            let has_roots = session.dispatcher.roots.are_offered();
            meta.set(CAPABILITIES_KEY, if passes_rounds { json!(abilities) } else { abilities.with_roots(has_roots) });
            passthrough.log_level.iter().for_each(|level| meta.set(LOG_LEVEL_KEY, level));
        }
        let follows_tasks = passthrough.is_stateless && json!(channel.abilities)["extensions"].get(EXTENSION).is_some();
        let mut rpc = self.rpc.clone();
        for _ in 0..MAX_ROUNDS {
            let answer = match session.is_stateless() && !follows_tasks {
                true => self.request_to_end(rpc.clone(), meta.clone(), channel).await?,
                false => {
                    session.request_with(rpc.clone(), meta.clone(), Some(channel.clone())).await.map_err(failure)?
                }
            };
            // The stateless protocol version has a request for input in place of this error.
            if let (Err(error), true) = (&answer, passthrough.is_stateless) {
                match self.show_urls(error, channel).await {
                    Some(true) => continue,
                    Some(false) => return Ok(Err(without_code(error))),
                    None => {}
                }
            }
            let may_ask = |result: &&String| !passes_rounds && result.contains("input_required");
            let Some(result) = answer.as_ref().ok().filter(may_ask) else { return Ok(answer) };
            let Rendered::Again(round) =
                self.backend.component().render(None, CALL_TOOL, Ok(result), Form::Mcp).await?
            else {
                return Ok(answer);
            };
            let mut params = passthrough.params.clone();
            params.extend(&self.answer(round, channel).await?);
            rpc = Rpc { members: params.members(), ..self.rpc.clone() };
        }
        Err(CallError::Unfinished(MAX_ROUNDS).into())
    }

    /// A shared server has one session, in which each client must see only the tasks that it has started.
    fn with_own_tasks(&self, result: String, channel: &CallerChannel) -> String {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Task {
            task_id: Option<String>,
            task: Option<Box<Task>>,
        }
        let event_router = &self.backend.session().dispatcher.event_router;
        if event_router.is_one_clients() || !result.contains("taskId") {
            return result;
        }
        let id_of = |json: &str| {
            serde_json::from_str(json).ok().and_then(|task: Task| task.task_id.or_else(|| task.task?.task_id))
        };
        if self.rpc.method == CALL_TOOL {
            id_of(&result).into_iter().for_each(|id| event_router.add_task(channel, id));
        } else if self.rpc.method == "tasks/list" {
            let mut list: BTreeMap<String, Box<RawValue>> = serde_json::from_str(&result).unwrap_or_default();
            let mut tasks: Vec<Box<RawValue>> =
                list.get("tasks").and_then(|tasks| serde_json::from_str(tasks.get()).ok()).unwrap_or_default();
            tasks.retain(|task| id_of(task.get()).is_some_and(|id| event_router.has_task(channel, &id)));
            list.extend(serde_json::value::to_raw_value(&tasks).map(|tasks| ("tasks".into(), tasks)));
            return serde_json::to_string(&list).unwrap_or_default();
        }
        result
    }
}
