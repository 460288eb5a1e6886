//! The gateway's HTTP interface: mcpo's routes, behind the key.

mod allowed;
mod auth;
mod clients;
mod control;
mod direct;
mod events;
mod mcpo;
mod state;

use std::sync::Arc;

use axum::{
    Router,
    extract::Request,
    middleware::{from_fn_with_state, map_request},
    routing::{any, get, post},
};

pub use self::{allowed::Allowed, state::GatewayState};
use crate::http::server::{HEALTH, cors, health};

/// As in mcpo, any page may call: the key is what protects.
pub fn router(state: Arc<GatewayState>) -> Router {
    Router::new()
        .route("/openapi.json", any(mcpo::root_document))
        .route("/docs", any(mcpo::root_document))
        .route("/@client", get(clients::presence))
        .route("/@answers/{id}", post(events::answer))
        .route("/@mcp/{server}", any(direct::serve))
        .route("/@instances", get(clients::instances))
        .route("/{server}/{*name}", get(mcpo::document).post(mcpo::call).fallback(mcpo::method_not_allowed))
        .fallback(mcpo::not_found)
        .layer(from_fn_with_state(state.clone(), auth::authenticate))
        .route(HEALTH, any(health))
        .layer(cors())
        .with_state(state)
}

/// A proxy may pass its path on, or take it off. `router` gets each request without it.
pub fn under_root_path(root_path: &str, router: Router) -> Router {
    if root_path.is_empty() {
        return router;
    }
    let root_path = root_path.to_owned();
    Router::new().fallback_service(router).layer(map_request(move |mut request: Request| {
        let rest = request.uri().path().strip_prefix(&root_path).filter(|rest| rest.starts_with('/'));
        if let Some(uri) = rest.and_then(|rest| rest.parse().ok()) {
            *request.uri_mut() = uri;
        }
        async { request }
    }))
}
