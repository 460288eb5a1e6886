//! The gateway's one port: mcpo's URL layout, one key, and the truth about a server that is not ready.

use std::{sync::Arc, time::Duration};

use http::{Method, Request, Response, StatusCode, Uri, header};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use percent_encoding::percent_decode_str;
use serde_json::json;
use tokio::time::{Instant, timeout_at};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::{
    activity::Activity,
    control::Control,
    engine::Backend,
    exchange::{Exchange, prefers, refusal},
    replies::{self, IDENTITY},
    reporting::with_progress,
    server::{Server, State},
    supervisor::Supervisor,
};
use crate::{
    http::{
        self as our_http,
        server::{Body, HEALTH, allow_origin, healthy, json_response, preflight, refuse_without},
    },
    progress,
};

/// How long a request waits for a starting server, unless it has `Prefer: wait=0`.
const HOLD_TIME: Duration = Duration::from_secs(30);
/// How many runs of its server a request is offered to.
const MAX_OFFERS: usize = 4;
const MAX_REQUEST_BYTES: usize = 64 << 20;
const SPEC: &str = "openapi.json";

pub struct FrontDoor {
    pub supervisor: Arc<Supervisor>,
    pub control: Control,
    pub activity: Activity,
    pub root_path: String,
}

/// A request's way to a running server. It counts among those in flight.
struct Admission {
    server: Arc<Server>,
    backend: Backend,
    token: TaskTrackerToken,
}

/// A call keeps its server from going idle until it ends, however it ends.
struct Use<'a>(&'a Server);

impl Drop for Use<'_> {
    fn drop(&mut self) {
        self.0.touch();
    }
}

impl FrontDoor {
    pub async fn handle(self: Arc<Self>, mut request: Request<Incoming>) -> Response<Body> {
        let origin = request.headers().get(header::ORIGIN).cloned();
        if let Some(uri) = self.without_root_path(request.uri()).and_then(|path| path.parse().ok()) {
            *request.uri_mut() = uri;
        }
        let mut response = self.route(request).await;
        // As in mcpo, any page may call: the key is what protects.
        if let Some(origin) = origin {
            allow_origin(&mut response, origin);
        }
        response
    }

    /// A proxy may pass its path on, or take it off.
    pub fn without_root_path<'a>(&self, uri: &'a Uri) -> Option<&'a str> {
        uri.path().strip_prefix(&self.root_path).filter(|rest| !self.root_path.is_empty() && rest.starts_with('/'))
    }

    async fn route(self: Arc<Self>, request: Request<Incoming>) -> Response<Body> {
        let (head, body) = request.into_parts();
        let path = head.uri.path();
        if head.method == Method::OPTIONS {
            return preflight(&head.headers);
        }
        if path == HEALTH {
            return healthy();
        }
        let key = &self.supervisor.launcher.key;
        if let Some(refusal) = refuse_without(key, &head.headers, StatusCode::FORBIDDEN, &json!({ IDENTITY: {} })) {
            return refusal;
        }
        if let Some(response) = self.control.obey(path, &head.headers, &self.supervisor).await {
            return response;
        }
        if ["/openapi.json", "/docs"].contains(&path) {
            return replies::root_document(&self.supervisor, &self.root_path).await;
        }
        let Ok(body) = Limited::new(body, MAX_REQUEST_BYTES).collect().await else {
            let detail = format!("the request broke off, or is over the limit of {} MiB", MAX_REQUEST_BYTES >> 20);
            return json_response(StatusCode::PAYLOAD_TOO_LARGE, &json!({ "detail": detail }));
        };
        let path = path.strip_prefix('/').unwrap_or_default();
        let (name, route) = path.split_once('/').unwrap_or((path, ""));
        let [name, route] = [name, route].map(|part| percent_decode_str(part).decode_utf8_lossy().into_owned());
        let (sink, reports) = head.headers.contains_key(our_http::progress::HEADER).then(progress::channel).unzip();
        let exchange = Exchange { request: Request::from_parts(head, body.to_bytes()), route, progress: sink };
        match reports {
            Some(reports) => with_progress(async move { self.deliver(&name, &exchange).await }, reports).await,
            None if asks_for_spec(&exchange) && !self.root_path.is_empty() => {
                replies::behind_proxy(self.deliver(&name, &exchange).await, &self.root_path).await
            }
            None => self.deliver(&name, &exchange).await,
        }
    }

    async fn deliver(&self, name: &str, exchange: &Exchange) -> Response<Body> {
        let call = (exchange.request.method() == Method::POST).then(|| self.activity.begin(name, &exchange.route));
        let response = self.offer(name, exchange).await;
        call.inspect(|call| call.end(Some(response.status())));
        response
    }

    /// A request that one run of the server has not taken waits for the next.
    async fn offer(&self, name: &str, exchange: &Exchange) -> Response<Body> {
        for _ in 0..MAX_OFFERS {
            let Admission { server, backend, token } = match self.admit(name, exchange).await {
                Ok(admission) => admission,
                Err(response) => return response,
            };
            let _use = (exchange.request.method() == Method::POST).then(|| Use(&server));
            if let Ok(response) = backend.handle(exchange, token).await {
                return replies::without_secrets(response, &server.secrets).await;
            }
        }
        let message = format!("the server died or lost its session {MAX_OFFERS} times before it took the request");
        replies::unavailable(&json!({ "state": "failed", "message": message }))
    }

    /// The error is the reply to a request that no running server is to get.
    async fn admit(&self, name: &str, exchange: &Exchange) -> Result<Admission, Response<Body>> {
        let is_impatient = prefers(exchange.request.headers(), "wait=0");
        let deadline = Instant::now() + if is_impatient { Duration::ZERO } else { HOLD_TIME };
        // Whoever asks in either of these ways wants to know whether the server is ready.
        let wants_state = is_impatient || exchange.request.headers().contains_key(header::CACHE_CONTROL);
        loop {
            let server = self.supervisor.server(name).await.ok_or_else(|| refusal(StatusCode::NOT_FOUND))?;
            // The built-in engine has no such route either, but mcpo knows nothing of the list.
            let is_enabled =
                server.launch.enabled_tools.as_ref().is_none_or(|enabled| enabled.contains(&exchange.route));
            if exchange.request.method() == Method::POST && !is_enabled {
                return Err(refusal(StatusCode::NOT_FOUND));
            }
            let mut changes = server.state.subscribe();
            // Nothing is awaited between this and the admission, so a drain cannot miss the request.
            let state = changes.borrow_and_update().clone();
            let remembered = asks_for_spec(exchange).then(|| server.memory.spec()).flatten();
            match (&state, remembered) {
                (State::Ready(backend, calls), _) if !backend.is_dead() => {
                    return Ok(Admission { backend: backend.clone(), token: calls.token(), server });
                }
                (State::Idle, Some(spec)) => return Err(replies::remembered(&spec, true)),
                (State::Starting, Some(spec)) if !wants_state => return Err(replies::remembered(&spec, false)),
                (State::Idle, None) => server.touch(),
                (State::Stopped, _) => continue,
                (State::Failed { .. } | State::NeedsLogin { .. }, _) => return Err(replies::not_ready(name, &state)),
                (State::Starting | State::Ready(..), _) => {}
            }
            if timeout_at(deadline, changes.changed()).await.is_err() {
                return Err(replies::not_ready(name, &State::Starting));
            }
        }
    }
}

fn asks_for_spec(exchange: &Exchange) -> bool {
    exchange.request.method() == Method::GET && exchange.route == SPEC
}
