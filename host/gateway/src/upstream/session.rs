//! An MCP session with one server, over any transport and protocol version.

use std::{sync::Arc, time::Duration};

use http::StatusCode;
use mcpo_tools_protocol::{event::Answer, raw_object::RawObject};
use mcpo_tools_runtime::internal::Rpc;
use mcpo_tools_shared::text::clip;
use rmcp::{
    RoleClient,
    model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion, ServerPeerInfo},
    service::{
        ClientInitializeError, ClientLifecycleMode, ClientServiceExt, PeerRequestOptions, RequestHandle, RunningService,
    },
};
use tokio::{runtime::Handle, sync::oneshot, time::timeout};
use tokio_util::task::AbortOnDropHandle;

use super::{
    dispatcher::{Dispatcher, Requester},
    error::RequestError,
    rmcp_transport::{self, RmcpTransport},
};
use crate::{
    calls::caller_channel::CallerChannel,
    servers::disconnect::{Disconnect, Kind},
};

/// Older servers may meet `server/discover` with silence.
const DISCOVER_TIME: Duration = Duration::from_secs(5);

pub struct Session {
    pub dispatcher: Arc<Dispatcher>,
    pub peer: Arc<ServerPeerInfo>,
    /// The task that carries a remote server's messages, which lasts while any call has the session.
    pub transport_task: Option<AbortOnDropHandle<()>>,
    service: RunningService<RoleClient, ClientConfig>,
}

/// Why no session began.
pub struct HandshakeError {
    pub disconnect: Disconnect,
    /// Whether the server may only want another handshake or another transport.
    pub is_mismatch: bool,
}

impl HandshakeError {
    pub fn new(reason: &str, is_mismatch: bool) -> Self {
        Self { disconnect: Disconnect::failure(clip(reason)), is_mismatch }
    }
}

impl From<RequestError> for HandshakeError {
    fn from(error: RequestError) -> Self {
        let is_mismatch = matches!(&error, RequestError::Refused { status, .. } if is_mismatch(*status));
        Self { disconnect: error.into(), is_mismatch }
    }
}

/// The specification names 400, 404 and 405. The others come from servers that check headers first, or
/// that answer any request with a page.
fn is_mismatch(status: StatusCode) -> bool {
    status.is_success() || [400, 404, 405, 406, 415, 422].contains(&status.as_u16())
}

impl Session {
    /// Tries `initialize` first, since older local servers fill their logs with errors at the other question.
    pub async fn open(dispatcher: Arc<Dispatcher>) -> Result<Self, HandshakeError> {
        match Self::handshake(&dispatcher, ClientLifecycleMode::Initialize).await {
            Err(refusal) if refusal.is_mismatch => Self::discover(&dispatcher).await?.ok_or(refusal),
            outcome => outcome,
        }
    }

    /// `None` unless the server speaks the 2026-07-28 revision.
    pub async fn discover(dispatcher: &Arc<Dispatcher>) -> Result<Option<Self>, HandshakeError> {
        let mode = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
        match timeout(DISCOVER_TIME, Self::handshake(dispatcher, mode)).await {
            Ok(Err(error)) if error.disconnect.kind == Kind::NeedsLogin => Err(error),
            outcome => Ok(outcome.ok().and_then(Result::ok)),
        }
    }

    async fn handshake(dispatcher: &Arc<Dispatcher>, mode: ClientLifecycleMode) -> Result<Self, HandshakeError> {
        let ourselves = Implementation::new("mcpo-tools", env!("CARGO_PKG_VERSION"));
        let client = ClientConfig::new(capabilities(dispatcher), ourselves)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
        let started = client.serve_with_lifecycle(RmcpTransport(dispatcher.clone()), mode).await;
        let unanswered = dispatcher.state().handshake_error.take();
        let service = started.map_err(|error| match (unanswered, error) {
            (Some(error), _) => error.into(),
            (None, ClientInitializeError::JsonRpcError(error)) => {
                HandshakeError::new(&format!("it refused to begin a session: {}", error.message), true)
            }
            (None, error) => HandshakeError::new(&format!("its handshake failed: {error}"), false),
        })?;
        let peer = service.peer_info().ok_or_else(|| HandshakeError::new("it did not introduce itself", false))?;
        Ok(Self { dispatcher: dispatcher.clone(), peer, transport_task: None, service })
    }

    /// Whether the session uses the stateless protocol version, 2026-07-28, which has no `initialize`.
    pub fn is_stateless(&self) -> bool {
        !self.peer.protocol_version.has_initialize()
    }

    /// Dropping the future cancels the request at the server.
    pub async fn request(&self, rpc: Rpc, channel: Option<Arc<CallerChannel>>) -> Result<Answer, RequestError> {
        self.request_with(rpc, RawObject::default(), channel).await
    }

    /// `meta` wins over what rmcp puts in the request's `_meta`. A null `progressToken` there leaves that out.
    pub async fn request_with(
        &self,
        rpc: Rpc,
        meta: RawObject,
        channel: Option<Arc<CallerChannel>>,
    ) -> Result<Answer, RequestError> {
        let unsent = || RequestError::Unsent("its session has ended".into());
        let (reply, replied) = oneshot::channel();
        let sending = self.service.send_cancellable_request(
            rmcp_transport::wrap(rpc, meta, Requester { reply, channel }),
            PeerRequestOptions::no_options(),
        );
        let mut in_flight = InFlight(Some(sending.await.map_err(|_| unsent())?));
        let outcome = replied.await.unwrap_or_else(|_| Err(unsent()));
        in_flight.0 = None;
        outcome
    }

    /// A request of our own. `members` are those of its `params`.
    pub async fn ask(&self, method: &str, members: &str) -> Result<Answer, RequestError> {
        self.request(Rpc { method: method.into(), members: members.into(), mirrored: Vec::new() }, None).await
    }
}

fn capabilities(dispatcher: &Dispatcher) -> ClientCapabilities {
    serde_json::from_value(dispatcher.event_router.offered.with_roots(dispatcher.roots.are_offered()))
        .unwrap_or_default()
}

struct InFlight(Option<RequestHandle<RoleClient>>);

impl Drop for InFlight {
    fn drop(&mut self) {
        if let (Some(request), Ok(runtime)) = (self.0.take(), Handle::try_current()) {
            runtime.spawn(request.cancel(Some("the caller gave up".into())));
        }
    }
}
