//! The reverse proxy: mcpo's URL layout, one key, and the truth about a server that is not ready.

use std::{path::Path, sync::Arc, time::Duration};

use http::{HeaderValue, Method, Request, Response, StatusCode, Uri, header};
use http_body_util::BodyExt;
use hyper::body::{Body as _, Incoming};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::{
    server::{Backend, State},
    supervisor::Supervisor,
};
use crate::http::{
    Pool, connection_pool,
    server::{Body, full, json_response, refuse_without},
};

/// The key under which the root document, and a refusal, say that this is not plain mcpo.
const IDENTITY: &str = "x-mcpo-tools";
/// How long a request waits for a starting server, unless it has `Prefer: wait=0`.
const HOLD_TIME: Duration = Duration::from_secs(30);
/// What mcpo says, from then on, once it has lost a server or a remote one has lost its session.
const DEATH_NOTICES: [(&str, &str); 2] =
    [("error", "500: {'message': 'MCP session is not available'}"), ("message", "Session terminated")];
const MAX_NOTICE_BYTES: u64 = 512;

pub struct FrontDoor {
    supervisor: Arc<Supervisor>,
    key: String,
    client: Pool<Incoming>,
}

impl FrontDoor {
    pub fn new(supervisor: Arc<Supervisor>, key: String) -> Self {
        Self { supervisor, key, client: connection_pool(false) }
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
        if let Some(refusal) =
            refuse_without(&self.key, request.headers(), StatusCode::FORBIDDEN, &json!({ IDENTITY: {} }))
        {
            return refusal;
        }
        let path = request.uri().path();
        if ["/openapi.json", "/docs"].contains(&path) {
            return root_document(&self.supervisor.names().await, &self.supervisor.config);
        }
        let name = percent_decode_str(path.split('/').nth(1).unwrap_or_default()).decode_utf8_lossy();
        let impatient = request.headers().get("prefer").is_some_and(|prefer| prefer == "wait=0");
        match self.backend(&name, if impatient { Duration::ZERO } else { HOLD_TIME }).await {
            Ok((backend, call)) => forward(&self.client, request, &backend, call).await,
            Err((status, detail)) => json_response(status, &json!({ "detail": detail })),
        }
    }

    /// The server's process, with this call counted among those in flight.
    async fn backend(&self, name: &str, hold: Duration) -> Result<(Backend, TaskTrackerToken), (StatusCode, Value)> {
        let deadline = Instant::now() + hold;
        loop {
            let server = self.supervisor.server(name).await.ok_or((StatusCode::NOT_FOUND, json!("Not Found")))?;
            let mut state = server.state.subscribe();
            let settled = |state: &State| match state {
                State::Ready(backend) => !backend.dead.is_cancelled(),
                other => !matches!(other, State::Starting),
            };
            // The state cannot change while it is borrowed, so a drain cannot miss this call.
            let settled = timeout_at(deadline, state.wait_for(settled)).await.ok().and_then(Result::ok);
            let detail = match settled.as_deref() {
                Some(State::Ready(backend)) => return Ok((backend.clone(), backend.calls.token())),
                Some(State::Stopped) => continue,
                Some(State::Failed { message, stderr_tail }) => {
                    let message = format!("the server failed: {message}");
                    json!({ "state": "failed", "message": message, "stderr_tail": stderr_tail })
                }
                Some(State::Starting) | None => {
                    json!({ "state": "starting", "message": "the server is still starting" })
                }
            };
            return Err((StatusCode::SERVICE_UNAVAILABLE, detail));
        }
    }
}

/// Sends the request on, once.
async fn forward(
    client: &Pool<Incoming>,
    mut request: Request<Incoming>,
    backend: &Backend,
    call: TaskTrackerToken,
) -> Response<Body> {
    let exchange = async {
        let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
        *request.uri_mut() = format!("http://{}{path}", backend.address).parse::<Uri>().ok()?;
        *request.version_mut() = http::Version::HTTP_11;
        let headers = request.headers_mut();
        headers.insert(header::AUTHORIZATION, format!("Bearer {}", backend.key).try_into().ok()?);
        for hop_by_hop in [header::CONNECTION, header::UPGRADE, header::EXPECT] {
            headers.remove(hop_by_hop);
        }
        let (head, body) = client.request(request).await.ok()?.into_parts();
        if head.status.is_server_error() && body.size_hint().upper().is_some_and(|bytes| bytes <= MAX_NOTICE_BYTES) {
            let body = body.collect().await.ok()?.to_bytes();
            let said: Value = serde_json::from_slice(&body).unwrap_or_default();
            if DEATH_NOTICES.iter().any(|(key, notice)| said["detail"][key] == *notice) {
                backend.dead.cancel();
            }
            return Some(Response::from_parts(head, full(body)));
        }
        let counted = body.map_frame(move |frame| {
            let _in_flight = &call;
            frame
        });
        Some(Response::from_parts(head, counted.boxed()))
    };
    exchange.await.unwrap_or_else(|| {
        let detail = "the server's process ended before it replied; the request was not sent again";
        json_response(StatusCode::BAD_GATEWAY, &json!({ "detail": detail }))
    })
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
fn root_document(names: &[String], config: &Path) -> Response<Body> {
    const ESCAPED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    let link = |name: &String| format!("\n- [{name}](/{}/docs)", utf8_percent_encode(name, ESCAPED));
    let description = format!("MCP servers behind mcpo-tools:\n{}", names.iter().map(link).collect::<String>());
    let info =
        json!({ "title": "mcpo-tools gateway", "description": description, "version": env!("CARGO_PKG_VERSION") });
    let identity = json!({ "config": config.to_string_lossy() });
    json_response(StatusCode::OK, &json!({ "openapi": "3.1.0", "info": info, "paths": {}, IDENTITY: identity }))
}
