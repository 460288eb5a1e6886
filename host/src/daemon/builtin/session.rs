//! An MCP session with one server, over any transport and of either era.

use std::{sync::Arc, time::Duration};

use http::StatusCode;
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
    link::{self, Link},
    mailbox::{Caller, Mailbox},
    message::Answer,
    trouble::Trouble,
};
use crate::{
    daemon::exchange::{Ending, Kind},
    progress::Sink,
    seam::Rpc,
    text::clip,
};

/// Older servers may meet `server/discover` with silence.
const DISCOVER_TIME: Duration = Duration::from_secs(5);

pub struct Session {
    pub mailbox: Arc<Mailbox>,
    pub peer: Arc<ServerPeerInfo>,
    /// The task that carries a remote server's messages, which lasts while any call has the session.
    pub carrier: Option<AbortOnDropHandle<()>>,
    service: RunningService<RoleClient, ClientConfig>,
}

/// Why no session began.
pub struct Unopened {
    pub ending: Ending,
    /// Whether the server may only want another handshake or another transport.
    pub is_mismatch: bool,
}

impl Unopened {
    pub fn new(reason: &str, is_mismatch: bool) -> Self {
        Self { ending: Ending::failure(clip(reason)), is_mismatch }
    }
}

impl From<Trouble> for Unopened {
    fn from(trouble: Trouble) -> Self {
        let is_mismatch = matches!(&trouble, Trouble::Refused { status, .. } if is_mismatch(*status));
        Self { ending: trouble.into(), is_mismatch }
    }
}

/// The specification names 400, 404 and 405. The others come from servers that check headers first, or
/// that answer any request with a page.
fn is_mismatch(status: StatusCode) -> bool {
    status.is_success() || [400, 404, 405, 406, 415, 422].contains(&status.as_u16())
}

impl Session {
    /// Tries `initialize` first, since older local servers fill their logs with errors at the other question.
    pub async fn open(mailbox: Arc<Mailbox>) -> Result<Self, Unopened> {
        match Self::shake_hands(&mailbox, ClientLifecycleMode::Initialize).await {
            Err(refusal) if refusal.is_mismatch => Self::discover(&mailbox).await?.ok_or(refusal),
            outcome => outcome,
        }
    }

    /// `None` unless the server speaks the 2026-07-28 revision.
    pub async fn discover(mailbox: &Arc<Mailbox>) -> Result<Option<Self>, Unopened> {
        let mode = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
        match timeout(DISCOVER_TIME, Self::shake_hands(mailbox, mode)).await {
            Ok(Err(unopened)) if unopened.ending.kind == Kind::NeedsLogin => Err(unopened),
            outcome => Ok(outcome.ok().and_then(Result::ok)),
        }
    }

    async fn shake_hands(mailbox: &Arc<Mailbox>, mode: ClientLifecycleMode) -> Result<Self, Unopened> {
        let ourselves = Implementation::new("mcpo-tools", env!("CARGO_PKG_VERSION"));
        let client = ClientConfig::new(ClientCapabilities::default(), ourselves)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
        let started = client.serve_with_lifecycle(Link(mailbox.clone()), mode).await;
        let trouble = mailbox.state().handshake_trouble.take();
        let service = started.map_err(|error| match (trouble, error) {
            (Some(trouble), _) => trouble.into(),
            (None, ClientInitializeError::JsonRpcError(error)) => {
                Unopened::new(&format!("it refused to begin a session: {}", error.message), true)
            }
            (None, error) => Unopened::new(&format!("its handshake failed: {error}"), false),
        })?;
        let peer = service.peer_info().ok_or_else(|| Unopened::new("it did not introduce itself", false))?;
        Ok(Self { mailbox: mailbox.clone(), peer, carrier: None, service })
    }

    /// Whether it is of the 2026-07-28 revision, which has no `initialize`.
    pub fn is_stateless(&self) -> bool {
        !self.peer.protocol_version.has_initialize()
    }

    /// Dropping the future cancels the request at the server.
    pub async fn request(&self, rpc: Rpc, progress: Option<Sink>) -> Result<Answer, Trouble> {
        let unsent = || Trouble::Unsent("its session has ended".into());
        let (reply, replied) = oneshot::channel();
        let sending = self
            .service
            .send_cancellable_request(link::wrap(rpc, Caller { reply, progress }), PeerRequestOptions::no_options());
        let mut in_flight = InFlight(Some(sending.await.map_err(|_| unsent())?));
        let outcome = replied.await.unwrap_or_else(|_| Err(unsent()));
        in_flight.0 = None;
        outcome
    }

    /// A request of our own. `members` are those of its `params`.
    pub async fn ask(&self, method: &str, members: &str) -> Result<Answer, Trouble> {
        self.request(Rpc { method: method.into(), members: members.into(), mirrored: Vec::new() }, None).await
    }
}

struct InFlight(Option<RequestHandle<RoleClient>>);

impl Drop for InFlight {
    fn drop(&mut self) {
        if let (Some(request), Ok(runtime)) = (self.0.take(), Handle::try_current()) {
            runtime.spawn(request.cancel(Some("the caller gave up".into())));
        }
    }
}
