//! What the gateway's front door and MCP over HTTP share.

use std::{convert::Infallible, io, net::SocketAddr, time::Duration};

use bytes::Bytes;
use http::{
    HeaderMap, HeaderValue, Request, Response, StatusCode,
    header::{self, AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE},
};
use http_body_util::{BodyExt, Full, combinators::BoxBody};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use serde_json::{Value, json};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;

use crate::{error::Fault, os::sockets::socket_for};

pub type Body = BoxBody<Bytes, hyper::Error>;

/// Tokio's default of 128 would drop connections that arrive in a burst.
const BACKLOG: u32 = 1024;
/// The one route that is open to all.
pub const HEALTH: &str = "/health";

pub async fn listen(host: &str, port: u16) -> Result<(TcpListener, SocketAddr), Fault> {
    let bind = async {
        let addresses = tokio::net::lookup_host((host.trim_matches(['[', ']']), port)).await?;
        let address = addresses.min_by_key(SocketAddr::is_ipv6).ok_or(io::ErrorKind::AddrNotAvailable)?;
        let socket = socket_for(address)?;
        let address = socket.local_addr()?;
        Ok::<_, io::Error>((socket.listen(BACKLOG)?, address))
    };
    bind.await.map_err(|error| Fault::new("io_error", format!("cannot listen on {host}:{port}: {error}")))
}

/// Accepts connections until it is dropped.
pub async fn serve<F>(
    listener: TcpListener,
    handle: impl Fn(Request<Incoming>) -> F + Clone + Send + 'static,
) -> Infallible
where
    F: Future<Output = Response<Body>> + Send + 'static,
{
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of descriptors: some will be closed soon.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        let handle = handle.clone();
        let service = service_fn(move |request| {
            let response = handle(request);
            async { Ok::<_, Infallible>(response.await) }
        });
        tokio::spawn(http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service));
    }
}

pub fn full(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(|never| match never {}).boxed()
}

pub fn healthy() -> Response<Body> {
    json_response(StatusCode::OK, &json!({ "status": "ok" }))
}

pub fn json_response(status: StatusCode, body: &Value) -> Response<Body> {
    response(status, "application/json", body.to_string())
}

pub fn response(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Response<Body> {
    let mut response = Response::new(full(body));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// The refusal for a request that lacks the bearer token: 401 for none, `wrong` for another. Its body is
/// `body` with a `detail`.
pub fn refuse_without(token: &str, headers: &HeaderMap, wrong: StatusCode, body: &Value) -> Option<Response<Body>> {
    let (status, detail) = match bearer(headers) {
        Some(given) if given.as_bytes().ct_eq(token.as_bytes()).into() => return None,
        Some(_) => (wrong, "The bearer token is wrong"),
        None => (StatusCode::UNAUTHORIZED, "A bearer token is required"),
    };
    let mut body = body.clone();
    body["detail"] = detail.into();
    let mut response = json_response(status, &body);
    response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    Some(response)
}

/// The answer to a browser's preflight, but for the origin that is allowed.
pub fn preflight(headers: &HeaderMap) -> Response<Body> {
    let mut response = Response::new(full(""));
    let wanted = headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
    response.headers_mut().extend(wanted.map(|wanted| (header::ACCESS_CONTROL_ALLOW_HEADERS, wanted)));
    response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, POST, DELETE"));
    response
}

/// Lets the page that sent `origin` read the response.
pub fn allow_origin(response: &mut Response<Body>, origin: HeaderValue) {
    response.headers_mut().extend([
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin),
        (header::ACCESS_CONTROL_ALLOW_CREDENTIALS, HeaderValue::from_static("true")),
        (header::VARY, HeaderValue::from_static("Origin")),
    ]);
}
