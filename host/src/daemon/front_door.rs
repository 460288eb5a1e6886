//! The gateway's one port: mcpo's URL layout, one key, and the truth about a server that is not ready.

use std::{sync::Arc, time::Duration};

use http::{HeaderValue, Method, Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::{
    engine::Backend,
    exchange::{Exchange, Unsent, prefers, refusal},
    server::State,
    supervisor::Supervisor,
};
use crate::http::server::{Body, full, json_response, refuse_without};

/// The key under which the root document, and a refusal, say that this is not plain mcpo.
const IDENTITY: &str = "x-mcpo-tools";
/// How long a request waits for a starting server, unless it has `Prefer: wait=0`.
const HOLD_TIME: Duration = Duration::from_secs(30);
/// How many runs of its server a request is offered to.
const MAX_OFFERS: usize = 4;
const MAX_REQUEST_BYTES: usize = 64 << 20;

pub struct FrontDoor {
    supervisor: Arc<Supervisor>,
    key: String,
}

impl FrontDoor {
    pub fn new(supervisor: Arc<Supervisor>, key: String) -> Self {
        Self { supervisor, key }
    }

    pub async fn handle(self: Arc<Self>, request: Request<Incoming>) -> Response<Body> {
        let origin = request.headers().get(header::ORIGIN).cloned();
        let mut response = self.route(request).await;
        // As in mcpo, any page may call: the key is what protects.
        if let Some(origin) = origin {
            response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        }
        response
    }

    async fn route(&self, request: Request<Incoming>) -> Response<Body> {
        if request.method() == Method::OPTIONS {
            return preflight(&request);
        }
        if request.uri().path() == "/health" {
            return json_response(StatusCode::OK, &json!({ "status": "ok" }));
        }
        if let Some(refusal) =
            refuse_without(&self.key, request.headers(), StatusCode::FORBIDDEN, &json!({ IDENTITY: {} }))
        {
            return refusal;
        }
        if ["/openapi.json", "/docs"].contains(&request.uri().path()) {
            return root_document(&self.supervisor).await;
        }
        let (head, body) = request.into_parts();
        let Ok(body) = Limited::new(body, MAX_REQUEST_BYTES).collect().await else {
            let detail = format!("the request broke off, or is over the limit of {} MiB", MAX_REQUEST_BYTES >> 20);
            return json_response(StatusCode::PAYLOAD_TOO_LARGE, &json!({ "detail": detail }));
        };
        let path = head.uri.path().strip_prefix('/').unwrap_or_default();
        let (name, route) = path.split_once('/').unwrap_or((path, ""));
        let [name, route] = [name, route].map(|part| percent_decode_str(part).decode_utf8_lossy().into_owned());
        self.deliver(&name, &Exchange { request: Request::from_parts(head, body.to_bytes()), route }).await
    }

    /// A request that one run of the server has not taken waits for the next.
    async fn deliver(&self, name: &str, exchange: &Exchange) -> Response<Body> {
        let hold = if prefers(exchange.request.headers(), "wait=0") { Duration::ZERO } else { HOLD_TIME };
        for _ in 0..MAX_OFFERS {
            let (backend, call) = match self.backend(name, hold).await {
                Ok(ready) => ready,
                Err(Some(detail)) => {
                    return json_response(StatusCode::SERVICE_UNAVAILABLE, &json!({ "detail": detail }));
                }
                Err(None) => return refusal(StatusCode::NOT_FOUND),
            };
            match backend.handle(exchange, call).await {
                Ok(response) => return response,
                Err(Unsent) => {}
            }
        }
        let message = format!("the server died or lost its session {MAX_OFFERS} times before it took the request");
        json_response(StatusCode::SERVICE_UNAVAILABLE, &json!({ "detail": { "state": "failed", "message": message } }))
    }

    /// The running server, with this call counted among those in flight. The error is why it is not
    /// ready, or `None` if there is no such server.
    async fn backend(&self, name: &str, hold: Duration) -> Result<(Backend, TaskTrackerToken), Option<Value>> {
        let deadline = Instant::now() + hold;
        loop {
            let server = self.supervisor.server(name).await.ok_or(None)?;
            let mut state = server.state.subscribe();
            let settled = |state: &State| match state {
                State::Ready(backend, _) => !backend.is_dead(),
                other => !matches!(other, State::Starting),
            };
            // The state cannot change while it is borrowed, so a drain cannot miss this call.
            let settled = timeout_at(deadline, state.wait_for(settled)).await.ok().and_then(Result::ok);
            let detail = match settled.as_deref() {
                Some(State::Ready(backend, calls)) => return Ok((backend.clone(), calls.token())),
                Some(State::Stopped) => continue,
                Some(State::Failed { message, stderr_tail }) => {
                    let message = format!("the server failed: {message}");
                    json!({ "state": "failed", "message": message, "stderr_tail": stderr_tail })
                }
                Some(State::Starting) | None => {
                    json!({ "state": "starting", "message": "the server is still starting" })
                }
            };
            return Err(Some(detail));
        }
    }
}

fn preflight(request: &Request<Incoming>) -> Response<Body> {
    let mut response = Response::new(full(""));
    let wanted = request.headers().get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
    response.headers_mut().extend(wanted.map(|wanted| (header::ACCESS_CONTROL_ALLOW_HEADERS, wanted)));
    response.headers_mut().extend([
        (header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, POST")),
        (header::ACCESS_CONTROL_ALLOW_CREDENTIALS, HeaderValue::from_static("true")),
    ]);
    response
}

/// Links the servers as mcpo's root document does.
async fn root_document(supervisor: &Supervisor) -> Response<Body> {
    const ESCAPED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    let link = |name: &String| format!("\n- [{name}](/{}/docs)", utf8_percent_encode(name, ESCAPED));
    let names = supervisor.names().await;
    let description = format!("MCP servers behind mcpo-tools:\n{}", names.iter().map(link).collect::<String>());
    let info =
        json!({ "title": "mcpo-tools gateway", "description": description, "version": env!("CARGO_PKG_VERSION") });
    let identity =
        json!({ "config": supervisor.config.to_string_lossy(), "engine": supervisor.launcher.engine.name() });
    json_response(StatusCode::OK, &json!({ "openapi": "3.1.0", "info": info, "paths": {}, IDENTITY: identity }))
}
