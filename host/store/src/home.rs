//! Where things are stored.

use std::{
    path::{self, Path, PathBuf},
    sync::Arc,
};

use etcetera::BaseStrategy;
use mcpo_tools_shared::Error;

use crate::database::{Database, WRITE_PAUSE};

#[derive(Clone)]
pub struct Home {
    /// The default config file.
    pub config: PathBuf,
    /// The private virtual environment.
    pub venv: PathBuf,
    /// The managed gateway's key, record and logs.
    pub state: PathBuf,
    /// Compiled code and results, which may be deleted at any time.
    pub cache: PathBuf,
    /// Where all that replicas share is kept, in place of its files.
    pub database: Option<Arc<Database>>,
}

impl Home {
    pub fn new(folder: Option<&Path>) -> Result<Self, Error> {
        let missing =
            |error: &dyn std::fmt::Display| Error::usage(format!("no home folder ({error}): set MCPO_TOOLS_HOME"));
        let [config, state, cache] = match folder {
            Some(folder) => std::array::repeat(path::absolute(folder).map_err(|error| missing(&error))?),
            None => {
                let user = etcetera::choose_base_strategy().map_err(|error| missing(&error))?;
                [user.config_dir(), user.data_dir(), user.cache_dir()].map(|folder| folder.join("mcpo-tools"))
            }
        };
        Ok(Self { config: config.join("config.json"), venv: state.join("venv"), state, cache, database: None })
    }

    /// Whether it is known who has been removed. Files always say so.
    pub fn is_current(&self) -> bool {
        self.database.as_ref().is_none_or(|database| database.is_current())
    }

    /// Ends once [`Self::is_current`] is false.
    pub async fn lapsed(&self) {
        let Some(database) = &self.database else { return std::future::pending().await };
        while database.is_current() {
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        }
    }

    /// Gives the gateways time to write the calls that have ended so far.
    pub async fn await_history(&self) {
        if self.database.is_some() {
            tokio::time::sleep(2 * WRITE_PAUSE).await;
        }
    }

    /// For a process that is about to end.
    pub async fn close(&self) {
        if let Some(database) = &self.database {
            database.close().await;
        }
    }
}
