//! Opens a session with a remote server, over whichever transport it speaks.

use mcpo_tools_http::Peer;
use std::sync::Arc;

use mcpo_tools_protocol::client_info::Root;
use mcpo_tools_runtime::internal;
use mcpo_tools_shared::Error;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::{endpoint::Endpoint, sse::Sse, streamable::Streamable};
use crate::{
    servers::{event_router::EventRouter, server_log::ServerLog, start_context::StartContext},
    upstream::{
        dispatcher::Dispatcher, error::RequestError, handshake::HandshakeError, roots::Roots, session::Session,
    },
};

#[derive(Clone, Copy, PartialEq)]
enum TransportKind {
    /// Streamable HTTP with no handshake, which the 2026-07-28 revision has clients try first.
    Stateless,
    Streamable,
    Sse,
}

pub struct Remote {
    endpoint: Endpoint,
    sse_first: bool,
    version: &'static str,
    log: ServerLog,
    roots: watch::Receiver<Option<Vec<Root>>>,
    event_router: Arc<EventRouter>,
    // The dispatcher of the transport that was tried last.
    dispatcher: Option<Arc<Dispatcher>>,
    streamable: Option<Arc<Streamable>>,
}

impl Remote {
    pub fn new(start: &StartContext, remote: &internal::Remote) -> Result<Self, Error> {
        let log = start.log.clone();
        Ok(Self {
            endpoint: Endpoint::new(start, remote, Peer::McpServer)?,
            sse_first: remote.sse_first,
            version: start.placement.protocol_version(),
            log,
            roots: start.roots.clone(),
            event_router: start.event_router.clone(),
            dispatcher: None,
            streamable: None,
        })
    }

    /// A config often names no transport, or the wrong one, so the other is tried too.
    pub async fn open(&mut self) -> Result<Session, HandshakeError> {
        let order = match self.sse_first {
            true => [TransportKind::Sse, TransportKind::Stateless, TransportKind::Streamable],
            false => [TransportKind::Stateless, TransportKind::Streamable, TransportKind::Sse],
        };
        let mut first = None;
        for kind in order {
            match self.open_by(kind).await {
                Ok(Some(session)) => return Ok(session),
                Ok(None) => {}
                Err(error) if error.is_mismatch => first = first.or(Some(error)),
                Err(error) => return Err(error),
            }
        }
        Err(first.unwrap_or_else(|| RequestError::Unreadable.into()))
    }

    /// `None` from a server that is not stateless, whose other answers will say more.
    async fn open_by(&mut self, kind: TransportKind) -> Result<Option<Session>, HandshakeError> {
        let dispatcher = Dispatcher::new(self.log.clone(), Roots::new(self.roots.clone()), self.event_router.clone());
        self.dispatcher = Some(dispatcher.clone());
        self.streamable =
            (kind != TransportKind::Sse).then(|| Streamable::new(self.endpoint.clone(), dispatcher.clone()));
        let transport_task = AbortOnDropHandle::new(match &self.streamable {
            Some(streamable) => tokio::spawn(streamable.clone().run()),
            None => {
                let (sse, events) = Sse::connect(self.endpoint.clone(), dispatcher.clone()).await?;
                tokio::spawn(sse.run(events))
            }
        });
        let mut session = if kind == TransportKind::Stateless {
            Session::discover(&dispatcher).await?
        } else {
            Some(Session::open(dispatcher, self.version).await?)
        };
        if let Some(session) = &mut session {
            session.transport_task = Some(transport_task);
        }
        Ok(session)
    }

    /// After a failure or a renewal, calls in flight go on, since each has a connection of its own.
    pub async fn close(self) {
        let Some(dispatcher) = self.dispatcher.filter(|dispatcher| !dispatcher.has_ended()) else { return };
        dispatcher.close("it was stopped", 0);
        if let Some(streamable) = self.streamable {
            streamable.leave().await;
        }
    }
}
