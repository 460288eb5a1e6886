//! What all of this program's HTTP servers share: their connections' time-outs, bearer tokens and CORS.

use base64::{Engine, prelude::BASE64_STANDARD};
use std::{convert::Infallible, io, net::SocketAddr, time::Duration};

use axum::{
    Router,
    body::Body,
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use http::{
    HeaderMap, Method, StatusCode,
    header::{AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE},
};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use mcpo_tools_os::sockets::{limit_unread_time, socket_for};
use mcpo_tools_shared::{Code, Error};
use serde_json::{Value, json};
use subtle::ConstantTimeEq;
use tokio::{net::TcpListener, sync::mpsc, time::timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::task::AbortOnDropHandle;
use tower_http::{
    cors::{AllowHeaders, AllowOrigin, CorsLayer},
    timeout::TimeoutBody,
};

/// Tokio's default of 128 would drop connections that arrive in a burst.
const BACKLOG: u32 = 1024;
/// For a request's head, and for each piece of its body.
const STALL_TIME: Duration = Duration::from_secs(20);
/// For a whole body, however steadily it trickles.
const BODY_TIME: Duration = Duration::from_mins(10);
/// For a caller that takes none of its reply, which stays in memory meanwhile.
const UNREAD_TIME: Duration = Duration::from_mins(10);
/// Says that the process lives, to anyone.
pub const HEALTH: &str = "/health";
/// Says whether it can serve people, to anyone.
pub const READY: &str = "/ready";
pub const JSON: &str = "application/json";

pub async fn listen(host: &str, port: u16) -> Result<(TcpListener, SocketAddr), Error> {
    let bind = async {
        let addresses = tokio::net::lookup_host((host.trim_matches(['[', ']']), port)).await?;
        let address = addresses.min_by_key(SocketAddr::is_ipv6).ok_or(io::ErrorKind::AddrNotAvailable)?;
        let socket = socket_for(address)?;
        let address = socket.local_addr()?;
        Ok::<_, io::Error>((socket.listen(BACKLOG)?, address))
    };
    bind.await.map_err(|error| Code::IoError.because(format!("cannot listen on {host}:{port}: {error}")))
}

/// Accepts connections until it is dropped. `axum::serve` would wait for a request's head for ever.
pub async fn serve(listener: TcpListener, router: Router) -> Infallible {
    serve_with(listener, router, None).await
}

pub async fn serve_with(listener: TcpListener, router: Router, tls: Option<TlsAcceptor>) -> Infallible {
    let mut connections = http1::Builder::new();
    connections.timer(TokioTimer::new()).header_read_timeout(STALL_TIME);
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of descriptors: some will be closed soon.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        limit_unread_time(&stream, UNREAD_TIME);
        let connections = connections.clone();
        let service = TowerToHyperService::new(router.clone());
        let tls = tls.clone();
        tokio::spawn(async move {
            match tls {
                None => connections.serve_connection(TokioIo::new(stream), service).await.ok(),
                Some(tls) => {
                    let stream = timeout(STALL_TIME, tls.accept(stream)).await.ok()?.ok()?;
                    connections.serve_connection(TokioIo::new(stream), service).await.ok()
                }
            }
        });
    }
}

pub enum BodyError {
    TooLarge,
    /// The body stalled, or broke off.
    Incomplete,
}

impl BodyError {
    /// `too_large` is the reply to a body that is over the limit.
    pub fn into_response(self, too_large: &Value) -> Response {
        match self {
            Self::TooLarge => json_response(StatusCode::PAYLOAD_TOO_LARGE, too_large),
            Self::Incomplete => {
                let detail = format!("the request's body broke off, or stalled for {} s", STALL_TIME.as_secs());
                json_response(StatusCode::REQUEST_TIMEOUT, &json!({ "detail": detail }))
            }
        }
    }
}

pub async fn read_body(body: Body, max_bytes: usize) -> Result<Bytes, BodyError> {
    let is_too_large = |error: &(dyn std::error::Error + 'static)| error.is::<LengthLimitError>();
    match timeout(BODY_TIME, Limited::new(TimeoutBody::new(STALL_TIME, body), max_bytes).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if is_too_large(&*error) => Err(BodyError::TooLarge),
        _ => Err(BodyError::Incomplete),
    }
}

/// A body that a task writes. Dropping the body ends that task.
pub fn streamed<F: Future<Output: Send> + Send + 'static>(write: impl FnOnce(mpsc::Sender<Bytes>) -> F) -> Response {
    let (chunks, mut unsent) = mpsc::channel(1);
    let task = AbortOnDropHandle::new(tokio::spawn(write(chunks)));
    let body = futures::stream::poll_fn(move |context| {
        let _running = &task;
        unsent.poll_recv(context).map(|chunk| chunk.map(Ok::<_, Infallible>))
    });
    // Without this, nginx would hold each piece back.
    ([("x-accel-buffering", "no")], Body::from_stream(body)).into_response()
}

pub async fn health() -> Response {
    json_response(StatusCode::OK, &json!({ "status": "ok" }))
}

pub fn readiness(is_ready: bool) -> Response {
    if is_ready { json_response(StatusCode::OK, &json!({ "status": "ok" })) } else { store_is_away() }
}

pub fn store_is_away() -> Response {
    let detail = "The gateway cannot reach its database, so it cannot tell who may call. Try again soon";
    json_response(StatusCode::SERVICE_UNAVAILABLE, &json!({ "status": "unavailable", "detail": detail }))
}

pub fn json_response(status: StatusCode, body: &Value) -> Response {
    response(status, JSON, body.to_string())
}

pub fn response(status: StatusCode, content_type: &'static str, body: impl Into<Body>) -> Response {
    (status, [(CONTENT_TYPE, content_type)], body.into()).into_response()
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// mcpo also takes its key as the password of Basic authentication, with any name.
pub fn basic_as_bearer(headers: &mut HeaderMap) -> Option<()> {
    let (scheme, encoded) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let decoded = scheme.eq_ignore_ascii_case("basic").then(|| BASE64_STANDARD.decode(encoded.trim()).ok())??;
    let (_, key) = str::from_utf8(&decoded).ok()?.split_once(':')?;
    headers.insert(AUTHORIZATION, format!("Bearer {key}").try_into().ok()?).map(drop)
}

/// The time that this takes says nothing of the secret.
pub fn is_secret(secret: &str, given: impl AsRef<[u8]>) -> bool {
    secret.as_bytes().ct_eq(given.as_ref()).into()
}

/// For a request that lacks a good bearer token: 401 for none, and `wrong` for another. `body` gets a `detail`.
pub fn refusal(headers: &HeaderMap, wrong: StatusCode, mut body: Value) -> Response {
    let (status, detail) = match bearer(headers) {
        Some(_) => (wrong, "The bearer token is wrong"),
        None => (StatusCode::UNAUTHORIZED, "A bearer token is required"),
    };
    body["detail"] = detail.into();
    ([(WWW_AUTHENTICATE, "Bearer")], json_response(status, &body)).into_response()
}

/// Lets any page that gets this far call and read. A browser sends no token with its preflight, so this goes
/// outside the check of the token.
pub fn cors() -> CorsLayer {
    CorsLayer::new()
        .allow_origin(AllowOrigin::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
        .allow_methods([Method::GET, Method::POST, Method::DELETE])
        .expose_headers([http::HeaderName::from_static(mcpo_tools_protocol::rpc::SESSION_HEADER)])
        .allow_credentials(true)
}
