//! What it takes to make one connection to one server.

use std::{ffi::OsString, sync::Arc};

use mcpo_tools_os::project::{personal_name, scoped_name};
use mcpo_tools_protocol::client_info::Root;
use mcpo_tools_runtime::internal::Setup;
use mcpo_tools_store::SavedSpec;
use tokio::sync::watch;

use super::{definition::Definition, event_router::EventRouter, placement::Placement, server_log::ServerLog};
use crate::{context::GatewayContext, credentials::commands::Run};

pub struct StartContext<'a> {
    pub definition: &'a Definition,
    pub placement: &'a Placement,
    /// The instance's roots, which change when its client's roots do.
    pub roots: watch::Receiver<Option<Vec<Root>>>,
    pub event_router: &'a Arc<EventRouter>,
    pub saved_spec: &'a Arc<SavedSpec>,
    pub setup: Setup,
    /// The commands whose output is in `setup`.
    pub runs: Vec<Run>,
    pub log: ServerLog,
}

impl StartContext<'_> {
    pub fn context(&self) -> &GatewayContext {
        &self.definition.context
    }

    pub fn name(&self) -> &str {
        &self.definition.launch.name
    }

    /// The variables of the process that starts the server.
    pub fn environment(&self) -> Vec<(OsString, OsString)> {
        self.context().base_environment(&self.definition.launch, &self.placement.key.values)
    }

    /// The name of its private folder. No other person's instance has that, and nor has another project's, unless the entry
    /// is confined to the project.
    pub fn private_name(&self) -> String {
        let project = self.placement.project.as_deref().filter(|_| !self.definition.launch.confines_to_project);
        let name = scoped_name(self.name(), project.or(self.definition.project.as_deref()));
        personal_name(&name, self.placement.key.user.as_ref().and_then(|user| user.store_name()))
    }
}
