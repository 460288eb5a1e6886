//! Keeps track of the one client of `serve` on stdio: its name, what it can answer, and its roots.
#![allow(
    deprecated,
    reason = "clients in use have roots and sampling, though the latest revision advises against them"
)]

use std::{sync::Arc, time::Duration};

use futures::TryFutureExt;
use mcpo_tools_gateway::interactive_call::{Remembered, SuspendedCalls, relay_between_calls};
use mcpo_tools_protocol::{
    client_info::{Abilities, ClientInfo, Root},
    event::{EventReceiver, Listener},
};
use mcpo_tools_runtime::{invoke::Invoker, tool::Outcome};
use mcpo_tools_shared::{Error, text::clip};
use mcpo_tools_store::keys::new_key;
use rmcp::{
    Peer, RoleServer,
    model::{
        CallToolRequestParams, ClientCapabilities, InputRequest, InputRequests, InputRequiredResult, ListRootsRequest,
        ListRootsResult,
    },
    service::RequestContext,
};
use serde_json::json;
use tokio::{
    sync::{Mutex, watch},
    time::timeout,
};

use super::frontend::{McpFrontend, request};

const ROOTS_TIME: Duration = Duration::from_secs(10);
const ROOTS_KEY: &str = "mcpo-tools-roots";

pub struct ClientSession {
    invoker: Arc<Invoker>,
    /// What this process's own settings and folder say.
    base: ClientInfo,
    /// Held while the client is asked for its roots, so that calls wait for them.
    refreshing: Mutex<()>,
    /// The lowest level of log messages that it has asked for.
    pub log_level: watch::Sender<Option<String>>,
    pub remembered: Remembered,
    pub suspended: SuspendedCalls<Outcome>,
    /// Takes what its own servers say between calls.
    pub listener: Listener,
    between_calls: Mutex<EventReceiver>,
}

impl ClientSession {
    pub fn new(invoker: Arc<Invoker>) -> Result<Self, Error> {
        let base = ClientInfo { id: Some(new_key().map_err(Error::internal)?), ..ClientInfo::clone(&invoker.client()) };
        invoker.introduce(base.clone());
        let (listener, between_calls) = Listener::new();
        Ok(Self {
            invoker,
            base,
            refreshing: Mutex::default(),
            log_level: watch::Sender::new(Some("debug".into())),
            remembered: Remembered::default(),
            suspended: SuspendedCalls::default(),
            listener,
            between_calls: between_calls.into(),
        })
    }

    /// Passes on what the client's own servers say between calls, for as long as it is connected.
    pub async fn relay_between_calls(&self, peer: &Peer<RoleServer>) {
        let Ok(mut events) = self.between_calls.try_lock() else { return };
        let frontend = || McpFrontend {
            peer: peer.clone(),
            is_stateless: false,
            log_level: self.log_level.borrow().clone(),
            progress: None,
        };
        relay_between_calls(&mut events, frontend).await;
    }

    /// For a client on a session-based protocol version, after its handshake and whenever its roots change.
    pub async fn refresh(&self, peer: &Peer<RoleServer>) {
        let _refreshing = self.refreshing.lock().await;
        let Some(client) = peer.peer_info() else { return };
        let mut info = self.describe(&client.client_info.name, &client.capabilities);
        if !info.abilities.has_roots() {
            return self.invoker.introduce(info);
        }
        let listing = request(peer, "roots/list".into(), json!({})).map_ok(|listed| serde_json::from_str(&listed));
        self.invoker.introduce(match timeout(ROOTS_TIME, listing).await {
            Ok(Ok(Ok(listed))) => with_roots(info, listed),
            // The client answered with an error, so it has no roots.
            Ok(Err(_)) => info,
            _ => {
                info.forget_guessed_project();
                info
            }
        });
    }

    /// Waits until the client is known. A stateless one says who it is with each request, and gives its roots only if
    /// the request is sent back for them, which is the error.
    pub async fn prepare(
        &self,
        request: &CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<(), InputRequiredResult> {
        let Some(capabilities) = context.meta.client_capabilities() else {
            self.await_roots().await;
            return Ok(());
        };
        let info =
            self.describe(&context.meta.client_info().map(|client| client.name).unwrap_or_default(), &capabilities);
        let answer = request.input_responses.as_ref().and_then(|responses| responses.get(ROOTS_KEY));
        match answer.map(|answer| serde_json::from_value(answer.clone())) {
            Some(Ok(listed)) => self.invoker.introduce(with_roots(info, listed)),
            None if info.abilities.has_roots() => {
                let input_request = (ROOTS_KEY.into(), InputRequest::ListRoots(ListRootsRequest::default()));
                return Err(InputRequiredResult::from_input_requests(InputRequests::from([input_request])));
            }
            Some(Err(_)) | None => self.invoker.introduce(info),
        }
        Ok(())
    }

    pub async fn await_roots(&self) {
        drop(self.refreshing.lock().await);
    }

    fn describe(&self, name: &str, capabilities: &ClientCapabilities) -> ClientInfo {
        let abilities = Abilities::new(json!(capabilities));
        ClientInfo { name: Some(clip(name)), abilities, ..self.base.clone() }
    }
}

fn with_roots(mut client: ClientInfo, listed: ListRootsResult) -> ClientInfo {
    client.roots = listed.roots.into_iter().map(|root| Root { uri: root.uri, name: root.name }).collect();
    client.take_project_from_roots();
    client
}
