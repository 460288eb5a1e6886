//! The MCP endpoints: checks where a request comes from, and hands it to its session or to the stateless adapter.

use bytes::Bytes;
use std::sync::Arc;

use axum::{
    Extension,
    body::Body,
    extract::{Path, State},
    response::{IntoResponse, Response},
};
use http::{HeaderMap, Method, StatusCode};
use mcpo_tools_http::{
    STOPPING, allowed,
    server::{BodyError, JSON, read_body, response},
};
use mcpo_tools_protocol::{
    batch,
    event::INTERNAL_ERROR,
    rpc::{INVALID_REQUEST, Message, SESSION_HEADER, SESSION_VERSIONS, VERSION_HEADER},
};
use mcpo_tools_runtime::internal::CallError;

use super::{mcpo::MAX_REQUEST_BYTES, state::GatewayState};
use crate::{
    calls::{CallService, request::Caller},
    passthrough::refusal,
    toolsets::{self, Toolset},
};

pub async fn serve(
    State(state): State<Arc<GatewayState>>,
    Extension(caller): Extension<Caller>,
    Path(server): Path<String>,
    method: Method,
    headers: HeaderMap,
    body: Body,
) -> Response {
    let refuse = |status, id: Option<&str>, reason: &str| refusal(status, id, INVALID_REQUEST, reason);
    if !state.admits(&headers).await {
        return refuse(StatusCode::FORBIDDEN, None, allowed::REFUSAL);
    }
    if state.calls.supervisor.is_stopped() {
        let stopping = refusal(StatusCode::SERVICE_UNAVAILABLE, None, INTERNAL_ERROR, "The gateway is stopping");
        return ([(STOPPING, "true"), ("connection", "close")], stopping).into_response();
    }
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let session = match text(SESSION_HEADER).map(|id| state.sessions.find(id, &caller, &server)) {
        Some(None) => return refuse(StatusCode::NOT_FOUND, None, "There is no such session"),
        session => session.flatten(),
    };
    let has_other_version = text(VERSION_HEADER).is_some_and(|version| !SESSION_VERSIONS.contains(&version));
    let message = match (method, &session) {
        (Method::POST, _) => match read(body).await {
            Ok(body) if let Some((session, messages)) = session.clone().zip(batch::split(&body)) => {
                return session.take_batch(messages, headers).await;
            }
            Ok(body) => match Message::parse(&body) {
                Ok(message) => message,
                Err(invalid) => return response(StatusCode::BAD_REQUEST, JSON, invalid.response()),
            },
            Err(refusal) => return refusal,
        },
        (Method::GET, Some(session)) => return session.clone().listen(),
        (Method::DELETE, Some(session)) => {
            session.ended.cancel();
            return StatusCode::OK.into_response();
        }
        _ => return refuse(StatusCode::METHOD_NOT_ALLOWED, None, "Only a session takes GET and DELETE"),
    };
    let calls = state.calls.clone();
    let id = message.id.as_deref();
    match session {
        Some(_) if has_other_version => {
            refuse(StatusCode::BAD_REQUEST, id, "A session cannot have that protocol version")
        }
        Some(session) => session.take(message, headers).await,
        None if caller.client.id.is_none() && is_unknown(&calls, &caller, &server).await => {
            refuse(StatusCode::NOT_FOUND, id, "There is no such server")
        }
        None if message.is_stateless() || has_other_version => {
            state.stateless.take(calls, caller, server, message, headers).await
        }
        None if message.method == "initialize" => state.sessions.open(calls, caller, server, message).await,
        None => refuse(StatusCode::BAD_REQUEST, id, "A session begins with initialize"),
    }
}

async fn is_unknown(calls: &Arc<CallService>, caller: &Caller, server: &str) -> bool {
    match server.strip_prefix(toolsets::PREFIX) {
        Some(name) => Toolset::find(calls, caller, name).await.is_err(),
        None => matches!(calls.supervisor.resolve(caller, server).await, Err(CallError::NotFound)),
    }
}

async fn read(body: Body) -> Result<Bytes, Response> {
    read_body(body, MAX_REQUEST_BYTES).await.map_err(|error| match error {
        BodyError::TooLarge => {
            let reason = format!("The message is over the limit of {} MiB", MAX_REQUEST_BYTES >> 20);
            refusal(StatusCode::PAYLOAD_TOO_LARGE, None, INVALID_REQUEST, &reason)
        }
        BodyError::Incomplete => refusal(StatusCode::REQUEST_TIMEOUT, None, INVALID_REQUEST, "The message broke off"),
    })
}
