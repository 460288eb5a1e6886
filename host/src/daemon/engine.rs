//! One run of a server, on either engine.

use std::sync::Arc;

use tokio_util::task::task_tracker::TaskTrackerToken;

use super::{
    builtin,
    exchange::{Ending, Exchange, Handled},
    launcher::Task,
    mcpo,
};
use crate::seam::Runner;

pub enum Run {
    Builtin(builtin::Run),
    Mcpo(Box<mcpo::Run>),
}

/// Takes the requests for a server that is ready.
#[derive(Clone)]
pub enum Backend {
    Builtin(Arc<builtin::Bridge>),
    Mcpo(Arc<mcpo::Proxy>),
}

impl Run {
    /// The error, here and below, completes "the server failed: …".
    pub async fn start(task: &Task<'_>) -> Result<Self, String> {
        match &task.setup.runner {
            Runner::Program(program) => builtin::Run::local(task, program).await.map(Self::Builtin),
            Runner::Remote(remote) => builtin::Run::remote(task, remote).map(Self::Builtin),
            Runner::Mcpo(mcpo) => mcpo::Run::start(task, mcpo).await.map(Box::new).map(Self::Mcpo),
        }
    }

    /// Waits, for as long as it takes, until the server's tools can be called.
    pub async fn connect(&mut self, task: &Task<'_>) -> Result<Backend, Ending> {
        match self {
            Self::Builtin(run) => run.connect(task).await.map(Backend::Builtin),
            Self::Mcpo(run) => run.connect(task).await.map(Backend::Mcpo),
        }
    }

    pub async fn ended(&mut self) -> Ending {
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

    /// Whether its run is about to end.
    pub fn is_dead(&self) -> bool {
        match self {
            Self::Builtin(bridge) => bridge.is_dead(),
            Self::Mcpo(proxy) => proxy.dead.is_cancelled(),
        }
    }

    /// `call` counts the request among those in flight.
    pub async fn handle(&self, exchange: &Exchange, call: TaskTrackerToken) -> Handled {
        match self {
            Self::Builtin(bridge) => bridge.handle(exchange).await,
            Self::Mcpo(proxy) => proxy.handle(exchange, call).await,
        }
    }
}
