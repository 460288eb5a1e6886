//! The values of `${secret:NAME}`, in one private file.

use std::{collections::BTreeMap, fs, io::ErrorKind, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::home::Home;
use crate::{
    error::Fault,
    os::{
        files::{self, Fingerprint},
        locks,
    },
};

const VERSION: u32 = 1;

pub type Secrets = BTreeMap<String, String>;

#[derive(Deserialize, Serialize)]
struct Stored {
    version: u32,
    secrets: Secrets,
}

pub struct SecretFile(PathBuf);

impl SecretFile {
    pub fn new(home: &Home) -> Self {
        Self(home.state.join("secrets.json"))
    }

    pub fn read(&self) -> Result<Secrets, Fault> {
        let content = match fs::read(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Secrets::new()),
            content => content.map_err(Fault::io("read", &self.0))?,
        };
        // The parser's own message could quote a secret.
        match serde_json::from_slice(&content) {
            Ok(Stored { version: VERSION, secrets }) => Ok(secrets),
            _ => Err(Fault::new("io_error", format!("{} is damaged, or is of a later release", self.0.display()))),
        }
    }

    /// A file that cannot be read is never written over.
    pub async fn edit<T>(&self, change: impl FnOnce(&mut Secrets) -> T) -> Result<T, Fault> {
        let locking = async { locks::lock(files::append(&self.0.with_extension("lock"))?).await };
        let _lock = locking.await.map_err(Fault::io("lock", &self.0))?;
        let mut secrets = self.read()?;
        let outcome = change(&mut secrets);
        let content = serde_json::to_vec(&Stored { version: VERSION, secrets }).map_err(Fault::internal)?;
        files::replace(&self.0, &content).and_then(|file| file.sync_all()).map_err(Fault::io("write", &self.0))?;
        Ok(outcome)
    }

    pub fn fingerprint(&self) -> Option<Fingerprint> {
        files::fingerprint(&self.0)
    }
}
