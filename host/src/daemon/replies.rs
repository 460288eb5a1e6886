//! What the front door answers by itself.

use bytes::Bytes;
use http::{HeaderValue, Response, StatusCode, header};
use http_body_util::BodyExt;
use memchr::memmem;
use serde_json::{Value, json};

use super::{exchange::encode, server::State, supervisor::Supervisor};
use crate::{
    http::server::{Body, full, json_response, response},
    store::Secrets,
    text::hide_in_json,
};

/// The key under which the root document, a refusal and a remembered spec say that this is not plain mcpo.
pub const IDENTITY: &str = "x-mcpo-tools";

/// Links the servers as mcpo's root document does.
pub async fn root_document(supervisor: &Supervisor, root_path: &str) -> Response<Body> {
    let links: String = supervisor
        .names()
        .await
        .iter()
        .map(|name| format!("\n- [{name}]({root_path}/{}/docs)", encode(name)))
        .collect();
    let description = format!("MCP servers behind mcpo-tools:\n{links}");
    let info =
        json!({ "title": "mcpo-tools gateway", "description": description, "version": env!("CARGO_PKG_VERSION") });
    let launcher = &supervisor.launcher;
    let identity = json!({ "config": launcher.config.to_string_lossy(), "engine": launcher.engine.name() });
    json_response(StatusCode::OK, &json!({ "openapi": "3.1.0", "info": info, "paths": {}, IDENTITY: identity }))
}

/// The spec of a server that is not running, with its state as the first member.
pub fn remembered(spec: &[u8], is_idle: bool) -> Response<Body> {
    let mark = format!(r#"{{"{IDENTITY}":{{"state":"{}"}},"#, if is_idle { "idle" } else { "starting" });
    let mut response =
        response(StatusCode::OK, "application/json", [mark.as_bytes(), spec.get(1..).unwrap_or_default()].concat());
    if !is_idle {
        response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    }
    response
}

pub fn not_ready(server: &str, state: &State) -> Response<Body> {
    unavailable(&match state {
        State::Failed { message, stderr_tail } => {
            json!({ "state": "failed", "message": format!("the server failed: {message}"), "stderr_tail": stderr_tail })
        }
        State::NeedsLogin { message } => {
            let message = format!("the server needs a sign-in, with `mcpo-tools login`: {message}");
            json!({ "state": "needs_login", "message": message, "server": server })
        }
        _ => json!({ "state": "starting", "message": "the server is still starting" }),
    })
}

pub fn unavailable(detail: &Value) -> Response<Body> {
    json_response(StatusCode::SERVICE_UNAVAILABLE, &json!({ "detail": detail }))
}

/// Puts the proxy's path before the address that a spec gives for its server. Both engines spell that alike.
pub async fn behind_proxy(spec: Response<Body>, root_path: &str) -> Response<Body> {
    const ADDRESS: &[u8] = br#""servers":[{"url":""#;
    let (mut head, body) = spec.into_parts();
    let mut body = body.collect().await.map(|body| body.to_bytes()).unwrap_or_default();
    if let Some(at) = memmem::find(&body, ADDRESS) {
        let (before, after) = body.split_at(at + ADDRESS.len());
        body = Bytes::from([before, root_path.as_bytes(), after].concat());
    }
    head.headers.remove(header::CONTENT_LENGTH);
    Response::from_parts(head, full(body))
}

/// Masks stored secrets in an error. Any other reply is the tool's to give as it is.
pub async fn without_secrets(reply: Response<Body>, secrets: &Secrets) -> Response<Body> {
    if secrets.is_empty() || reply.status().is_success() {
        return reply;
    }
    let (mut head, body) = reply.into_parts();
    let body = body.collect().await.map(|body| body.to_bytes()).unwrap_or_default();
    let mut text = String::from_utf8_lossy(&body).into_owned();
    for secret in secrets.values() {
        text = hide_in_json(&text, secret).unwrap_or(text);
    }
    head.headers.remove(header::CONTENT_LENGTH);
    Response::from_parts(head, full(text))
}
