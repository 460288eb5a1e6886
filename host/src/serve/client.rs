//! Keeps track of the one client of `serve` on stdio: its name, what it can answer, and its roots.
#![allow(
    deprecated,
    reason = "clients in use have roots and sampling, though the latest revision advises against them"
)]

use std::{sync::Arc, time::Duration};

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
use tokio_util::task::AbortOnDropHandle;

use super::{
    frontend::{McpFrontend, request},
    page,
};

const ROOTS_TIME: Duration = Duration::from_secs(10);
const ROOTS_KEY: &str = "mcpo-tools-roots";

pub struct ClientSession {
    invoker: Arc<Invoker>,
    /// What this process's own settings and folder say.
    base: ClientInfo,
    /// The latest request for roots, which stays open for an answer that comes late. `None` before the client is known.
    /// The lock is held while the client is asked, so that calls wait.
    roots_request: Mutex<Option<AbortOnDropHandle<()>>>,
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
        let id = Some(new_key().map_err(Error::internal)?);
        let base =
            ClientInfo { id, opens_page: page::can_open(&invoker.settings), ..ClientInfo::clone(&invoker.client()) };
        invoker.introduce(base.clone());
        let (listener, between_calls) = Listener::new();
        Ok(Self {
            invoker,
            base,
            roots_request: Mutex::default(),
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
            invoker: self.invoker.clone(),
            peer: peer.clone(),
            is_stateless: false,
            log_level: self.log_level.borrow().clone(),
            progress: None,
        };
        relay_between_calls(&mut events, frontend).await;
    }

    /// Gets to know a client on a session-based protocol version, unless that has been done.
    pub async fn meet(&self, peer: &Peer<RoleServer>) {
        let mut roots_request = self.roots_request.lock().await;
        if roots_request.is_none() {
            *roots_request = self.ask_for_roots(peer).await;
        }
    }

    /// For when the client's roots have changed.
    pub async fn refresh(&self, peer: &Peer<RoleServer>) {
        let mut roots_request = self.roots_request.lock().await;
        roots_request.take();
        *roots_request = self.ask_for_roots(peer).await;
    }

    /// Waits a while for the answer. Until that comes, the client's project counts as unknown.
    async fn ask_for_roots(&self, peer: &Peer<RoleServer>) -> Option<AbortOnDropHandle<()>> {
        let client = peer.peer_info()?;
        let protocol_version = Some(clip(client.protocol_version.as_str()));
        let known = ClientInfo { protocol_version, ..self.describe(&client.client_info.name, &client.capabilities) };
        let invoker = self.invoker.clone();
        let peer = peer.clone();
        let mut asking = AbortOnDropHandle::new(tokio::spawn(async move {
            if !known.abilities.has_roots() {
                return invoker.introduce(known);
            }
            let mut awaiting = known.clone();
            awaiting.await_project();
            invoker.introduce(awaiting);
            match request(&peer, "roots/list".into(), json!({})).await.map(|listed| serde_json::from_str(&listed)) {
                Ok(Ok(listed)) => invoker.introduce(with_roots(known, listed)),
                // The client answered with an error, so it has no roots.
                Err(_) => invoker.introduce(known),
                Ok(Err(error)) => tracing::warn!("the client's roots cannot be read: {error}"),
            }
        }));
        let _ = timeout(ROOTS_TIME, &mut asking).await;
        Some(asking)
    }

    /// Waits until the client is known. A stateless one says who it is with each request, and gives its roots only if
    /// the request is sent back for them, which is the error.
    pub async fn prepare(
        &self,
        request: &CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<(), InputRequiredResult> {
        let Some(capabilities) = context.meta.client_capabilities() else {
            self.meet(&context.peer).await;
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
        drop(self.roots_request.lock().await);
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
