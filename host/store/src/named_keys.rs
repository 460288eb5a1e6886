//! The keys of users other than the owner. Only the keys' hashes are stored.

use std::{path::Path, time::Duration};

use mcpo_tools_os::files::{self, Fingerprint};
use mcpo_tools_shared::{Error, rules::Policy};
use serde::{Deserialize, Serialize};

use crate::{
    home::Home,
    slot::FileSlot,
    versioned::{Format, Versioned},
};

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

#[derive(Default, Deserialize, Serialize)]
struct KeysFormat {
    keys: Vec<NamedKey>,
}

impl Format for KeysFormat {
    const VERSION: u32 = 1;
}

pub struct KeyFile(Versioned<KeysFormat>);

impl KeyFile {
    pub fn new(home: &Home) -> Self {
        Self(Versioned::new(FileSlot::durable(home.state.join("keys.json"))))
    }

    pub fn read(&self) -> Result<Vec<NamedKey>, Error> {
        Ok(self.0.read()?.unwrap_or_default().keys)
    }

    /// Nothing is written if `change` fails.
    pub async fn edit(&self, change: impl FnOnce(&mut Vec<NamedKey>) -> Result<(), Error>) -> Result<(), Error> {
        self.0.edit(LOCK_TIME, |stored| change(&mut stored.keys)).await
    }

    pub fn path(&self) -> &Path {
        &self.0.slot.path
    }

    pub fn fingerprint(&self) -> Option<Fingerprint> {
        files::fingerprint(&self.0.slot.path)
    }
}
