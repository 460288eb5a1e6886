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
    server::{basic_as_bearer, is_secret, json_response, read_body},
};
use mcpo_tools_protocol::{
    client_info::{self, ClientInfo},
    variables::{self, OFFER_HEADER, VALUES_HEADER, Variables, WANTED_HEADER, Wanted},
};
use mcpo_tools_shared::{Code, Error, protocol};
use serde_json::json;

use super::{control, mcpo::MAX_REQUEST_BYTES, protected, state::GatewayState};
use crate::{
    calls::request::Caller,
    process::control::{ControlCommand, HEADER as CONTROL_HEADER},
    users::{
        recognition::{Recognised, recognise},
        user::User,
    },
};

const PROJECT_HEADER: &str = "mcpo-project";

/// Puts the [`Caller`] among the request's extensions.
pub async fn authenticate(State(state): State<Arc<GatewayState>>, mut request: Request, next: Next) -> Response {
    let identities = state.calls.supervisor.identities().await;
    basic_as_bearer(request.headers_mut());
    let recognised = recognise(request.headers_mut(), &identities, state.context()).await;
    let headers = request.headers();
    let path = request.uri().path();
    let Recognised { user, environment } = match recognised {
        Ok(recognised) => recognised,
        Err(refused) => {
            // An MCP client signs in again only after a 401. mcpo answers 403.
            let is_mcp = path.starts_with("/@mcp/") || (path.starts_with("/@tools/") && path.ends_with("/mcp"));
            let wrong_key = if is_mcp { StatusCode::UNAUTHORIZED } else { StatusCode::FORBIDDEN };
            return protected::refuse(&state, &identities, headers, refused, wrong_key);
        }
    };
    if user.is_for_metrics() && path != "/metrics" {
        return json_response(StatusCode::FORBIDDEN, &json!({ "detail": "This key only reads /metrics" }));
    }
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
    let mut caller = match caller(user.clone(), headers) {
        Ok(caller) => Caller { environment, ..caller },
        Err(error) => return json_response(StatusCode::BAD_REQUEST, &json!({ "detail": error.message })),
    };
    if let Some(wanted) = take_variables(&state, &mut caller, request.headers_mut()).await {
        // A caller that is still sending would take an early reply for a broken connection.
        drop(read_body(request.into_body(), MAX_REQUEST_BYTES).await);
        return ask_for_variables(&wanted);
    }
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
    let no_longer_admitted = async move {
        tokio::select! {
            () = user.removed() => {}
            () = state.context().home.lapsed() => {}
        }
    };
    response.map(|stream| Body::from_stream(stream.into_data_stream().take_until(no_longer_admitted)))
}

/// Gives the caller its variables, and takes them out of the headers, which an entry may pass on. Returns what the
/// config wants, if the caller has yet to send some of that.
async fn take_variables(state: &GatewayState, caller: &mut Caller, headers: &mut HeaderMap) -> Option<Arc<Wanted>> {
    let sent = headers.remove(VALUES_HEADER);
    let id = headers.remove(OFFER_HEADER).filter(|_| caller.user == User::Owner)?;
    let supervisor = &state.calls.supervisor;
    let wanted = supervisor.wanted_variables().await;
    let environment = caller.environment.insert(supervisor.environments.get(id.as_bytes()));
    // An answer to an earlier config must not take the place of a later one.
    let sent = sent.as_ref().and_then(variables::from_header::<Variables>);
    if let Some(mut sent) = sent.filter(|sent| wanted.is_subset(&sent.wanted)) {
        sent.values.retain(|_, value| *value != state.context().key);
        environment.send_replace(sent);
    }
    let is_complete = wanted.is_subset(&environment.borrow().wanted);
    (!is_complete).then_some(wanted)
}

fn ask_for_variables(wanted: &Wanted) -> Response {
    let detail = json!({ "detail": "The gateway needs some of the caller's variables, and has run nothing" });
    let mut response = json_response(StatusCode::PRECONDITION_REQUIRED, &detail);
    if let Some(wanted) = variables::to_header(wanted) {
        response.headers_mut().insert(WANTED_HEADER, wanted);
    }
    response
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
        client.surroundings = None;
    }
    Ok(Caller::new(user, client.into()))
}
