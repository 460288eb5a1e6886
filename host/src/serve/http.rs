//! MCP over streamable HTTP, with no state between requests, and the OpenAPI routes beside it.

use http::HeaderMap;
use mcpo_tools_protocol::{batch, trace};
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
    server::{self, HEALTH, READY, bearer, cors, health, is_secret, read_body, readiness, refusal, store_is_away},
};
use mcpo_tools_runtime::tool::{self, MAX_PARAMETER_BYTES, Privilege, offer};
use mcpo_tools_shared::Error;
use mcpo_tools_store::keys::gateway_key;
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
    /// The bearer token that HTTP clients must send. The default is the key that `mcpo-tools key` prints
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
    if let Some(database) = &server.invoker.home.database {
        database.open_for_gateway()?;
    }
    let service_of = |server: Server| StreamableHttpService::new(move || Ok(server.clone()), Arc::default(), config());
    let owner_key = match token {
        Some(token) => OwnerKey::Token(token.into()),
        None => OwnerKey::Gateway(gateway_key(&server.invoker.home, server.invoker.settings.api_key.as_deref()).await?),
    };
    let hosts = options.allow_host.iter().chain([host]).cloned().collect();
    let allowed = Allowed::new(hosts, options.allow_origin.clone());
    let endpoint = Arc::new(Endpoint {
        users: Users::new(&server.invoker.home),
        owner_service: service_of(server.clone()),
        named_key_service: service_of(server.for_named_keys()),
        server,
        allowed,
        owner_key,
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

type Service = StreamableHttpService<Server, NeverSessionManager>;

/// The key with which a request acts as the owner.
enum OwnerKey {
    Token(String),
    /// The running gateway's key, or this one while none runs.
    Gateway(String),
}

struct Endpoint {
    server: Server,
    owner_service: Service,
    named_key_service: Service,
    allowed: Allowed,
    owner_key: OwnerKey,
    users: Users,
}

fn router(endpoint: Arc<Endpoint>) -> Router {
    let mut router = Router::new().route("/openapi.json", get(openapi_document).fallback(message));
    for tool in tool::tools() {
        let call = async move |State(endpoint): State<Arc<Endpoint>>,
                               extensions: Extensions,
                               headers: HeaderMap,
                               body: Body| {
            let server =
                Server { trace: trace::context(&headers, |_| None), ..endpoint.server.for_request(&extensions) };
            match read(body).await {
                Ok(parameters) => openapi::call(&server, tool, &parameters).await,
                Err(refusal) => refusal,
            }
        };
        router = router.route(&format!("/{}", tool.name), post(call).fallback(message));
    }
    router
        .fallback(message)
        .layer(from_fn_with_state(endpoint.clone(), check_key))
        .layer(cors())
        .layer(from_fn_with_state(endpoint.clone(), check_host_and_origin))
        // A probe sends no token, and has an address as its `Host`.
        .route(HEALTH, any(health))
        .route(
            READY,
            any(async |State(endpoint): State<Arc<Endpoint>>| readiness(endpoint.server.invoker.home.is_current())),
        )
        .with_state(endpoint)
}

async fn check_host_and_origin(State(endpoint): State<Arc<Endpoint>>, request: Request, next: Next) -> Response {
    if !endpoint.allowed.admits(request.headers()) {
        return (StatusCode::FORBIDDEN, allowed::REFUSAL).into_response();
    }
    next.run(request).await
}

impl Endpoint {
    fn is_owners(&self, given: &str) -> bool {
        match &self.owner_key {
            OwnerKey::Token(token) => is_secret(token, given),
            OwnerKey::Gateway(stored) => is_secret(self.server.invoker.target().key.as_ref().unwrap_or(stored), given),
        }
    }
}

/// Every request needs the owner's key or a named one.
async fn check_key(State(endpoint): State<Arc<Endpoint>>, mut request: Request, next: Next) -> Response {
    let given = bearer(request.headers()).unwrap_or_default().to_owned();
    if !endpoint.is_owners(&given) {
        if !endpoint.server.invoker.home.is_current() {
            return store_is_away();
        }
        let Some(user) = endpoint.users.find(&given).filter(|user| !user.is_for_metrics()) else {
            return refusal(request.headers(), StatusCode::UNAUTHORIZED, json!({}));
        };
        request.extensions_mut().insert(Person { user, key: given });
    }
    next.run(request).await
}

async fn read(body: Body) -> Result<Bytes, Response> {
    read_body(body, MAX_PARAMETER_BYTES).await.map_err(|error| error.into_response(&json!(tool::too_large())))
}

async fn openapi_document(State(endpoint): State<Arc<Endpoint>>, extensions: Extensions) -> Response {
    server::json_response(StatusCode::OK, &offer::openapi_document(endpoint.server.for_request(&extensions).tools()))
}

/// Any other request is MCP's.
async fn message(State(endpoint): State<Arc<Endpoint>>, request: Request) -> Result<Response, Response> {
    let (head, body) = request.into_parts();
    let text = read(body).await?;
    let Some(messages) = batch::split(&text) else { return Ok(one_message(&endpoint, head, text.into()).await) };
    let response_to = async |message: String| {
        let reply = one_message(&endpoint, head.clone(), message.into()).await;
        let body = axum::body::to_bytes(reply.into_body(), usize::MAX).await.ok()?;
        // The response is the whole body, or the last event of a stream.
        let mut lines = str::from_utf8(&body).ok()?.lines().map(|line| line.trim_start_matches("data:").trim());
        lines.rfind(|line| line.starts_with('{')).map(String::from)
    };
    Ok(
        match batch::join(futures::future::join_all(messages.into_iter().map(response_to)).await.into_iter().flatten())
        {
            Some(responses) => server::response(StatusCode::OK, server::JSON, responses),
            None => StatusCode::ACCEPTED.into_response(),
        },
    )
}

async fn one_message(endpoint: &Endpoint, mut head: http::request::Parts, mut message: Vec<u8>) -> Response {
    if let Some(arguments) = arguments::take(&mut message) {
        head.extensions.insert(arguments);
    }
    let is_named = head.extensions.get::<Person>().is_some();
    let service = if is_named { &endpoint.named_key_service } else { &endpoint.owner_service };
    service.handle(Request::from_parts(head, Body::from(message))).await.into_response()
}
