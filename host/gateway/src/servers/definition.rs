//! What all instances of one entry share.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

use bytes::Bytes;
use mcpo_tools_os::project;
use mcpo_tools_protocol::client_info::Abilities;
use mcpo_tools_runtime::{
    internal::{Launch, Per},
    settings::Pinning,
};
use mcpo_tools_store::{Log, SavedSpec};
use tokio::sync::watch;

use super::{placement::Sharing, server_log::LogWriter, variables::EntryVariables};
use crate::{calls::request::Caller, context::GatewayContext, users::presence::Presence};

pub struct Definition {
    pub launch: Arc<Launch>,
    /// The real path of the project whose own server it is.
    pub project: Option<PathBuf>,
    /// The name under which the server's log, pins, tokens and saved spec are stored.
    pub store_name: String,
    /// The gateway's pinning setting, as it was when this definition was made.
    pub pinning: Pinning,
    /// Whether a shared instance is offered elicitation, as decided when this definition was made.
    pub offers_elicitation: bool,
    pub variables: EntryVariables,
    saved_spec: Arc<SavedSpec>,
    /// All that decides its tools, as a text.
    version: String,
    /// What the instance that connected last was told. A server may offer a capable client more tools.
    pub listed_for: Mutex<Abilities>,
    /// The caller's values for `${VAR}` that the instance which connected last had. Its tools may show or depend on them.
    pub listed_with: Mutex<BTreeMap<String, String>>,
    /// The result of `tools/list` that was given last, for while no instance runs.
    pub last_tools: watch::Sender<Option<Bytes>>,
    pub presence: Presence,
    pub log: Arc<LogWriter>,
    pub context: Arc<GatewayContext>,
}

impl Definition {
    pub fn new(launch: Arc<Launch>, context: Arc<GatewayContext>, presence: Presence) -> Self {
        let project = launch.project_path();
        let store_name = project::scoped_name(&launch.name, project.as_deref());
        let pinning = context.settings().pinning;
        let engine = context.engine.name();
        let entry = launch.entry.as_deref().unwrap_or_default();
        let offers_elicitation = context.offers_elicitation(&launch);
        let asking = if offers_elicitation { " with elicitation" } else { "" };
        let version = format!("{engine} {pinning:?} {:?} {entry}{asking}", launch.env_file);
        let saved_spec = SavedSpec::open(&context.home, &store_name, &version).into();
        let log = LogWriter::new(Log::new(&context.home, &store_name));
        Self {
            variables: EntryVariables::new(&launch, &context.own_values(&launch.variable_names)),
            launch,
            project,
            store_name,
            pinning,
            offers_elicitation,
            saved_spec,
            version,
            listed_for: Mutex::default(),
            listed_with: Mutex::default(),
            last_tools: watch::Sender::default(),
            presence,
            log,
            context,
        }
    }

    /// What a server lists may depend on who has signed in, so each `person` has their own.
    pub fn saved_spec(&self, person: Option<&str>) -> Arc<SavedSpec> {
        let own =
            |_| SavedSpec::open(&self.context.home, &project::personal_name(&self.store_name, person), &self.version);
        person.map_or_else(|| self.saved_spec.clone(), |name| own(name).into())
    }

    /// The capabilities offered to an instance on a session-based protocol version. `own` holds the capabilities of the
    /// instance's client, if it has only one.
    pub fn offered(&self, own: Option<&Abilities>) -> Abilities {
        match own {
            Some(own) => own.only(|name| name != "elicitation" || self.launch.elicitation != Some(false)),
            None if self.offers_elicitation => Abilities::of_person(),
            None => Abilities::default(),
        }
    }

    /// Whether an instance that was told this would list the tools that the caller's own would.
    pub fn lists_alike(&self, offered: &Abilities, caller: &Caller) -> bool {
        let has_own = self.launch.per == Per::Client && caller.client.id.is_some();
        !has_own || *offered == self.offered(Some(&caller.client.abilities))
    }

    pub fn has_spec_for(&self, caller: &Caller) -> bool {
        self.lists_alike(&self.listed_for.lock().unwrap_or_else(PoisonError::into_inner), caller)
    }

    pub fn was_listed_with_values_of(&self, caller: &Caller) -> bool {
        let listed_with = self.listed_with.lock().unwrap_or_else(PoisonError::into_inner);
        self.variables.values_of(caller).is_ok_and(|values| values.named == *listed_with)
    }

    /// Whether the caller's instance has credentials of its own, so that no other caller may be shown its tools.
    pub fn has_own_tools(&self, caller: &Caller) -> bool {
        self.sharing().person(caller).is_some()
            || !self.variables.values_of(caller).is_ok_and(|values| values.named.is_empty())
    }

    pub fn sharing(&self) -> Sharing<'_> {
        Sharing {
            launch: &self.launch,
            variables: &self.variables,
            own_project: self.project.as_deref(),
            context: &self.context,
        }
    }
}
