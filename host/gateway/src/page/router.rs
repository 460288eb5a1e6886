//! The page's routes, and the check of who uses them.

use std::sync::Arc;

use axum::{
    Router,
    body::Body,
    extract::{Path, Request, State},
    middleware::{Next, from_fn_with_state, map_response},
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use http::{HeaderMap, Method, StatusCode, header};
use mcpo_tools_http::server::{BodyError, JSON, bearer, json_response, read_body, refusal, response};
use mcpo_tools_runtime::{
    invoke::Invoker,
    tool::{Outcome, Privilege},
};
use mcpo_tools_shared::Code;
use mcpo_tools_store::Record;
use percent_encoding::percent_decode_str;
use serde_json::json;
use url::form_urlencoded::byte_serialize;

use super::{
    api::Api,
    files::{file, with_security_headers},
};
use crate::{GatewayState, User};

const MAX_REQUEST_BYTES: usize = 16 << 20;

/// Puts the page around the gateway's own routes. `privilege` is the one that the gateway was started with. No new server
/// can be named `@page`.
pub fn router(
    record: &Record,
    state: &Arc<GatewayState>,
    invoker: Arc<Invoker>,
    privilege: Privilege,
    own_routes: Router,
) -> Router {
    let api = Arc::new(Api::new(record, state.clone(), invoker, privilege));
    Router::new()
        .route("/@page/api", post(answer).with_state((state.clone(), api)))
        .route("/@page/enter", post(enter).with_state(state.clone()))
        .route("/@page/{name}", get(asset))
        .layer(map_response(with_security_headers))
        .fallback_service(own_routes.layer(from_fn_with_state(state.clone(), serve_browsers)))
}

async fn asset(Path(name): Path<String>) -> Result<Response, StatusCode> {
    file(&name).ok_or(StatusCode::NOT_FOUND)
}

/// A person and a program arrive at the same addresses.
async fn serve_browsers(State(state): State<Arc<GatewayState>>, request: Request, next: Next) -> Response {
    let is_get = [Method::GET, Method::HEAD].contains(request.method());
    match is_get.then(|| for_browser(request.uri().path(), request.headers(), &state.presentation.root_path)).flatten()
    {
        Some(response) => with_security_headers(response).await,
        None => next.run(request).await,
    }
}

/// `None` for a program.
fn for_browser(path: &str, headers: &HeaderMap, root_path: &str) -> Option<Response> {
    let accepted = headers.get(header::ACCEPT).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let wants_html = accepted.contains("text/html");
    let has_key = headers.contains_key(header::AUTHORIZATION);
    if path == "/" {
        return file("index.html").filter(|_| wants_html || !(has_key || accepted.contains("json")));
    }
    if has_key || !wants_html {
        return None;
    }
    // Each is relative, and so right behind any proxy.
    let location = match path.strip_prefix('/')?.split_once('/') {
        _ if path == root_path => format!("./{}/", path.rsplit('/').next()?),
        None if path == "/docs" => "./".into(),
        Some((server, "docs")) => {
            let server: String = byte_serialize(&Vec::from_iter(percent_decode_str(server))).collect();
            format!("../#view=tools&server={server}")
        }
        _ => return None,
    };
    Some(Redirect::to(&location).into_response())
}

/// Trades the ticket of `mcpo-tools open` for a session token.
async fn enter(State(state): State<Arc<GatewayState>>, headers: HeaderMap) -> Response {
    match bearer(&headers).and_then(|ticket| state.page_auth.redeem(ticket).ok()?) {
        Some(token) => json_response(StatusCode::OK, &json!({ "pass": token })),
        None => json_response(StatusCode::UNAUTHORIZED, &json!({ "detail": "The ticket is used or expired" })),
    }
}

async fn answer(State((state, api)): State<(Arc<GatewayState>, Arc<Api>)>, headers: HeaderMap, body: Body) -> Response {
    let key = bearer(&headers).unwrap_or_default();
    let visitor = match state.user_of(key) {
        Some(user) => api.visitor(user, key, false),
        None if state.page_auth.has(key) => api.visitor(User::Owner, key, true),
        None => return refusal(&headers, StatusCode::UNAUTHORIZED, json!({})),
    };
    let answering = async {
        let body = read_body(body, MAX_REQUEST_BYTES).await.map_err(|error| match error {
            BodyError::TooLarge => {
                Code::TooLarge.because(format!("the page takes requests of up to {} MiB", MAX_REQUEST_BYTES >> 20))
            }
            BodyError::Incomplete => Code::BadRequest.because("the request broke off"),
        })?;
        let request = serde_json::from_slice(&body).map_err(|error| Code::BadRequest.because(error))?;
        api.answer(request, &visitor).await
    };
    match answering.await {
        Ok(json) => response(StatusCode::OK, JSON, json),
        Err(error) => {
            let status = if error.is(Code::Forbidden) { StatusCode::FORBIDDEN } else { StatusCode::BAD_REQUEST };
            response(status, JSON, Outcome::from(error).as_json().to_owned())
        }
    }
}
