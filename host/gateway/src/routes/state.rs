//! What the gateway's routes, and those of its page, share.

use std::sync::Arc;

use http::HeaderMap;
use mcpo_tools_http::allowed::Allowed;
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::{
    calls::{CallService, open_input_requests::OpenInputRequests},
    context::GatewayContext,
    passthrough::{Sessions, Stateless},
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
    pub(crate) sessions: Sessions,
    pub(crate) stateless: Stateless,
    pub(crate) allowed: Allowed,
    pub(crate) open_input_requests: OpenInputRequests,
    pub presentation: Presentation,
    pub(crate) control_secret: String,
    /// Cancelled by `mcpo-tools down`.
    pub(crate) stop_requested: CancellationToken,
    /// Cancelled by an `up` that takes over.
    pub(crate) handover_requested: CancellationToken,
}

impl GatewayState {
    /// Checks the `Host` and `Origin` of a request to an MCP endpoint. Those of `publicUrl` are accepted too.
    pub(crate) async fn admits(&self, headers: &HeaderMap) -> bool {
        if self.allowed.admits(headers) {
            return true;
        }
        let public_url = self.calls.supervisor.identities().await.team.public_url.as_deref().map(Url::parse);
        public_url.and_then(Result::ok).is_some_and(|url| self.allowed.clone().with_url(&url).admits(headers))
    }

    pub fn context(&self) -> &GatewayContext {
        &self.calls.supervisor.context
    }
}
