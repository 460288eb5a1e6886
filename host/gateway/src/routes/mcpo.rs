//! mcpo's routes, as an adapter of the call service.

use std::sync::Arc;

use axum::{
    Extension,
    body::Body,
    extract::{Path, State},
    response::{IntoResponse, Response},
};
use futures::future::OptionFuture;
use http::{
    HeaderMap, HeaderValue, StatusCode,
    header::{AGE, CACHE_CONTROL, CONNECTION, CONTENT_TYPE, RETRY_AFTER},
};
use mcpo_tools_http as our_http;
use mcpo_tools_http::{
    STOPPING, TOOLS_CHANGED,
    server::{json_response, read_body},
};
use mcpo_tools_protocol::event;
use mcpo_tools_runtime::internal::{CallError, Form, RootInfo, ServerState, SpecAddress};
use mcpo_tools_shared::{AMBIGUOUS, NO_PERSON, REFUSAL_HINT_HEADER, REFUSED_HEADER, UNANSWERED_HEADER};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::json;

use super::{events::with_events, state::GatewayState};
use crate::calls::{
    request::{Caller, DocumentRequest, Reply, ToolCall, Unanswered},
    status::status_of,
};

pub const MAX_REQUEST_BYTES: usize = 64 << 20;
/// The preferences that ask for a form, the strongest first.
const FORMS: [(Form, &str); 5] = [
    (Form::Mcp, "return=mcp"),
    (Form::Verbatim, "verbatim"),
    (Form::Lossless, "lossless"),
    (Form::WithText, "text"),
    (Form::Structured, "structured"),
];

type Gateway = State<Arc<GatewayState>>;

/// `POST /SERVER/TOOL`
pub async fn call(
    State(state): Gateway,
    Extension(caller): Extension<Caller>,
    Path((server, tool)): Path<(String, String)>,
    headers: HeaderMap,
    body: Body,
) -> Response {
    let arguments = match read_body(body, MAX_REQUEST_BYTES).await {
        Ok(arguments) => arguments,
        Err(error) => {
            let detail = format!("the request is over the limit of {} MiB", MAX_REQUEST_BYTES >> 20);
            return error.into_response(&json!({ "detail": detail }));
        }
    };
    let form = FORMS.into_iter().find(|(_, name)| prefers(&headers, name)).map_or(Form::Body, |(form, _)| form);
    let (sender, receiver) = headers.contains_key(our_http::events::HEADER).then(event::channel).unzip();
    let call = ToolCall {
        server,
        tool,
        arguments,
        form,
        waits: !prefers(&headers, "wait=0"),
        headers,
        events: sender,
        passthrough: None,
    };
    let gateway = state.clone();
    let calling = async move { respond(&state, Some(&caller), state.calls.call(&caller, &call).await).await };
    match receiver {
        Some(events) => with_events(gateway, Box::pin(calling), events).await,
        None => calling.await,
    }
}

/// `GET /SERVER/openapi.json`, and the pages beside it.
pub async fn document(
    State(state): Gateway,
    Extension(caller): Extension<Caller>,
    Path((server, name)): Path<(String, String)>,
    headers: HeaderMap,
) -> Response {
    let waits = !prefers(&headers, "wait=0");
    let is_fresh = headers.contains_key(CACHE_CONTROL);
    let request = DocumentRequest { server, name, waits, is_fresh };
    let reply = match state.calls.document(&caller, &request).await {
        Ok(reply) if request.is_for_spec() => reply,
        other => return respond(&state, Some(&caller), other).await,
    };
    let mut marks = HeaderMap::new();
    if reply.has_stale_tools || reply.saved_while == Some(ServerState::Starting) {
        marks.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    }
    if reply.has_stale_tools {
        // As from any cache, this tells the caller to ask for a fresh one before it trusts a verdict.
        marks.insert(AGE, HeaderValue::from_static("0"));
    }
    (marks, respond(&state, None, present_spec(&state, reply).await).await).into_response()
}

async fn present_spec(state: &GatewayState, spec: Reply) -> Result<Reply, CallError> {
    let address =
        SpecAddress { root_path: state.presentation.base_path(), is_at_root: state.presentation.only_server.is_some() };
    let address = Some(&address).filter(|address| address.is_at_root || !address.root_path.is_empty());
    if spec.saved_while.is_none() && address.is_none() && spec.filter.is_none() {
        return Ok(spec);
    }
    let body =
        state.context().component.present_spec(&spec.body, spec.saved_while, address, spec.filter.as_deref()).await?;
    Ok(Reply { body: body.into(), ..spec })
}

