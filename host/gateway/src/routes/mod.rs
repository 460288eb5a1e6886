//! The gateway's HTTP interface: mcpo's routes, behind the key.

mod auth;
mod clients;
mod control;
mod events;
mod mcpo;
mod passthrough;
pub(crate) mod protected;
mod state;
mod toolsets;

use std::sync::Arc;

use axum::{
    Router,
    extract::{Request, State},
    middleware::{from_fn_with_state, map_request},
    routing::{any, get, post},
};
use http::{HeaderValue, Method};
use mcpo_tools_http::server::{HEALTH, READY, cors, health, readiness};

pub use self::state::{GatewayState, Presentation};

/// As in mcpo, any page may call: the key is what protects.
pub fn router(state: Arc<GatewayState>) -> Router {
    let cors = match &state.presentation.cors_origins {
        listed if listed.is_empty() || listed.iter().any(|origin| origin == "*") => cors(),
        listed => cors().allow_origin(Vec::from_iter(
            listed.iter().filter_map(|origin| origin.trim_end_matches('/').parse::<HeaderValue>().ok()),
        )),
    };
    Router::new()
        .route("/openapi.json", any(mcpo::root_document))
        .route("/docs", any(mcpo::root_document))
        .route("/@client", get(clients::presence))
        .route("/@answers/{id}", post(events::answer))
        .route("/@mcp/{server}", any(passthrough::serve))
        .route("/@tools/{set}/mcp", any(toolsets::mcp))
        .route("/@tools/{set}/openapi.json", get(toolsets::document))
        .route("/@tools/{set}/{tool}", post(toolsets::call))
        .route("/@instances", get(clients::instances))
        .route("/metrics", get(clients::metrics))
        .route("/{server}/{*name}", get(mcpo::document).post(mcpo::call).fallback(mcpo::method_not_allowed))
        .fallback(mcpo::not_found)
        .layer(from_fn_with_state(state.clone(), auth::authenticate))
        .route(HEALTH, any(health))
        .route(READY, any(async |State(state): State<Arc<GatewayState>>| readiness(state.context().home.is_current())))
        .route(protected::METADATA, get(protected::metadata))
        .route(&format!("{}/{{*resource}}", protected::METADATA), get(protected::metadata))
        .layer(cors)
        .with_state(state)
}

/// A proxy may pass its path on, or take it off. `router` gets each request without it.
pub fn under_base_path(presentation: &Presentation, router: Router) -> Router {
    let parts = [presentation.root_path.clone(), presentation.path_prefix.clone()];
    if parts.iter().all(String::is_empty) {
        return router;
    }
    with_paths(router, move |request| {
        let strip = |path: &'_ str, part: &String| {
            path.strip_prefix(part).filter(|rest| rest.starts_with('/')).unwrap_or(path).to_owned()
        };
        parts.iter().fold(request.uri().path().into(), |path, part| strip(&path, part))
    })
}

/// Shows one server's tools at the root, as mcpo does when it is given a command.
pub fn with_server_at_root(server: String, router: Router) -> Router {
    with_paths(router, move |request| match (request.method(), request.uri().path()) {
        (_, "/@mcp") => format!("/@mcp/{server}"),
        (_, path) if path.starts_with("/@") || path.starts_with(protected::METADATA) => path.into(),
        (&Method::GET | &Method::HEAD, path @ ("/" | "/metrics" | HEALTH | READY)) => path.into(),
        (_, path) => format!("/{server}{path}"),
    })
}

fn with_paths(router: Router, path_for: impl Fn(&Request) -> String + Clone + Send + Sync + 'static) -> Router {
    Router::new().fallback_service(router).layer(map_request(move |mut request: Request| {
        if let Ok(uri) = path_for(&request).parse() {
            *request.uri_mut() = uri;
        }
        async { request }
    }))
}
