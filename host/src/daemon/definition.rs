//! What all instances of one entry share.

use std::{path::PathBuf, sync::Arc};

use super::{launcher::Launcher, placement::Sharing, server_log::LogWriter};
use crate::{
    project,
    seam::Launch,
    settings::Pinning,
    store::{Log, SavedSpec},
};

pub struct Definition {
    pub launch: Arc<Launch>,
    /// The real path of the project whose own server it is.
    pub project: Option<PathBuf>,
    /// Its log, its pins, its tokens and its saved spec are kept under this name.
    pub store_name: String,
    /// The gateway's setting, as it was when this was made.
    pub pinning: Pinning,
    pub saved_spec: Arc<SavedSpec>,
    pub log: Arc<LogWriter>,
    pub launcher: Arc<Launcher>,
}

impl Definition {
    pub fn new(launch: Arc<Launch>, launcher: Arc<Launcher>) -> Self {
        let project = launch.project_path();
        let store_name = project::scoped_name(&launch.name, project.as_deref());
        let pinning = launcher.settings().pinning;
        let (engine, entry) = (launcher.engine.name(), launch.entry.as_deref().unwrap_or_default());
        let version = format!("{engine} {pinning:?} {:?} {entry}", launch.env_file);
        let saved_spec = SavedSpec::open(&launcher.home, &store_name, &version).into();
        let log = LogWriter::new(Log::new(&launcher.home, &store_name));
        Self { launch, project, store_name, pinning, saved_spec, log, launcher }
    }

    pub fn sharing(&self) -> Sharing<'_> {
        Sharing {
            launch: &self.launch,
            own_project: self.project.as_deref(),
            is_gateway_shared: self.launcher.is_shared,
        }
    }
}
