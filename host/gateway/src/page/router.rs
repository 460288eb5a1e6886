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
use http::{HeaderMap, Method, StatusCode, Uri, header};
use mcpo_tools_http::server::{BodyError, JSON, bearer, json_response, read_body, response, store_is_away};
use mcpo_tools_runtime::{
    invoke::Invoker,
    tool::{Outcome, Privilege},
};
use mcpo_tools_shared::{Code, Error};
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;
use serde_json::json;
use url::form_urlencoded::{self, byte_serialize};

use super::{
    api::{Api, Envelope},
    files::{file, with_security_headers},
    provider_login::{self, ProviderLogins},
    sign_ins, wording,
};
use crate::{
    GatewayState,
    routes::protected,
    users::recognition::{Recognised, Refused, recognise},
};

const MAX_REQUEST_BYTES: usize = 16 << 20;
/// These need no key.
const MAX_LOGIN_BYTES: usize = 1 << 20;

/// Puts the page around the gateway's own routes. `privilege` is the one that the gateway was started with. No new server
/// can be named `@page`.
pub fn router(state: &Arc<GatewayState>, invoker: Arc<Invoker>, privilege: Privilege, own_routes: Router) -> Router {
    let api = Arc::new(Api::new(state.clone(), invoker, privilege));
    let logins = Arc::new(ProviderLogins::new(&state.context().home));
    Router::new()
        .route("/@page/api", post(answer).with_state((state.clone(), api.clone())))
        .route("/@page/login", post(log_in).with_state((state.clone(), logins)))
        .route(provider_login::REDIRECT_PATH, get(hand_code_to_page))
        .route(sign_ins::REDIRECT_PATH, get(take_redirect).with_state(api))
        .route("/@page/enter", post(enter).with_state(state.clone()))
        .route("/@page/leave", post(leave).with_state(state.clone()))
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
    match state.context().page_auth.redeem(bearer(&headers).unwrap_or_default()).await {
        Ok(Some(entrance)) => json_response(StatusCode::OK, &json!(entrance)),
        Ok(None) => json_response(StatusCode::UNAUTHORIZED, &json!({ "detail": "The ticket is used or expired" })),
        Err(error) => refuse(error),
    }
}

/// Ends the session whose token this is, if it is one.
async fn leave(State(state): State<Arc<GatewayState>>, headers: HeaderMap) -> Response {
    let closed = state.context().page_auth.close_session(bearer(&headers).unwrap_or_default()).await;
    closed.map_or_else(refuse, |()| json_response(StatusCode::OK, &json!({})))
}

async fn log_in(State((state, logins)): State<(Arc<GatewayState>, Arc<ProviderLogins>)>, body: Body) -> Response {
    let answer = async { logins.answer(read(body, MAX_LOGIN_BYTES).await?, &state).await };
    answer.await.map_or_else(refuse, |answer| json_response(StatusCode::OK, &answer))
}

/// A fragment reaches no log and no other site.
async fn hand_code_to_page(uri: Uri) -> Redirect {
    let given = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let kept = given.filter(|(name, _)| ["state", "code", "error"].contains(&&**name));
    Redirect::to(&format!("../#{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(kept).finish()))
}

/// The end of a sign-in to a remote server.
async fn take_redirect(State(api): State<Arc<Api>>, uri: Uri, headers: HeaderMap) -> (StatusCode, String) {
    let cookies = Vec::from_iter(headers.get_all(header::COOKIE).iter().filter_map(|value| value.to_str().ok()));
    match api.sign_ins.finish(&format!("http://localhost{uri}"), sign_ins::Bringer::Browser(&cookies.join(";"))).await {
        Ok(()) => (StatusCode::OK, "You can close this page. The gateway's page says how the sign-in went.".into()),
        Err(error) if error.is(Code::Forbidden) => (StatusCode::FORBIDDEN, error.message),
        Err(error) if error.is(Code::LoginFailed) => {
            (StatusCode::BAD_REQUEST, "No sign-in waits for this. Begin it again on the gateway's page.".into())
        }
        Err(_) => (
            StatusCode::SERVICE_UNAVAILABLE,
            "The gateway cannot reach its database. Load this page again soon.".into(),
        ),
    }
}

async fn answer(
    State((state, api)): State<(Arc<GatewayState>, Arc<Api>)>,
    mut headers: HeaderMap,
    body: Body,
) -> Response {
    let context = state.context();
    let identities = state.calls.supervisor.identities().await;
    let (user, ticket) = match context.page_auth.session(bearer(&headers).unwrap_or_default(), &context.users).await {
        Ok(Some((user, approves))) => (user, Some(approves)),
        session => match recognise(&mut headers, &identities, context).await {
            Ok(Recognised { user, .. }) if !user.is_for_metrics() => (user, None),
            // The browser keeps its session for when the database is back.
            _ if session.is_err() => return store_is_away(),
            outcome => {
                let refused = outcome.err().unwrap_or(Refused::WrongKey);
                return protected::refuse(&state, &identities, &headers, refused, StatusCode::UNAUTHORIZED);
            }
        },
    };
    let answering = async {
        let Envelope { project, request } = read(body, MAX_REQUEST_BYTES).await?;
        api.answer(request, &api.visitor(user.clone(), ticket, project)).await
    };
    answering.await.unwrap_or_else(|error| refuse(wording::error(error, &user)))
}

async fn read<T: DeserializeOwned>(body: Body, limit: usize) -> Result<T, Error> {
    let body = read_body(body, limit).await.map_err(|error| match error {
        BodyError::TooLarge => Code::TooLarge.because(format!("the page takes requests of up to {} MiB", limit >> 20)),
        BodyError::Incomplete => Code::BadRequest.because("the request broke off"),
    })?;
    serde_json::from_slice(&body).map_err(|error| Code::BadRequest.because(error))
}

fn refuse(error: Error) -> Response {
    let status = if error.is(Code::Forbidden) { StatusCode::FORBIDDEN } else { StatusCode::BAD_REQUEST };
    response(status, JSON, Outcome::from(error).as_json().to_owned())
}
