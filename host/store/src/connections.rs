//! What `connect` has done to one client's config, so that it can go on after an interruption and be undone.

use std::{
    fs::{self, File},
    io::ErrorKind,
    path::{Path, PathBuf},
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use mcpo_tools_os::{atomic, files, locks};
use mcpo_tools_shared::{Code, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};

use crate::{digest::file_for, home::Home};

const VERSION: u32 = 1;
/// Another `connect` may be waiting for servers.
const LOCK_TIME: Duration = Duration::from_mins(5);

#[derive(Default, Deserialize, Serialize)]
pub struct ConnectHistory {
    version: u32,
    /// The project and the name of each server that an unfinished run has added to our config.
    pub added: Vec<(Option<String>, String)>,
    /// The oldest first. Each is stored before the client's file is written.
    pub steps: Vec<Step>,
}

#[derive(Deserialize, Serialize)]
pub struct Step {
    pub existed: bool,
    pub before: Content,
    pub after: Content,
    /// For each server that was taken out, the keys that lead to it in `before`.
    pub moved: Vec<Vec<String>>,
}

/// A file's bytes, which need not be UTF-8. They are stored in Base64.
#[derive(PartialEq)]
pub struct Content(pub Vec<u8>);

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map(Self).map_err(D::Error::custom)
    }
}

/// The record of what `connect` did to one client's file. The record is locked for as long as this value lives.
pub struct ConnectFile {
    path: PathBuf,
    pub history: ConnectHistory,
    _lock: File,
}

impl ConnectFile {
    pub async fn open(home: &Home, client_file: &Path) -> Result<Self, Error> {
        let path = home.state.join("connections").join(file_for(&client_file.to_string_lossy()));
        let locking = async { locks::lock(files::append(&path.with_extension("lock"))?, LOCK_TIME).await };
        let lock = locking.await.map_err(Error::io("lock", &path))?;
        let history = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => ConnectHistory { version: VERSION, ..<_>::default() },
            content => serde_json::from_slice(&content.map_err(Error::io("read", &path))?).unwrap_or_default(),
        };
        if history.version != VERSION {
            return Err(Code::IoError
                .because(format!("{} is damaged, or is of a later release", path.display()))
                .hint("It has the entries that `disconnect` would put back. Delete it to go on without those."));
        }
        Ok(Self { path, history, _lock: lock })
    }

    pub fn save(&self) -> Result<(), Error> {
        let content = serde_json::to_vec(&self.history).map_err(Error::internal)?;
        atomic::replace_durably(&self.path, &content).map_err(Error::io("write", &self.path))
    }

    pub fn delete(self) -> Result<(), Error> {
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            outcome => outcome.map_err(Error::io("delete", &self.path)),
        }
    }
}
