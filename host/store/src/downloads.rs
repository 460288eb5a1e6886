//! The packages that have been installed for a confined server, each in a folder of its own.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use mcpo_tools_os::files;
use mcpo_tools_shared::Error;
use serde::{Deserialize, Serialize};

use crate::{
    digest::digest,
    slot::FileSlot,
    versioned::{Fault, Format, Versioned},
};

/// Where an installed package has its commands.
#[derive(Deserialize, Serialize)]
pub struct Location {
    pub folder: PathBuf,
    /// The package's default command, if it has one.
    pub command: Option<String>,
}

/// A download that has finished.
#[derive(Deserialize, Serialize)]
pub struct Installed {
    /// `None` if the runner did not say.
    pub location: Option<Location>,
}

impl Format for Installed {
    const VERSION: u32 = 1;
}

/// The folder of an earlier version stays, since a server may keep its data beside its code.
pub struct DownloadFolder {
    pub path: PathBuf,
    /// Beside the folder, where the server cannot write it.
    record: Versioned<Installed>,
}

impl DownloadFolder {
    /// `own` is the server's private folder, and `request` says what is to be installed.
    pub fn new(own: &Path, request: &str) -> Self {
        let path = own.join("downloads").join(&digest(request)[..16]);
        Self { record: Versioned::new(FileSlot::durable(path.with_extension("json"))), path }
    }

    pub fn installed(&self) -> Result<Option<Installed>, Error> {
        match self.record.read() {
            Err(Fault::Damaged { .. }) => Ok(None),
            outcome => Ok(outcome?),
        }
    }

    /// Instances in several projects may start at once.
    pub async fn lock(&self, limit: Duration) -> Result<impl Sized, Error> {
        files::create_folder(&self.path).map_err(Error::io("create", &self.path))?;
        Ok(self.record.lock(limit).await?)
    }

    /// Leaves an empty folder, in which nothing counts as installed.
    pub fn clear(&self) -> io::Result<()> {
        self.record.delete()?;
        fs::remove_dir_all(&self.path)?;
        files::create_folder(&self.path)
    }

    pub fn finish(&self, installed: &Installed) -> Result<(), Error> {
        Ok(self.record.write(installed)?)
    }
}
