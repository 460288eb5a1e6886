//! Checks a request's key and protocol number, and works out its caller.

use std::{path::Path, sync::Arc};

use axum::{
    body::{Body, HttpBody},
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use futures::StreamExt;
use http::{HeaderMap, HeaderValue, StatusCode};
use mcpo_tools_http::{
    PRESENCE_WANTED, events,
    server::{bearer, is_secret, json_response, refusal},
};
use mcpo_tools_protocol::client_info::{self, ClientInfo};
use mcpo_tools_shared::{Code, Error, IDENTITY_KEY, protocol};
use serde_json::json;

use super::{control, state::GatewayState};
use crate::{
    calls::request::Caller,
    process::control::{ControlCommand, HEADER as CONTROL_HEADER},
    users::user::User,
};

const PROJECT_HEADER: &str = "mcpo-project";

/// Puts the [`Caller`] among the request's extensions.
pub async fn authenticate(State(state): State<Arc<GatewayState>>, mut request: Request, next: Next) -> Response {
    let headers = request.headers();
    let Some(user) = bearer(headers).and_then(|key| state.user_of(key)) else {
        return refusal(headers, StatusCode::FORBIDDEN, json!({ IDENTITY_KEY: {} }));
    };
    if user != User::Owner && [PROJECT_HEADER, CONTROL_HEADER].iter().any(|name| headers.contains_key(*name)) {
        return only_for_owner();
    }
    // A command's path may be a server's too, so a command is recognised by its header.
    let command = match headers.get(CONTROL_HEADER) {
        Some(secret) if !is_secret(&state.control_secret, secret) => return control::status(StatusCode::FORBIDDEN),
        secret => secret.map(|_| ControlCommand::from_path(request.uri().path())),
    };
    if !matches!(command, Some(Some(ControlCommand::Stop)))
        && let Some(refusal) = refuse_other_protocol(headers)
    {
        return refusal;
    }
    let caller = match caller(user.clone(), headers) {
        Ok(caller) => caller,
        Err(error) => return json_response(StatusCode::BAD_REQUEST, &json!({ "detail": error.message })),
    };
    if let Some(command) = command {
        return control::execute(&state, &caller, command).await;
    }
    let client = caller.client.clone();
    request.extensions_mut().insert(caller);
    let mut response = next.run(request).await;
    if client.id.as_ref().is_some_and(|id| state.calls.supervisor.wants_presence(id)) {
        response.headers_mut().insert(PRESENCE_WANTED, HeaderValue::from_static("true"));
    }
    if user == User::Owner || response.body().size_hint().exact().is_some() {
        return response;
    }
    response.map(|stream| Body::from_stream(stream.into_data_stream().take_until(async move { user.removed().await })))
}

/// Only our own clients send these headers, so a request that has one of them needs the gateway's number.
fn refuse_other_protocol(headers: &HeaderMap) -> Option<Response> {
    let is_own = [client_info::HEADER, events::HEADER, CONTROL_HEADER].iter().any(|name| headers.contains_key(*name));
    let number = client_info::protocol_number(headers);
    (is_own && number != Some(protocol::NUMBER)).then(|| {
        let error = protocol::mismatch(Some(protocol::NUMBER), number);
        let detail = format!("{error}. {}", error.hint.as_deref().unwrap_or_default());
        json_response(StatusCode::BAD_REQUEST, &json!(error.with("detail", detail)))
    })
}

pub fn only_for_owner() -> Response {
    json_response(StatusCode::FORBIDDEN, &json!({ "detail": "Only the owner's key may do this" }))
}

fn caller(user: User, headers: &HeaderMap) -> Result<Caller, Error> {
    let mut client = ClientInfo::from_headers(headers)
        .map_err(|error| Code::BadRequest.because(format!("{} is not valid: {error}", client_info::HEADER)))?;
    if let Some(value) = headers.get(PROJECT_HEADER) {
        let project = str::from_utf8(value.as_bytes()).ok().filter(|project| Path::new(project).is_absolute());
        let invalid = || Code::BadRequest.because("Mcpo-Project must be an absolute path, in UTF-8");
        client.project = Some(project.ok_or_else(invalid)?.into());
        client.names_project = true;
    }
    Ok(Caller::new(user, client.into()))
}
