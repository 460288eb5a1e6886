//! Checks a request's key, and works out its caller.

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
    PRESENCE_WANTED,
    server::{bearer, json_response, refusal},
};
use mcpo_tools_protocol::client_info::{self, ClientInfo};
use mcpo_tools_shared::{Code, Error, IDENTITY_KEY};
use serde_json::json;

use super::{control, state::GatewayState};
use crate::{calls::request::Caller, users::user::User};

const PROJECT_HEADER: &str = "mcpo-project";

/// Puts the [`Caller`] among the request's extensions.
pub async fn authenticate(State(state): State<Arc<GatewayState>>, mut request: Request, next: Next) -> Response {
    let headers = request.headers();
    let Some(user) = bearer(headers).and_then(|key| state.user_of(key)) else {
        return refusal(headers, StatusCode::FORBIDDEN, json!({ IDENTITY_KEY: {} }));
    };
    if user != User::Owner
        && [PROJECT_HEADER, crate::process::control::HEADER].iter().any(|name| headers.contains_key(*name))
    {
        return only_for_owner();
    }
    let caller = match caller(user.clone(), headers) {
        Ok(caller) => caller,
        Err(error) => return json_response(StatusCode::BAD_REQUEST, &json!({ "detail": error.message })),
    };
    // A command's path may be a server's too, so it is told by its header.
    if let Some(secret) = headers.get(crate::process::control::HEADER).cloned() {
        let path = request.uri().path().to_owned();
        return control::execute(&state, &caller, &secret, &path).await;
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
