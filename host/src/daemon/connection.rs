//! One process or session of a server, on either engine.

use std::sync::Arc;

use super::{
    builtin,
    disconnect::Disconnect,
    mcpo_engine,
    request::{DocumentRequest, Reply, SendError, ToolCall},
    start_context::StartContext,
};
use crate::seam::Runner;

pub enum Connection {
    Builtin(builtin::BuiltinConnection),
    Mcpo(Box<mcpo_engine::McpoConnection>),
}

/// Takes the requests for a server that is ready.
#[derive(Clone)]
pub enum Backend {
    Builtin(Arc<builtin::Bridge>),
    Mcpo(Arc<mcpo_engine::Proxy>),
}

impl Connection {
    /// The error, here and below, completes "the server failed: …".
    pub async fn start(start: &StartContext<'_>) -> Result<Self, String> {
        match &start.setup.runner {
            Runner::Program(program) => builtin::BuiltinConnection::local(start, program).await.map(Self::Builtin),
            Runner::Remote(remote) => builtin::BuiltinConnection::remote(start, remote).map(Self::Builtin),
            Runner::Mcpo(mcpo) => mcpo_engine::McpoConnection::start(start, mcpo).await.map(Box::new).map(Self::Mcpo),
        }
    }

    /// Waits, for as long as it takes, until the server's tools can be called.
    pub async fn connect(&mut self, start: &StartContext<'_>) -> Result<Backend, Disconnect> {
        match self {
            Self::Builtin(run) => run.connect(start).await.map(Backend::Builtin),
            Self::Mcpo(run) => run.connect(start).await.map(Backend::Mcpo),
        }
    }

    pub async fn ended(&mut self) -> Disconnect {
        match self {
            Self::Builtin(run) => run.ended().await,
            Self::Mcpo(run) => run.ended().await,
        }
    }

    /// Ends all that it started.
    pub async fn stop(self) {
        match self {
            Self::Builtin(run) => run.stop().await,
            Self::Mcpo(run) => run.stop().await,
        }
    }
}

impl Backend {
    /// For the log.
    pub fn describe(&self) -> String {
        match self {
            Self::Builtin(bridge) => bridge.describe(),
            Self::Mcpo(proxy) => format!("with its mcpo at http://{}", proxy.address),
        }
    }

    /// Whether its connection is about to end.
    pub fn is_dead(&self) -> bool {
        match self {
            Self::Builtin(bridge) => bridge.is_dead(),
            Self::Mcpo(proxy) => proxy.dead.is_cancelled(),
        }
    }

    pub async fn call(&self, call: &ToolCall) -> Result<Reply, SendError> {
        match self {
            Self::Builtin(bridge) => bridge.call(call).await,
            Self::Mcpo(proxy) => proxy.call(call).await,
        }
    }

    pub async fn document(&self, request: &DocumentRequest) -> Result<Reply, SendError> {
        match self {
            Self::Builtin(bridge) => bridge.document(request).await,
            Self::Mcpo(proxy) => proxy.get(&request.name).await,
        }
    }
}
