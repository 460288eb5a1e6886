//! What a report on a server says of how far it can be trusted.

use mcpo_tools_shared::Result;
use serde::Serialize;

use crate::{config::file::Config, context::Context, gateway::Gateway};

#[derive(Default, Serialize)]
pub struct Trust {
    /// Absent unless the entry asks for it, and false if the gateway is one that cannot confine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confined: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed_tools: Option<usize>,
}

impl Trust {
    pub fn new(
        context: &Context,
        gateway: &Result<Gateway>,
        config: Option<&Config>,
        name: &str,
        changed_tools: usize,
    ) -> Self {
        let asks = config.and_then(|config| config.server(name)).is_some_and(|entry| entry.is_confined());
        let confined = asks.then(|| !context.has_base_url() || gateway.as_ref().is_ok_and(Gateway::is_builtin));
        Self { confined, changed_tools: (changed_tools > 0).then_some(changed_tools) }
    }
}
