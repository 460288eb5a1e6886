//! The values of `${secret:NAME}`, in one record.

use std::{collections::BTreeMap, time::Duration};

use mcpo_tools_os::{atomic, files};
use mcpo_tools_shared::{Code, Error};
use serde::{Deserialize, Serialize};

use crate::{
    home::Home,
    slot::{Revision, SharedSlot, Slot},
    versioned::{Format, Versioned},
};

const MAX_VALUE_BYTES: usize = 64 << 10;
pub const NAME: &str = "secrets.json";
const LOCK_TIME: Duration = Duration::from_secs(10);

pub type Secrets = BTreeMap<String, Secret>;

#[derive(Clone, Deserialize, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Secret {
    Value(String),
    /// A program and its arguments. Its output is the value.
    Command {
        command: Vec<String>,
    },
}

#[derive(Default, Deserialize, Serialize)]
struct SecretsFormat {
    secrets: Secrets,
}

impl Format for SecretsFormat {
    const VERSION: u32 = 1;
}

pub struct SecretFile(Versioned<SecretsFormat, SharedSlot>);

impl SecretFile {
    pub fn new(home: &Home) -> Self {
        Self(Versioned::new(SharedSlot::new(home, NAME)))
    }

    pub fn read(&self) -> Result<Secrets, Error> {
        Ok(self.0.read()?.unwrap_or_default().secrets)
    }

    /// A file that cannot be read is never written over.
    pub async fn edit<T>(&self, change: impl FnOnce(&mut Secrets) -> T) -> Result<T, Error> {
        self.0.edit(LOCK_TIME, |stored| Ok(change(&mut stored.secrets))).await
    }

    /// Deletes the copies that a killed `secret set` has left.
    pub fn remove_leftovers(&self) {
        if let SharedSlot::File(file) = &self.0.slot {
            atomic::remove_leftovers(files::folder_of(&file.path));
        }
    }

    pub fn revision(&self) -> Option<Revision> {
        self.0.slot.revision()
    }
}

/// The line break that `echo` or an editor adds is no part of it.
pub fn checked_value(input: &str) -> Result<&str, Error> {
    match input.trim_end_matches(['\r', '\n']) {
        "" => Err(Error::usage("the value is empty")),
        value if value.contains('\0') => Err(Error::usage("the value has a NUL character")),
        value if value.len() > MAX_VALUE_BYTES => {
            Err(Code::TooLarge.because(format!("the value is over {} KiB", MAX_VALUE_BYTES >> 10)))
        }
        value => Ok(value),
    }
}
