//! The keys of users other than the owner. Only the keys' hashes are stored.

use std::time::{Duration, SystemTime};

use mcpo_tools_shared::{Error, rules::Policy};
use serde::{Deserialize, Serialize};

use crate::{
    home::Home,
    slot::{Revision, SharedSlot, Slot},
    versioned::{Format, Versioned},
};

pub const NAME: &str = "keys.json";
const LOCK_TIME: Duration = Duration::from_secs(10);

#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub struct NamedKey {
    pub name: String,
    /// SHA-256, in hexadecimal. A key is random, so it needs no salt and no slow hash.
    pub hash: String,
    pub policy: Policy,
    pub max_calls: u32,
    pub created: String,
    /// In RFC 3339.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires: Option<String>,
    /// Whether the key reads `/metrics`, and does nothing else.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_for_metrics: bool,
}

impl NamedKey {
    /// A time that cannot be read counts as past.
    pub fn end(&self) -> Option<SystemTime> {
        self.expires.as_deref().map(|time| humantime::parse_rfc3339(time).unwrap_or(SystemTime::UNIX_EPOCH))
    }
}

#[derive(Default, Deserialize, Serialize)]
struct KeysFormat {
    keys: Vec<NamedKey>,
}

impl Format for KeysFormat {
    const VERSION: u32 = 1;
}

pub struct KeyFile(Versioned<KeysFormat, SharedSlot>);

impl KeyFile {
    pub fn new(home: &Home) -> Self {
        Self(Versioned::new(SharedSlot::new(home, NAME)))
    }

    pub fn read(&self) -> Result<Vec<NamedKey>, Error> {
        Ok(self.0.read()?.unwrap_or_default().keys)
    }

    /// Nothing is written if `change` fails.
    pub async fn edit<T>(&self, change: impl FnOnce(&mut Vec<NamedKey>) -> Result<T, Error>) -> Result<T, Error> {
        self.0.edit(LOCK_TIME, |stored| change(&mut stored.keys)).await
    }

    /// The file, or the place in a database.
    pub fn place(&self) -> String {
        self.0.slot.name()
    }

    pub fn revision(&self) -> Option<Revision> {
        self.0.slot.revision()
    }
}
