//! One process or session of a server, on either engine.

use std::sync::Arc;

use mcpo_tools_runtime::internal::{CallError, Runner};
use mcpo_tools_shared::Error;

use super::{disconnect::Disconnect, start_context::StartContext};
use crate::{
    calls::{
        caller_channel::CallerChannel,
        permit::{Lookup, Needs, Permit},
        request::{DocumentRequest, Reply, SendError, ToolCall},
    },
    upstream::{self, mcpo_engine},
};

pub enum Connection {
    Builtin(upstream::BuiltinConnection),
    Mcpo(Box<mcpo_engine::McpoConnection>),
}

/// Takes the requests for a server that is ready.
#[derive(Clone)]
pub enum Backend {
    Builtin(Arc<upstream::McpBackend>),
    Mcpo(Arc<mcpo_engine::Proxy>),
}

/// A call that has been fitted to its tool, and not yet sent.
pub enum PreparedCall {
    Builtin(upstream::FittedCall),
    Mcpo(Arc<mcpo_engine::Proxy>),
}

impl PreparedCall {
    /// What will be sent.
    pub fn arguments(&self, call: &ToolCall) -> String {
        match self {
            Self::Builtin(fitted) => fitted.arguments(),
            Self::Mcpo(_) => String::from_utf8_lossy(&call.arguments).into(),
        }
    }

    pub async fn send(
        self,
        call: &ToolCall,
        channel: &Arc<CallerChannel>,
        was_approved: bool,
    ) -> Result<Reply, SendError> {
        match self {
            Self::Builtin(fitted) => match &call.passthrough {
                Some(passthrough) => fitted.relay(passthrough, channel, was_approved).await,
                None => fitted.send(call.form, channel).await,
            },
            Self::Mcpo(proxy) => proxy.call(call).await,
        }
    }
}

impl Connection {
    /// The error, here and below, completes "the server failed: …".
    pub async fn start(start: &StartContext<'_>) -> Result<Self, Error> {
        match &start.setup.runner {
            Runner::Program(program) => upstream::BuiltinConnection::local(start, program).await.map(Self::Builtin),
            Runner::Remote(remote) => upstream::BuiltinConnection::remote(start, remote).map(Self::Builtin),
            Runner::Rest(service) => Ok(Self::Builtin(upstream::BuiltinConnection::rest(service))),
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
            Self::Builtin(backend) => backend.describe(),
            Self::Mcpo(proxy) => format!("with its mcpo at http://{}", proxy.address),
        }
    }

    /// Whether the backend's connection is about to end.
    pub fn is_dead(&self) -> bool {
        match self {
            Self::Builtin(backend) => backend.is_dead(),
            Self::Mcpo(proxy) => proxy.dead.is_cancelled(),
        }
    }

    pub fn masks(&self) -> Arc<upstream::ReplyMasks> {
        match self {
            Self::Builtin(backend) => backend.masks(),
            Self::Mcpo(proxy) => proxy.masks.clone(),
        }
    }

    /// Whether it is known which tools have changed.
    pub fn keeps_pins(&self) -> bool {
        match self {
            Self::Builtin(backend) => backend.keeps_pins(),
            Self::Mcpo(_) => false,
        }
    }

    /// mcpo drops each tool's annotations, and offers no resources, so there the name alone decides.
    pub async fn look_up(&self, call: &ToolCall, needs: Needs) -> Result<Lookup, SendError> {
        match self {
            Self::Builtin(backend) => backend.look_up(call, needs).await,
            Self::Mcpo(_) if call.passthrough.is_some() => Err(CallError::NeedsBuiltin.into()),
            Self::Mcpo(_) => Ok(Lookup::default()),
        }
    }

    pub async fn prepare(
        &self,
        call: &ToolCall,
        permit: &Permit,
        channel: &CallerChannel,
    ) -> Result<PreparedCall, SendError> {
        match self {
            Self::Builtin(backend) => backend.prepare(call, permit, channel).await.map(PreparedCall::Builtin),
            Self::Mcpo(proxy) => proxy.check_arguments(call).await.map(|()| PreparedCall::Mcpo(proxy.clone())),
        }
    }

    pub async fn document(&self, request: &DocumentRequest) -> Result<Reply, SendError> {
        match self {
            Self::Builtin(backend) => backend.document(request).await,
            Self::Mcpo(proxy) => proxy.get(&request.name).await,
        }
    }
}