/// `GET /openapi.json`
pub async fn root_document(State(state): Gateway, Extension(caller): Extension<Caller>) -> Response {
    let entries = state.calls.supervisor.visible(&caller).await;
    let context = state.context();
    let info = RootInfo {
        servers: entries.iter().map(|entry| entry.definition.launch.name.clone()).collect(),
        root_path: state.presentation.base_path(),
        title: state.presentation.title.clone(),
        description: state.presentation.description.clone(),
        version: env!("CARGO_PKG_VERSION").into(),
        config: context.config.to_string_lossy().into(),
        engine: context.engine.name().into(),
    };
    let document = context.component.root_document(&info).await;
    respond(&state, None, document.map(Reply::json).map_err(CallError::from)).await
}

pub async fn not_found(State(state): Gateway) -> Response {
    respond(&state, None, Err(CallError::NotFound)).await
}

pub async fn method_not_allowed(State(state): Gateway) -> Response {
    respond(&state, None, Err(CallError::MethodNotAllowed)).await
}

/// Whether `Prefer` has this preference, such as `wait=0`.
fn prefers(headers: &HeaderMap, wanted: &str) -> bool {
    let mut all =
        headers.get_all("prefer").iter().filter_map(|value| value.to_str().ok()).flat_map(|list| list.split(','));
    all.any(|preference| preference.replace([' ', '"'], "").eq_ignore_ascii_case(wanted))
}

/// `caller` is told where the page is, if there is something for them to do there.
pub async fn respond(state: &GatewayState, caller: Option<&Caller>, outcome: Result<Reply, CallError>) -> Response {
    let error = match outcome {
        Ok(reply) => return reply.into_response(),
        Err(error) => error,
    };
    let mut headers = HeaderMap::new();
    match &error {
        CallError::Remote(refusal) => {
            headers.extend(refusal.retry_after.as_ref().and_then(|wait| Some((RETRY_AFTER, wait.try_into().ok()?))));
        }
        CallError::TooManyCalls(_) => _ = headers.insert(RETRY_AFTER, HeaderValue::from_static("1")),
        CallError::Stopping => {
            headers.insert(STOPPING, HeaderValue::from_static("true"));
            headers.insert(CONNECTION, HeaderValue::from_static("close"));
        }
        _ => {}
    }
    let page = OptionFuture::from(caller.map(|caller| state.calls.supervisor.page_for(caller))).await.flatten();
    match state.context().component.explain(&error, page.as_deref()).await {
        Ok(body) => {
            let status = StatusCode::from_u16(status_of(&error)).unwrap_or(StatusCode::BAD_GATEWAY);
            (headers, Reply { status, ..Reply::json(body) }).into_response()
        }
        Err(error) => json_response(StatusCode::BAD_GATEWAY, &json!({ "detail": error.message, "fault": error.code })),
    }
}

const UNFIT_FOR_HEADERS: &AsciiSet = &CONTROLS.add(b'%');

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let mut response = (self.status, [(CONTENT_TYPE, &*self.media_type)], Body::from(self.body)).into_response();
        let headers = response.headers_mut();
        if let Some((_, preference)) = FORMS.into_iter().find(|(form, _)| *form == self.form) {
            headers.insert("preference-applied", HeaderValue::from_static(preference));
        }
        if let Some(reason) = self.unanswered {
            let word = if reason == Unanswered::Ambiguous { AMBIGUOUS } else { NO_PERSON };
            headers.insert(UNANSWERED_HEADER, HeaderValue::from_static(word));
        }
        for host in self.refusals.hosts.iter().filter_map(|host| host.parse().ok()) {
            headers.append(REFUSED_HEADER, host);
        }
        let hint = self.refusals.hint.map(|hint| utf8_percent_encode(&hint, UNFIT_FOR_HEADERS).to_string());
        if let Some(hint) = hint.and_then(|hint| hint.parse().ok()) {
            headers.insert(REFUSAL_HINT_HEADER, hint);
        }
        if self.has_stale_tools {
            headers.insert(TOOLS_CHANGED, HeaderValue::from_static("true"));
        }
        response
    }
}
