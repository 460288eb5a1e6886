//! MCP over streamable HTTP, with no state between requests, and the OpenAPI routes beside it.

use std::sync::Arc;

use bytes::Bytes;
use http::{Method, Request, Response, StatusCode, header, request::Parts};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};
use serde_json::json;

use super::{arguments, openapi, server::Server};
use crate::{
    error::Fault,
    http::server::{self, Body},
    tool::{self, MAX_PARAMETER_BYTES},
};

const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

#[derive(clap::Args)]
pub struct Options {
    /// Serve streamable HTTP on HOST:PORT, or on a loopback PORT, instead of stdio
    #[arg(long, value_name = "ADDR", value_parser = address)]
    pub http: Option<(String, u16)>,
    /// The bearer token that HTTP clients must send
    #[arg(long, env = "MCPO_SERVE_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// Also accept this Host header, such as a load balancer's name
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<String>,
    /// Also accept this browser Origin
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
}

fn address(text: &str) -> Result<(String, u16), &'static str> {
    let (host, port) = text.rsplit_once(':').unwrap_or(("", text));
    let host = if host.is_empty() { "127.0.0.1" } else { host };
    Ok((host.into(), port.parse().map_err(|_| "expected HOST:PORT or PORT")?))
}

/// Serves until it is dropped.
pub async fn serve(server: Server, (host, port): &(String, u16), options: &Options) -> Result<(), Fault> {
    let token = options.token.as_deref().map(str::trim).filter(|token| !token.is_empty());
    let needs_token = |what: &str| {
        Fault::usage(format!("{what} needs a bearer token")).hint("Set MCPO_SERVE_TOKEN to a long random text.")
    };
    if token.is_none() && server.privilege.opens_gate() {
        return Err(needs_token("offering gated tools over HTTP"));
    }
    let (listener, address) = server::listen(host, *port).await?;
    if token.is_none() && !address.ip().is_loopback() {
        return Err(needs_token("listening beyond loopback"));
    }
    let for_service = server.clone();
    let service = StreamableHttpService::new(move || Ok(for_service.clone()), Arc::default(), config(host, options));
    let endpoint = Arc::new(Endpoint { server, service, token: token.map(Into::into) });
    tracing::info!("Serving MCP at http://{address}/mcp and OpenAPI at http://{address}/openapi.json");
    match server::serve(listener, move |request| endpoint.clone().handle(request)).await {}
}

fn config(host: &str, options: &Options) -> StreamableHttpServerConfig {
    let hosts = LOOPBACK.into_iter().chain([host]).chain(options.allow_host.iter().map(String::as_str));
    let origins = LOOPBACK.into_iter().flat_map(|host| [format!("http://{host}:*"), format!("https://{host}:*")]);
    StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_allowed_hosts(hosts)
        .with_allowed_origins(origins.chain(options.allow_origin.iter().cloned()))
        .with_max_request_body_bytes(MAX_PARAMETER_BYTES)
}

struct Endpoint {
    server: Server,
    service: StreamableHttpService<Server, NeverSessionManager>,
    token: Option<String>,
}

impl Endpoint {
    async fn handle(self: Arc<Self>, request: Request<Incoming>) -> Response<Body> {
        let (head, body) = request.into_parts();
        // A probe sends no token, and has an address as its `Host`.
        if head.uri.path() == server::HEALTH {
            return server::healthy();
        }
        if let Some(refusal) = self.refuse_stranger(&head).await {
            return refusal;
        }
        let origin = head.headers.get(header::ORIGIN).cloned();
        // A browser sends no token with its preflight.
        let mut response = if head.method == Method::OPTIONS {
            server::preflight(&head.headers)
        } else {
            self.answer(head, body).await
        };
        if let Some(origin) = origin {
            server::allow_origin(&mut response, origin);
        }
        response
    }

    /// Has rmcp judge the `Host` and the `Origin`, so that all routes follow the same rules.
    async fn refuse_stranger(&self, head: &Parts) -> Option<Response<Body>> {
        let mut question = Request::from_parts(head.clone(), Full::new(Bytes::new()));
        *question.method_mut() = Method::OPTIONS;
        let verdict = self.service.handle(question).await;
        (verdict.status() != StatusCode::METHOD_NOT_ALLOWED)
            .then(|| verdict.map(|body| body.map_err(|never| match never {}).boxed()))
    }

    async fn answer(&self, mut head: Parts, body: Incoming) -> Response<Body> {
        if let Some(token) = &self.token
            && let Some(refusal) = server::refuse_without(token, &head.headers, StatusCode::UNAUTHORIZED, &json!({}))
        {
            return refusal;
        }
        let Ok(body) = Limited::new(body, MAX_PARAMETER_BYTES).collect().await else {
            return server::json_response(StatusCode::PAYLOAD_TOO_LARGE, &json!(tool::too_large()));
        };
        let mut message = Vec::from(body.to_bytes());
        if let Some(response) = openapi::answer(&self.server, &head.method, head.uri.path(), &message).await {
            return response;
        }
        if let Some(arguments) = arguments::take(&mut message) {
            head.extensions.insert(arguments);
        }
        let response = self.service.handle(Request::from_parts(head, Full::new(Bytes::from(message)))).await;
        response.map(|body| body.map_err(|never| match never {}).boxed())
    }
}
