//! The keys of users other than the owner. Only the keys' hashes are stored.

use std::{fs, io::ErrorKind, path::PathBuf, time::Duration};

use mcpo_tools_os::{
    atomic,
    files::{self, Fingerprint},
    locks,
};
use mcpo_tools_protocol::client_info::Policy;
use mcpo_tools_shared::{Code, Error};
use serde::{Deserialize, Serialize};

use crate::home::Home;

const VERSION: u32 = 1;
const LOCK_TIME: Duration = Duration::from_secs(10);

#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub struct NamedKey {
    pub name: String,
    /// SHA-256, in hexadecimal. A key is random, so it needs no salt and no slow hash.
    pub hash: String,
    pub policy: Policy,
    pub max_calls: u32,
    pub created: String,
}

#[derive(Deserialize, Serialize)]
struct KeysFormat {
    version: u32,
    keys: Vec<NamedKey>,
}

pub struct KeyFile(pub PathBuf);

impl KeyFile {
    pub fn new(home: &Home) -> Self {
        Self(home.state.join("keys.json"))
    }

    pub fn read(&self) -> Result<Vec<NamedKey>, Error> {
        let content = match fs::read(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            content => content.map_err(Error::io("read", &self.0))?,
        };
        match serde_json::from_slice(&content) {
            Ok(KeysFormat { version: VERSION, keys }) => Ok(keys),
            _ => Err(Code::IoError.because(format!("{} is damaged, or is of a later release", self.0.display()))),
        }
    }

    /// Nothing is written if `change` fails.
    pub async fn edit(&self, change: impl FnOnce(&mut Vec<NamedKey>) -> Result<(), Error>) -> Result<(), Error> {
        let locking = async { locks::lock(files::append(&self.0.with_extension("lock"))?, LOCK_TIME).await };
        let _lock = locking.await.map_err(Error::io("lock", &self.0))?;
        let mut keys = self.read()?;
        change(&mut keys)?;
        let content = serde_json::to_vec(&KeysFormat { version: VERSION, keys }).map_err(Error::internal)?;
        atomic::replace_durably(&self.0, &content).map_err(Error::io("write", &self.0))
    }

    pub fn fingerprint(&self) -> Option<Fingerprint> {
        files::fingerprint(&self.0)
    }
}
