//! Makes a call of a client's request, and an MCP answer of its outcome.

use std::sync::Arc;

use http::HeaderMap;
use mcpo_tools_protocol::{
    event::{self, Answer, EventSender, INTERNAL_ERROR},
    raw_object::RawObject,
    rpc::{CALL_TOOL, CAPABILITIES_KEY, CLIENT_KEY, INVALID_PARAMS, LOG_LEVEL_KEY, Message, VERSION_KEY},
};
use mcpo_tools_runtime::internal::CallError;
use mcpo_tools_shared::text;
use serde_json::json;

use super::lookalikes;
use crate::{
    calls::{
        CallService,
        interactive_call::InteractiveCall,
        request::{Caller, PassthroughRequest, Reply, ToolCall},
    },
    toolsets::{self, Toolset},
};

/// Each method that lists resources or prompts, and the key of its result.
const LISTS: [(&str, &str); 3] =
    [("resources/list", "resources"), ("resources/templates/list", "resourceTemplates"), ("prompts/list", "prompts")];

/// One server or toolset, as one caller has it.
#[derive(Clone)]
pub struct Exchange {
    pub calls: Arc<CallService>,
    pub caller: Caller,
    pub server: String,
}

impl PassthroughRequest {
    /// `log_level` is the session's, for a request that names none.
    pub fn of(message: Message, log_level: Option<String>) -> Self {
        let name = message.name();
        let is_stateless = message.is_stateless();
        let Message { id, method, params, mut meta, .. } = message;
        let log_level = meta.get(LOG_LEVEL_KEY).or(log_level);
        let progress_token = meta.take("progressToken");
        for key in [VERSION_KEY, CLIENT_KEY, CAPABILITIES_KEY, LOG_LEVEL_KEY] {
            meta.take(key);
        }
        let is_notification = id.is_none();
        Self {
            method,
            params,
            meta,
            name,
            progress_token,
            log_level,
            is_stateless,
            is_notification,
            has_mirrored_headers: false,
        }
    }
}

impl Exchange {
    pub fn begin(&self, request: PassthroughRequest, headers: HeaderMap) -> InteractiveCall<'static, Answer> {
        let (sender, events) = event::channel();
        let exchange = self.clone();
        let calling = async move {
            lookalikes::check(&request)?;
            let is_tool = request.method == CALL_TOOL;
            let list = LISTS.into_iter().find(|(method, _)| *method == request.method);
            match (exchange.send(request, headers, Some(sender)).await, list) {
                // Clients ask for these by themselves, and would show an error as a fault of the server.
                (Err(CallError::NotFound), Some((_, key))) => Ok(json!({ key: [] }).to_string()),
                (outcome, _) => exchange.answer_of(outcome, is_tool).await,
            }
        };
        InteractiveCall::new(calling, events)
    }

    /// A request that the gateway makes on the client's behalf, with one parameter or none.
    pub async fn ask(&self, method: &str, parameter: Option<(&str, &str)>) -> Result<Reply, CallError> {
        let mut params = RawObject::default();
        parameter.into_iter().for_each(|(key, value)| params.set(key, value));
        self.send(
            PassthroughRequest { method: method.into(), params, ..PassthroughRequest::default() },
            HeaderMap::new(),
            None,
        )
        .await
    }

    async fn send(
        &self,
        request: PassthroughRequest,
        headers: HeaderMap,
        events: Option<EventSender>,
    ) -> Result<Reply, CallError> {
        if let Some(name) = self.server.strip_prefix(toolsets::PREFIX) {
            return Toolset::find(&self.calls, &self.caller, name).await?.answer(request, headers, events).await;
        }
        let tool =
            if request.method == CALL_TOOL { request.name.clone().unwrap_or_default() } else { request.method.clone() };
        let call = ToolCall::passing_through(self.server.clone(), tool, request, headers, events);
        self.calls.call(&self.caller, &call).await
    }

    /// Why a tool has not run is a result, so that the client's model reads it.
    pub async fn answer_of(&self, outcome: Result<Reply, CallError>, is_tool: bool) -> Answer {
        let error = match outcome {
            Ok(reply) => {
                let json = text::on_one_line(String::from_utf8_lossy(&reply.body).into());
                return if reply.status.is_success() { Ok(json) } else { Err(json) };
            }
            Err(CallError::NotFound) => {
                let what =
                    if is_tool { "There is no such tool" } else { "There is no such server, or its rules forbid this" };
                return Err(event::error(INVALID_PARAMS, what));
            }
            Err(error) => error,
        };
        let page = self.calls.supervisor.page_for(&self.caller).await;
        let words = self
            .calls
            .supervisor
            .context
            .component
            .describe(&error, page.as_deref())
            .await
            .unwrap_or_else(|error| error.message);
        if is_tool {
            return Ok(json!({ "content": [{ "type": "text", "text": words }], "isError": true }).to_string());
        }
        Err(event::error(INTERNAL_ERROR, &words))
    }
}
