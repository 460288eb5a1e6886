//! What the gateway's routes, and those of its page, share.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::allowed::Allowed;
use crate::{
    daemon::{
        call::CallService,
        direct::{Sessions, Stateless},
        launcher::Launcher,
        open_questions::OpenQuestions,
        page_auth::PageAuth,
        people::User,
    },
    http::server::is_secret,
};

/// How the gateway shows itself.
#[derive(Clone, Default)]
pub struct Presentation {
    /// Where a proxy shows it, and where its servers are below that. Each is empty, or has no trailing slash.
    pub root_path: String,
    pub path_prefix: String,
    /// The one server, if that is at the root.
    pub only_server: Option<String>,
    pub title: Option<String>,
    pub description: Option<String>,
    /// The origins whose pages may call. With none, all may.
    pub cors_origins: Vec<String>,
}

impl Presentation {
    pub fn base_path(&self) -> String {
        format!("{}{}", self.root_path, self.path_prefix)
    }
}

pub struct GatewayState {
    pub calls: Arc<CallService>,
    pub(in crate::daemon) sessions: Sessions,
    pub(in crate::daemon) stateless: Stateless,
    pub(in crate::daemon) allowed: Allowed,
    pub(in crate::daemon) open_questions: OpenQuestions,
    pub page_auth: PageAuth,
    pub presentation: Presentation,
    pub(in crate::daemon) control_secret: String,
    /// Cancelled by `mcpo-tools down`.
    pub(in crate::daemon) stop_requested: CancellationToken,
    /// Cancelled by an `up` that takes over.
    pub(in crate::daemon) handover_requested: CancellationToken,
}

impl GatewayState {
    pub fn user_of(&self, key: &str) -> Option<User> {
        if is_secret(&self.launcher().key, key) { Some(User::Owner) } else { self.launcher().people.find(key) }
    }

    pub fn launcher(&self) -> &Launcher {
        &self.calls.supervisor.launcher
    }
}
