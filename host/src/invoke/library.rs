//! The Rust API's handle.

use std::{fmt, sync::Arc};

use super::invoker::Invoker;
use crate::{
    error::Error,
    settings::Settings,
    store::Home,
    tool::{CallOptions, Outcome, Privilege},
};

/// Runs tools. Clones are cheap and share compiled code and connections, so make one and give a
/// clone to each task. It needs a Tokio runtime with time and I/O enabled.
#[derive(Clone)]
pub struct McpoTools(Arc<Invoker>);

impl McpoTools {
    /// Loads the component: in milliseconds once its compiled code is cached.
    pub async fn new(settings: Settings) -> Result<Self, Error> {
        let home = Home::new(settings.home.as_deref())?;
        let loading = tokio::task::spawn_blocking(move || Invoker::new(settings, home, true));
        let invoker = loading.await.map_err(|error| Error(error.to_string()))??;
        Ok(Self(Arc::new(invoker)))
    }

    /// Runs a tool in a fresh sandbox. `parameters_json` is a JSON object, as a model sends it.
    ///
    /// Dropping the future cancels the call, though a server that has the request may finish it.
    pub async fn invoke(&self, tool: &str, parameters_json: &str, privilege: Privilege) -> Outcome {
        self.0.invoke(tool, parameters_json, CallOptions::model(privilege)).await
    }
}

impl fmt::Debug for McpoTools {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("McpoTools").field(&self.0.settings).finish()
    }
}
