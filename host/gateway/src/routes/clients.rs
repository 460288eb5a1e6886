//! The routes about callers, their instances and their calls. No new server's name starts with `@`.

use std::{collections::BTreeMap, sync::Arc};

use axum::{
    Extension,
    extract::State,
    response::{IntoResponse, Response},
};
use http::StatusCode;
use mcpo_tools_http::server::{json_response, response};
use mcpo_tools_protocol::event;
use serde::Serialize;
use serde_json::json;

use super::{auth::only_for_owner, events, state::GatewayState};
use crate::{calls::request::Caller, users::user::User};

/// `GET /@client`, which stays open for as long as the client is there. It also says what its roots are now.
pub async fn presence(State(state): State<Arc<GatewayState>>, Extension(caller): Extension<Caller>) -> Response {
    let Some(id) = &caller.client.id else { return StatusCode::BAD_REQUEST.into_response() };
    let supervisor = &state.calls.supervisor;
    let (sender, events) = event::channel();
    let guard = supervisor.presence.enter(id, sender);
    supervisor.tell_roots(&caller).await;
    let staying = async move {
        let _guard = guard;
        std::future::pending().await
    };
    events::stream(state.clone(), None, events, Box::pin(staying))
}

#[derive(Serialize)]
struct InstanceView {
    label: String,
    project: Option<String>,
    state: &'static str,
}

/// `GET /@instances`
pub async fn instances(State(state): State<Arc<GatewayState>>, Extension(caller): Extension<Caller>) -> Response {
    let mut servers = BTreeMap::new();
    for entry in state.calls.supervisor.visible(&caller).await {
        let views = entry
            .instances()
            .into_iter()
            .filter(|instance| {
                instance
                    .placement
                    .key
                    .user
                    .as_ref()
                    .map_or(!instance.is_on_demand() || caller.user == User::Owner, |user| caller.user.oversees(user))
            })
            .map(|instance| InstanceView {
                label: instance.placement.label.clone().unwrap_or_else(|| "the gateway's own folder".into()),
                project: instance.placement.project.as_ref().map(|project| project.to_string_lossy().into()),
                state: instance.state.borrow().name(),
            });
        servers.insert(entry.definition.launch.name.clone(), views.collect::<Vec<_>>());
    }
    json_response(StatusCode::OK, &json!({ "servers": servers }))
}

/// `GET /metrics`
pub async fn metrics(State(state): State<Arc<GatewayState>>, Extension(caller): Extension<Caller>) -> Response {
    if caller.user != User::Owner {
        return only_for_owner();
    }
    let text = state.context().metrics.text(state.calls.supervisor.states().await.into_iter());
    response(StatusCode::OK, "text/plain; version=0.0.4; charset=utf-8", text)
}
