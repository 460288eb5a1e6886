//! Runs tools for a command, and decides how their results are shown.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Exit, Result, args::Once, output, usage};
use crate::{
    Outcome, Privilege, Settings,
    handle::{Host, Options},
    terminal,
};

/// What the result of an edit says of the servers that it wrote.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    ok: bool,
    state: Option<String>,
    states: BTreeMap<String, String>,
}

/// What every command runs in.
pub struct Session {
    pub host: Arc<Host>,
    pub privilege: Privilege,
    pub json: bool,
}

impl Session {
    pub fn new(settings: Settings, options: Options, privilege: Privilege, json: bool) -> Result<Self> {
        Ok(Self { host: Arc::new(Host::new(settings, options).map_err(usage)?), privilege, json })
    }

    pub async fn run(&self, command: Once, input: String) -> Result {
        match command {
            Once::Invoke { tool, .. } => {
                let outcome = self.with_progress(&tool, self.host.invoke(&tool, &input, self.privilege)).await;
                print_json(&outcome)
            }
            Once::Servers => self.servers().await,
            Once::Show { server, wait } => self.show(&server, wait).await,
            Once::Tools { server } => self.search("", Some(&server), Some(u32::MAX)).await,
            Once::Search { query, server, limit } => self.search(&query.join(" "), server.as_deref(), limit).await,
            Once::Schema { server, tool } => self.schema(&server, &tool).await,
            Once::Call(call) => self.call(call, input).await,
            Once::Add(add) => self.add(add).await,
            Once::Remove { server } => self.remove(&server).await,
            Once::Import { overwrite, .. } => self.import(input, overwrite).await,
            Once::Install { package_spec } => self.install(package_spec).await,
            Once::Key => self.key(),
            Once::Logs { server } => self.logs(&server),
            Once::Doctor => self.doctor().await,
        }
    }

    pub async fn invoke(&self, tool: &str, parameters: Value) -> Outcome {
        self.with_progress(tool, self.host.invoke(tool, &parameters.to_string(), self.privilege)).await
    }

    /// Runs a tool and shows its result: with `show` for people, or as it is under `--json`.
    pub async fn present<T: DeserializeOwned>(
        &self,
        tool: &str,
        parameters: Value,
        show: impl FnOnce(T) -> Result,
    ) -> Result {
        let outcome = self.invoke(tool, parameters).await;
        if self.json { print_json(&outcome) } else { show(outcome.read()?) }?;
        // A script must not go on after writing a server that does not start.
        let written: Written = outcome.read().unwrap_or_default();
        let mut states = written.state.iter().chain(written.states.values());
        if written.ok && states.any(|state| state == "failed") { Err(Exit::Failed) } else { Ok(()) }
    }

    /// Shows a spinner on a terminal while a gated tool, which can take long, is at work.
    async fn with_progress<T>(&self, tool: &str, work: impl Future<Output = T>) -> T {
        if !crate::catalog::find(tool).is_some_and(crate::Tool::is_gated) {
            return work.await;
        }
        output::spin(self.host.progress.subscribe(), work).await
    }
}

fn print_json(outcome: &Outcome) -> Result {
    output::line(terminal::json(outcome.as_json()))?;
    if outcome.is_failure() { Err(Exit::Failed) } else { Ok(()) }
}
