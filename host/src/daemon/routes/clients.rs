//! The routes about callers and their instances. No new server's name starts with `@`.

use std::{collections::BTreeMap, convert::Infallible, sync::Arc, time::Duration};

use axum::{
    Extension,
    body::Body,
    extract::State,
    response::{IntoResponse, Response},
};
use http::StatusCode;
use serde::Serialize;
use serde_json::json;
use tokio::time::sleep;

use super::state::GatewayState;
use crate::{daemon::request::Caller, http::server::json_response};

/// A proxy would close a reply that stays silent.
const HEARTBEAT: Duration = Duration::from_secs(15);

/// `GET /@client`, which stays open for as long as the client is there. It also says what its roots are now.
pub async fn presence(State(state): State<Arc<GatewayState>>, Extension(caller): Extension<Caller>) -> Response {
    let Some(id) = &caller.client.id else { return StatusCode::BAD_REQUEST.into_response() };
    let supervisor = &state.calls.supervisor;
    let guard = supervisor.presence.enter(id);
    supervisor.tell_roots(&caller).await;
    let beats = futures::stream::unfold((guard, Duration::ZERO), async |(guard, pause)| {
        sleep(pause).await;
        Some((Ok::<_, Infallible>("\n"), (guard, HEARTBEAT)))
    });
    ([("x-accel-buffering", "no")], Body::from_stream(beats)).into_response()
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
        let views = entry.instances().into_iter().map(|instance| InstanceView {
            label: instance.placement.label.clone().unwrap_or_else(|| "the gateway's own folder".into()),
            project: instance.placement.project.as_ref().map(|project| project.to_string_lossy().into()),
            state: instance.state.borrow().name(),
        });
        servers.insert(entry.definition.launch.name.clone(), views.collect::<Vec<_>>());
    }
    json_response(StatusCode::OK, &json!({ "servers": servers }))
}
