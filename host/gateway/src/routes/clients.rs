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
use mcpo_tools_runtime::internal::{Engine, Per};
use mcpo_tools_shared::Error;
use serde::Serialize;
use serde_json::json;

use super::{auth::only_for_owner, events, state::GatewayState};
use crate::{
    calls::request::Caller,
    servers::{definition::Definition, entry::Entry, instance::Instance},
    users::user::User,
};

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

#[derive(Serialize)]
struct EntryView {
    /// The project whose own server it is.
    project: Option<String>,
    /// `None` if the entry does not say, and callers share one instance.
    per: Option<&'static str>,
    /// `None` unless the entry asks for confinement.
    confined: Option<bool>,
    instances: Vec<InstanceView>,
}

impl EntryView {
    fn new(entry: &Entry, user: &User) -> Self {
        let Definition { launch, context, .. } = &*entry.definition;
        let is_shown = |instance: &Arc<Instance>| match &instance.placement.key.user {
            Some(its_user) => user.oversees(its_user),
            None => !instance.is_on_demand() || *user == User::Owner,
        };
        let view = |instance: Arc<Instance>| InstanceView {
            label: instance.placement.label.clone().unwrap_or_else(|| "the gateway's own folder".into()),
            project: instance.placement.project.as_ref().map(|project| project.to_string_lossy().into()),
            state: instance.state.borrow().name(),
        };
        Self {
            project: launch.project.clone(),
            per: match entry.definition.sharing().per() {
                Per::Unset => None,
                Per::All => Some("all"),
                Per::Folder => Some("folder"),
                Per::Project | Per::RelativePath => Some("project"),
                Per::Client => Some("client"),
                Per::User => Some("user"),
            },
            confined: launch.confined_writes.is_some().then_some(context.engine == Engine::Builtin),
            instances: entry.instances().into_iter().filter(is_shown).map(view).collect(),
        }
    }
}

/// `GET /@instances`: the entries that run for this caller, and why the config file has not been applied, if it has not.
pub async fn instances(State(state): State<Arc<GatewayState>>, Extension(caller): Extension<Caller>) -> Response {
    let supervisor = &state.calls.supervisor;
    let entries = supervisor.visible(&caller).await;
    let view = |entry: &Arc<Entry>| (entry.definition.launch.name.clone(), EntryView::new(entry, &caller.user));
    let servers: BTreeMap<_, _> = entries.iter().map(view).collect();
    let is_owner = caller.user == User::Owner;
    // The cause may name servers that a named key is not shown.
    let cause = |error: Error| match is_owner {
        true => format!("{} ({})", error.message.trim_end_matches('.'), state.context().config.display()),
        false => "the gateway's owner can see why".into(),
    };
    let refusal = supervisor.refusal().await.map(cause);
    json_response(StatusCode::OK, &json!({ "servers": servers, "is_owner": is_owner, "refusal": refusal }))
}

/// `GET /metrics`
pub async fn metrics(State(state): State<Arc<GatewayState>>, Extension(caller): Extension<Caller>) -> Response {
    if caller.user != User::Owner && !caller.user.is_for_metrics() {
        return only_for_owner();
    }
    let text = state.context().metrics.text(state.calls.supervisor.states().await.into_iter());
    response(StatusCode::OK, "text/plain; version=0.0.4; charset=utf-8", text)
}
