//! One version of one server's entry in the config, and the instances that run it.

use std::sync::Arc;

use tokio_util::task::TaskTracker;

use super::{instance::Instance, launcher::Launcher, request::Caller};
use crate::{
    seam::Launch,
    settings::Pinning,
    store::{SavedSpec, Secrets},
};

pub struct Entry {
    pub launch: Arc<Launch>,
    /// The stored secrets that it uses, as they were when it was made.
    pub secrets: Secrets,
    /// Likewise, the gateway's setting.
    pub pinning: Pinning,
    pub saved_spec: Arc<SavedSpec>,
    instance: Arc<Instance>,
}

impl Entry {
    /// Stops the `predecessor`, and starts in its place. `tasks` gets the task of each instance.
    pub fn start(
        launch: Arc<Launch>,
        launcher: &Arc<Launcher>,
        predecessor: Option<&Self>,
        tasks: &TaskTracker,
    ) -> Self {
        predecessor.inspect(|predecessor| predecessor.stop());
        let pinning = launcher.settings().pinning;
        let (engine, entry) = (launcher.engine.name(), launch.entry.as_deref().unwrap_or_default());
        let version = format!("{engine} {pinning:?} {:?} {entry}", launch.env_file);
        let saved_spec = Arc::new(SavedSpec::open(&launcher.home, &launch.name, &version));
        let instance = Arc::new(Instance::new(launch.clone(), launcher.clone(), saved_spec.clone()));
        tasks.spawn(instance.clone().run(predecessor.map(|predecessor| predecessor.instance.ended.clone())));
        Self { secrets: launcher.secrets(&launch).unwrap_or_default(), launch, pinning, saved_spec, instance }
    }

    /// All callers share one.
    pub fn instance_for(&self, _: &Caller) -> Arc<Instance> {
        self.instance.clone()
    }

    pub fn instances(&self) -> Vec<Arc<Instance>> {
        vec![self.instance.clone()]
    }

    /// The built-in engine has no route for any other tool, but mcpo knows nothing of the list.
    pub fn enables(&self, tool: &String) -> bool {
        self.launch.enabled_tools.as_ref().is_none_or(|enabled| enabled.contains(tool))
    }

    pub fn stop(&self) {
        self.instance.stop();
    }

    /// Whether its last process is gone.
    pub fn has_ended(&self) -> bool {
        self.instance.ended.is_cancelled()
    }
}
