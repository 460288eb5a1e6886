//! Where things are stored.

use std::path::{self, Path, PathBuf};

use etcetera::BaseStrategy;
use mcpo_tools_shared::Error;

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
        Ok(Self { config: config.join("config.json"), venv: state.join("venv"), state, cache })
    }
}
