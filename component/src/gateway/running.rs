//! What our gateway says that it runs for one caller. Plain mcpo has no such report.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::client::Client;
use crate::{context::Context, internal::Kind};

const TIMEOUT: Duration = Duration::from_secs(4);

#[derive(Deserialize)]
pub struct Running {
    pub servers: BTreeMap<String, RunningEntry>,
    pub is_owner: bool,
    /// Why the gateway has refused its config file.
    refusal: Option<String>,
}

#[derive(Deserialize)]
pub struct RunningEntry {
    pub project: Option<String>,
    pub per: Option<String>,
    pub confined: Option<bool>,
    pub instances: Vec<Instance>,
}

impl RunningEntry {
    /// Whether a report lists the instances. Callers' variables can give several to an entry with no `per`.
    pub fn has_own_instances(&self) -> bool {
        self.per.is_some() || self.instances.len() > 1
    }
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Instance {
    pub label: String,
    project: Option<String>,
    pub state: String,
}

impl Running {
    /// `None` unless a gateway of ours answers.
    pub fn ask(context: &Context) -> Option<Self> {
        if context.call_context.gateway == Some(Kind::Plain) {
            return None;
        }
        let reply = Client::new(context).ok()?.get_own("@instances", TIMEOUT).ok()?;
        serde_json::from_slice(&reply.body).ok()
    }

    /// A sentence that says why the config file has not been applied, if it has not.
    pub fn not_applied(&self) -> Option<String> {
        let cause = self.refusal.as_ref()?;
        Some(format!("The config file has not been applied, so the servers stay as they were: {cause}."))
    }
}
