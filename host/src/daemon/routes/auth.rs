//! Checks a request's key, and works out its caller.

use std::{path::PathBuf, sync::Arc};

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use http::{HeaderMap, StatusCode};
use serde_json::json;

use super::{control, state::GatewayState};
use crate::{
    client_info::{self, ClientInfo},
    common::IDENTITY_KEY,
    daemon::request::{Caller, User},
    http::server::{json_response, refuse_without},
};

const PROJECT_HEADER: &str = "mcpo-project";

/// Puts the [`Caller`] among the request's extensions.
pub async fn authenticate(State(state): State<Arc<GatewayState>>, mut request: Request, next: Next) -> Response {
    let headers = request.headers();
    if let Some(refusal) =
        refuse_without(&state.launcher().key, headers, StatusCode::FORBIDDEN, || json!({ IDENTITY_KEY: {} }))
    {
        return refusal;
    }
    // A command's path may be a server's too, so it is told by its header.
    if let Some(secret) = headers.get(crate::daemon::control::HEADER).cloned() {
        let path = request.uri().path().to_owned();
        return control::execute(&state, &secret, &path).await;
    }
    match caller(User::Owner, headers) {
        Ok(caller) => {
            request.extensions_mut().insert(caller);
            next.run(request).await
        }
        Err(detail) => json_response(StatusCode::BAD_REQUEST, &json!({ "detail": detail })),
    }
}

fn caller(user: User, headers: &HeaderMap) -> Result<Caller, String> {
    let client =
        ClientInfo::from_headers(headers).map_err(|error| format!("{} is not valid: {error}", client_info::HEADER))?;
    let project = match headers.get(PROJECT_HEADER).map(|value| str::from_utf8(value.as_bytes()).map(PathBuf::from)) {
        None => None,
        Some(Ok(path)) if path.is_absolute() => Some(path),
        Some(_) => return Err("Mcpo-Project must be an absolute path, in UTF-8".into()),
    };
    Ok(Caller { user, client: client.into(), project })
}
