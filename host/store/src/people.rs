//! The people whom an issuer has named, and the names that have changed hands.

use std::{
    collections::BTreeMap,
    time::{Duration, SystemTime},
};

use mcpo_tools_shared::{Error, people::next_store_name};
use serde::{Deserialize, Serialize};

use crate::{
    home::Home,
    slot::{Revision, SharedSlot, Slot},
    versioned::{Format, Versioned},
};

pub const NAME: &str = "people.json";
const LOCK_TIME: Duration = Duration::from_secs(10);

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct PersonRecord {
    /// The name under which the present holder's secrets, sign-ins, private folders and results are stored.
    pub store_name: String,
    /// By issuer: the first subject that it has given for the name.
    pub subjects: BTreeMap<String, String>,
    /// The groups that their latest token claimed.
    pub claims: Vec<String>,
    pub former: Option<FormerHolder>,
}

#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub struct FormerHolder {
    pub removed: SystemTime,
    pub subjects: BTreeMap<String, String>,
}

/// By name, in lower case.
#[derive(Default, Deserialize, Serialize)]
pub struct People {
    pub people: BTreeMap<String, PersonRecord>,
}

impl Format for People {
    const VERSION: u32 = 1;
}

impl People {
    pub fn get(&self, name: &str) -> Option<&PersonRecord> {
        self.people.get(&name.to_ascii_lowercase())
    }

    /// A person with no record has their own name as their store name.
    pub fn store_name(&self, name: &str) -> String {
        self.get(name).map_or(name, |record| &record.store_name).into()
    }

    pub fn record_of(&mut self, name: &str) -> &mut PersonRecord {
        let new = || PersonRecord { store_name: name.into(), ..PersonRecord::default() };
        self.people.entry(name.to_ascii_lowercase()).or_insert_with(new)
    }

    /// Leaves all that the name's holder has stored where no later holder finds it.
    pub fn set_aside(&mut self, name: &str) {
        let record = self.record_of(name);
        let former = Some(FormerHolder { removed: SystemTime::now(), subjects: record.subjects.clone() });
        *record = PersonRecord { store_name: next_store_name(&record.store_name), former, ..PersonRecord::default() };
    }
}

pub struct PeopleFile(Versioned<People, SharedSlot>);

impl PeopleFile {
    pub fn new(home: &Home) -> Self {
        Self(Versioned::new(SharedSlot::new(home, NAME)))
    }

    pub fn read(&self) -> Result<People, Error> {
        Ok(self.0.read()?.unwrap_or_default())
    }

    /// Nothing is written if `change` fails.
    pub async fn edit<T>(&self, change: impl FnOnce(&mut People) -> Result<T, Error>) -> Result<T, Error> {
        self.0.edit(LOCK_TIME, change).await
    }

    pub fn revision(&self) -> Option<Revision> {
        self.0.slot.revision()
    }
}
