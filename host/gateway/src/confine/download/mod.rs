//! Installs the package of a confined `npx` or `uvx` server, and has the server started from there.
//!
//! With that done apart, the server needs no index, no credential and no network to start, and nothing in its project
//! decides what is run.

mod index;
mod settings;
mod steps;

use std::{
    env, fs,
    path::{Path, PathBuf},
    time::Duration,
};

use mcpo_tools_os::keeper::SpawnSpec;
use mcpo_tools_runtime::internal::{Download, Program};
use mcpo_tools_shared::{Code, Error};
use mcpo_tools_store::{DownloadFolder, Installed, Location};
use tokio::time::timeout;

pub use self::settings::credential_variables;
use self::{settings::UserSettings, steps::Steps};
use super::writable::Writable;
use crate::servers::start_context::StartContext;

const DOWNLOAD_TIME: Duration = Duration::from_mins(10);

pub struct Package<'a> {
    pub start: &'a StartContext<'a>,
    /// The runner, with only the arguments and variables that can be trusted.
    pub runner: &'a Program,
    pub download: Download,
    /// The server's private folder.
    pub own: &'a Path,
    pub writable: &'a Writable,
    /// Whether the server has the whole network, and so nothing to gain from the download's.
    pub is_online: bool,
    /// Whether an agent has added the entry with `CONFINED_EXEC`.
    pub is_from_agent: bool,
}

impl Package<'_> {
    /// Installs the package unless that has been done, and turns `spec`, which would run the runner, to what is installed.
    pub async fn provide(&self, spec: &mut SpawnSpec) -> Result<(), Error> {
        let settings = UserSettings::read(self.start.context(), self.runner, &self.download).await?;
        let folder = DownloadFolder::new(self.own, &self.request());
        let installed = match self.usable(&folder)? {
            Some(installed) => installed,
            None => timeout(DOWNLOAD_TIME, self.install(&folder, &settings))
                .await
                .map_err(|_| Code::IoError.because(format!("its download took over {DOWNLOAD_TIME:?}")))??,
        };
        spec.env.retain(|(name, _)| !settings.index.credential_variables.contains(name));
        spec.allow(self.local_paths(), [folder.path.clone()]);
        match installed.location.zip(self.download.server_args_from) {
            Some((location, from)) => self.start_directly(spec, location, from as usize)?,
            None => spec.env.extend(steps::variables(&folder.path, &settings, true)),
        }
        Ok(())
    }

    /// What is to be installed. A package that is a file counts as another once that is rebuilt.
    fn request(&self) -> String {
        let modified = |path: &String| fs::metadata(path).ok().filter(fs::Metadata::is_file)?.modified().ok();
        let times = Vec::from_iter(self.download.local_paths.iter().filter_map(modified));
        format!("{} {:?} {times:?}", self.download.is_npm, self.download.install_args)
    }

    /// An environment of uv's stops working once its Python has been removed.
    fn usable(&self, folder: &DownloadFolder) -> Result<Option<Installed>, Error> {
        let needed = if self.download.is_npm { "" } else { "python" };
        let is_whole =
            |installed: &Installed| installed.location.iter().all(|found| found.folder.join(needed).exists());
        Ok(folder.installed()?.filter(is_whole))
    }

    async fn install(&self, folder: &DownloadFolder, settings: &UserSettings) -> Result<Installed, Error> {
        let _lock = folder.lock(DOWNLOAD_TIME).await?;
        if let Some(installed) = self.usable(folder)? {
            return Ok(installed);
        }
        folder.clear().map_err(Error::io("empty", &folder.path))?;
        let location = Steps { package: self, folder: &folder.path, settings }.run().await?;
        self.adopt_earlier_installation(&folder.path);
        let installed = Installed { location };
        folder.finish(&installed)?;
        Ok(installed)
    }

    /// Up to 0.2.0, npx had its cache in one of these two folders. A server such as the memory server keeps its data in
    /// there, beside its code. npx names an installation after what was asked for, so the same name means the same package.
    fn adopt_earlier_installation(&self, folder: &Path) {
        let real = |path: PathBuf| self.writable.resolve(&path).ok();
        for fresh in real(folder.join("npm/_npx")).into_iter().flat_map(fs::read_dir).flatten().flatten() {
            let earlier =
                ["home/.npm/_npx", "packages/npm/_npx"].map(|cache| self.own.join(cache).join(fresh.file_name()));
            if let Some(earlier) = earlier.into_iter().find_map(real) {
                let _ = fs::remove_dir_all(fresh.path()).and_then(|()| fs::rename(earlier, fresh.path()));
            }
        }
    }

    /// A package may be given as a file or a folder.
    fn local_paths(&self) -> Vec<PathBuf> {
        let real = self.download.local_paths.iter().filter_map(|path| self.writable.resolve(path.as_ref()).ok());
        self.start.context().protected.leave_out_of(real)
    }

    /// `location` is on the word of the package, so it decides what runs and grants nothing.
    fn start_directly(&self, spec: &mut SpawnSpec, location: Location, args_from: usize) -> Result<(), Error> {
        let Some(command) = self.download.command.clone().or(location.command) else {
            let package = self.download.implied_by.as_deref().unwrap_or_default();
            return Err(Code::InvalidServerConfig.because(format!(
                "{package} has no single command to run. Name the package with --package or --from, and then its command"
            )));
        };
        let own_command = location.folder.join(&command);
        spec.command = if own_command.exists() { own_command.to_string_lossy().into() } else { command };
        spec.args = spec.args.split_off(args_from.min(spec.args.len()));
        let inherited =
            spec.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, path)| path.clone()).unwrap_or_default();
        let search_path = env::join_paths([location.folder].into_iter().chain(env::split_paths(&inherited)));
        spec.env.push(("PATH".into(), search_path.map_or(inherited, |joined| joined.to_string_lossy().into())));
        Ok(())
    }
}
