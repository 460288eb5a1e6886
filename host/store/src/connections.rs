//! What `connect` has done to one client's config, so that it can go on after an interruption and be undone.

use std::{fs::File, path::Path, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use mcpo_tools_shared::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};

use crate::{
    digest::file_for,
    home::Home,
    slot::FileSlot,
    versioned::{Fault, Format, Versioned},
};

/// Another `connect` may be waiting for servers.
const LOCK_TIME: Duration = Duration::from_mins(5);

#[derive(Default, Deserialize, Serialize)]
pub struct ConnectHistory {
    /// The project and the name of each server that an unfinished run has added to our config.
    pub added: Vec<(Option<String>, String)>,
    /// The oldest first. Each is stored before the client's file is written.
    pub steps: Vec<Step>,
    /// For a file of settings: the allow rules that `connect` has put there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allowed: Vec<String>,
}

impl Format for ConnectHistory {
    const VERSION: u32 = 1;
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
    record: Versioned<ConnectHistory>,
    pub history: ConnectHistory,
    _lock: File,
}

impl ConnectFile {
    pub async fn open(home: &Home, client_file: &Path) -> Result<Self, Error> {
        let path = home.state.join("connections").join(file_for(&client_file.to_string_lossy()));
        let record = Versioned::<ConnectHistory>::new(FileSlot::durable(path));
        let lock = record.lock(LOCK_TIME).await?;
        let history = record.read().map_err(|fault| match fault {
            Fault::Damaged { .. } => Error::from(fault)
                .hint("It has the entries that `disconnect` would put back. Delete it to go on without those."),
            Fault::Io { .. } | Fault::Newer { .. } => fault.into(),
        })?;
        Ok(Self { record, history: history.unwrap_or_default(), _lock: lock })
    }

    pub fn save(&self) -> Result<(), Error> {
        Ok(self.record.write(&self.history)?)
    }

    pub fn delete(self) -> Result<(), Error> {
        self.record.delete()?;
        Ok(())
    }
}
