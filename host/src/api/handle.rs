//! The handle that runs tools.

use std::{fmt, sync::Arc};

use mcpo_tools_runtime::{
    invoke::Invoker,
    tool::{self, CallOptions},
};

use super::{error::Error, outcome::Outcome, settings::Settings};

/// What the caller of a tool may do.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub enum Privilege {
    /// List, search and call.
    #[default]
    None,
    /// Also install mcpo and edit its config, either of which runs any program outside the sandbox.
    UnsandboxedExec,
    /// Also search the registry, and add or remove servers that are confined so that they cannot harm. This privilege
    /// needs a running built-in gateway that can confine.
    ConfinedExec,
}

/// Runs tools. Clones are cheap and share compiled code and connections, so make one and give a
/// clone to each task. The handle needs a Tokio runtime with time and I/O enabled.
#[derive(Clone)]
pub struct McpoTools(Arc<Invoker>);

impl McpoTools {
    /// Loads the component: in milliseconds once its compiled code is cached.
    pub async fn new(settings: Settings) -> Result<Self, Error> {
        let settings = settings.into_internal();
        let home = settings.find_home().map_err(Error::new)?;
        let loading = tokio::task::spawn_blocking(move || Invoker::new(settings, home, true));
        let invoker = loading.await.map_err(Error::new)?.map_err(Error::new)?;
        Ok(Self(Arc::new(invoker)))
    }

    /// Runs a tool in a fresh sandbox. `parameters_json` is a JSON object, as a model sends it.
    ///
    /// Dropping the future cancels the call, though a server that has the request may finish it.
    pub async fn invoke(&self, tool: &str, parameters_json: &str, privilege: Privilege) -> Outcome {
        let privilege = match privilege {
            Privilege::None => tool::Privilege::None,
            Privilege::UnsandboxedExec => tool::Privilege::UnsandboxedExec,
            Privilege::ConfinedExec => tool::Privilege::ConfinedExec,
        };
        Outcome(self.0.invoke(tool, parameters_json, CallOptions::model(privilege)).await)
    }
}

impl fmt::Debug for McpoTools {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("McpoTools").field(&self.0.settings).finish()
    }
}
