//! Where mcpo lives, or will once it is installed.

use std::path::{Path, PathBuf};

use mcpo_tools_os::{child, process::venv_program};
use mcpo_tools_shared::{Code, Error};
use mcpo_tools_store::Home;
use tokio::sync::watch;

use super::interpreter::{Python, not_found};
use crate::settings::Settings;

const SYSTEM_NAMES: [&str; 6] = ["python3", "python3.14", "python3.13", "python3.12", "python3.11", "python"];

pub struct Runtime {
    /// The interpreter that the user named. Without one, mcpo lives in `venv`.
    pub configured: Option<PathBuf>,
    pub venv: PathBuf,
    /// Where the script that runs mcpo is written.
    pub runner: PathBuf,
    /// What an installation is doing now.
    pub progress: watch::Sender<String>,
    key: Option<String>,
}

impl Runtime {
    pub fn new(settings: &Settings, home: &Home) -> Self {
        Self {
            configured: settings.python.clone(),
            venv: home.venv.clone(),
            runner: home.state.join("run_mcpo.py"),
            progress: watch::Sender::default(),
            key: settings.api_key.clone(),
        }
    }

    fn at(&self, path: &Path) -> Python {
        Python::new(path, child::environment(self.key.as_deref()))
    }

    /// The interpreter for mcpo, which may not exist yet.
    pub fn python(&self) -> Python {
        match &self.configured {
            Some(path) => self.at(path),
            None => self.at(&venv_program(&self.venv, "python")),
        }
    }

    /// One on PATH that can make the private environment.
    pub async fn system_python(&self) -> Result<Python, Error> {
        let mut too_old = None;
        for name in SYSTEM_NAMES {
            let python = self.at(name.as_ref());
            match python.version().await {
                Ok(_) => return Ok(python),
                Err(error) if error.is(Code::PythonTooOld) => too_old = too_old.or(Some(error)),
                Err(_) => {}
            }
        }
        Err(too_old.unwrap_or_else(|| not_found("there is no python3 on PATH")))
    }

    pub fn report(&self, progress: &str) {
        self.progress.send_replace(progress.trim().into());
    }
}
