//! What the gateway's routes, and those of its page, share.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::allowed::Allowed;
use crate::daemon::{
    call::CallService,
    direct::{Sessions, Stateless},
    launcher::Launcher,
    open_questions::OpenQuestions,
    page_auth::PageAuth,
};

pub struct GatewayState {
    pub calls: Arc<CallService>,
    pub(in crate::daemon) sessions: Sessions,
    pub(in crate::daemon) stateless: Stateless,
    pub(in crate::daemon) allowed: Allowed,
    pub(in crate::daemon) open_questions: OpenQuestions,
    pub page_auth: PageAuth,
    /// Empty, or a path with no trailing slash.
    pub root_path: String,
    pub(in crate::daemon) control_secret: String,
    /// Cancelled by `mcpo-tools down`.
    pub(in crate::daemon) stop_requested: CancellationToken,
    /// Cancelled by an `up` that takes over.
    pub(in crate::daemon) handover_requested: CancellationToken,
}

impl GatewayState {
    pub fn launcher(&self) -> &Launcher {
        &self.calls.supervisor.launcher
    }
}
