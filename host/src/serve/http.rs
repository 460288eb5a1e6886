//! MCP over streamable HTTP, with no state between requests, and the OpenAPI routes beside it.

use std::sync::Arc;

use axum::{
    Router,
    body::Body,
    extract::{Request, State},
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Response},
    routing::{any, get, post},
};
use bytes::Bytes;
use http::{Extensions, StatusCode};
use mcpo_tools_gateway::Users;
use mcpo_tools_http::{
    allowed::{self, Allowed},
    server::{self, HEALTH, bearer, cors, health, is_secret, read_body, refusal},
};
use mcpo_tools_runtime::tool::{self, MAX_PARAMETER_BYTES, Privilege};
use mcpo_tools_shared::Error;
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};
use serde_json::json;

use super::{
    arguments, openapi,
    server::{Person, Server},
};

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
pub async fn serve(server: Server, (host, port): &(String, u16), options: &Options) -> Result<(), Error> {
    let token = options.token.as_deref().map(str::trim).filter(|token| !token.is_empty());
    let needs_token = |what: &str| {
        Error::usage(format!("{what} needs a bearer token")).hint("Set MCPO_SERVE_TOKEN to a long random text.")
    };
    if token.is_none() && server.privilege != Privilege::None {
        return Err(needs_token("offering gated tools over HTTP"));
    }
    let (listener, address) = server::listen(host, *port).await?;
    if token.is_none() && !address.ip().is_loopback() {
        return Err(needs_token("listening beyond loopback"));
    }
    let for_service = server.clone();
    let service = StreamableHttpService::new(move || Ok(for_service.clone()), Arc::default(), config());
    let hosts = options.allow_host.iter().chain([host]).cloned().collect();
    let allowed = Allowed::new(hosts, options.allow_origin.clone());
    let endpoint = Arc::new(Endpoint {
        users: Users::new(&server.invoker.home),
        server,
        service,
        allowed,
        token: token.map(Into::into),
    });
    tracing::info!("Serving MCP at http://{address}/mcp and OpenAPI at http://{address}/openapi.json");
    match server::serve(listener, router(endpoint)).await {}
}

/// `Host` and `Origin` are checked for all routes, before rmcp gets a request.
fn config() -> StreamableHttpServerConfig {
    StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts()
        .disable_allowed_origins()
        .with_max_request_body_bytes(MAX_PARAMETER_BYTES)
}

struct Endpoint {
    server: Server,
    service: StreamableHttpService<Server, NeverSessionManager>,
    allowed: Allowed,
    token: Option<String>,
    users: Users,
}

fn router(endpoint: Arc<Endpoint>) -> Router {
    let mut router = Router::new().route("/openapi.json", get(openapi_document).fallback(message));
    for tool in tool::tools() {
        let call =
            async move |State(endpoint): State<Arc<Endpoint>>, extensions: Extensions, body: Body| match read(body)
                .await
            {
                Ok(parameters) => openapi::call(&endpoint.server.for_request(&extensions), tool, &parameters).await,
                Err(refusal) => refusal,
            };
        router = router.route(&format!("/{}", tool.name), post(call).fallback(message));
    }
    router
        .fallback(message)
        .layer(from_fn_with_state(endpoint.clone(), check_token))
        .layer(cors())
        .layer(from_fn_with_state(endpoint.clone(), check_host_and_origin))
        // A probe sends no token, and has an address as its `Host`.
        .route(HEALTH, any(health))
        .with_state(endpoint)
}

async fn check_host_and_origin(State(endpoint): State<Arc<Endpoint>>, request: Request, next: Next) -> Response {
    if !endpoint.allowed.admits(request.headers()) {
        return (StatusCode::FORBIDDEN, allowed::REFUSAL).into_response();
    }
    next.run(request).await
}

/// With no token, it serves whoever sends none. A key that has been removed must not count as that.
async fn check_token(State(endpoint): State<Arc<Endpoint>>, mut request: Request, next: Next) -> Response {
    let refused = |request: &Request| refusal(request.headers(), StatusCode::UNAUTHORIZED, json!({}));
    let given = bearer(request.headers()).map(String::from);
    if endpoint.token.as_ref().zip(given.as_ref()).is_some_and(|(token, given)| is_secret(token, given)) {
        return next.run(request).await;
    }
    match given.as_deref().and_then(|key| endpoint.users.find(key)) {
        Some(user) => {
            request.extensions_mut().insert(Person { name: user.name().into(), key: given.unwrap_or_default() });
            next.run(request).await
        }
        None if endpoint.token.is_none() && (given.is_none() || !endpoint.users.has_file()) => next.run(request).await,
        None => refused(&request),
    }
}

async fn read(body: Body) -> Result<Bytes, Response> {
    read_body(body, MAX_PARAMETER_BYTES).await.map_err(|error| error.into_response(&json!(tool::too_large())))
}

async fn openapi_document(State(endpoint): State<Arc<Endpoint>>, extensions: Extensions) -> Response {
    server::json_response(StatusCode::OK, &openapi::document(&endpoint.server.for_request(&extensions)))
}

/// Any other request is MCP's.
async fn message(State(endpoint): State<Arc<Endpoint>>, request: Request) -> Result<Response, Response> {
    let (mut head, body) = request.into_parts();
    let mut message = Vec::from(read(body).await?);
    if let Some(arguments) = arguments::take(&mut message) {
        head.extensions.insert(arguments);
    }
    Ok(endpoint.service.handle(Request::from_parts(head, Body::from(message))).await.into_response())
}
