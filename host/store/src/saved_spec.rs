//! A server's spec as it was last seen, from which searches are answered while it is not running.

use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{
    digest::{digest, file_for},
    home::Home,
    slot::FileSlot,
    versioned::{Format, Versioned},
};

#[derive(Deserialize, Serialize)]
struct SpecFormat {
    /// The digest of the entry that the spec is true of.
    entry: String,
    spec: Box<RawValue>,
}

impl Format for SpecFormat {
    const VERSION: u32 = 1;
}

fn record_of(home: &Home, server: &str) -> Versioned<SpecFormat> {
    Versioned::new(FileSlot::cache(home.cache.join("tools").join(file_for(server))))
}

/// A cache of a server's spec. A file that is damaged or cannot be written costs only a start of the server.
pub struct SavedSpec {
    record: Versioned<SpecFormat>,
    entry: String,
    spec: Mutex<Option<Bytes>>,
}

impl SavedSpec {
    pub fn open(home: &Home, server: &str, entry: &str) -> Self {
        let record = record_of(home, server);
        let entry = digest(entry);
        let stored = record.read().ok().flatten();
        let stored = stored.filter(|stored| stored.entry == entry && stored.spec.get().starts_with("{\""));
        Self { spec: Mutex::new(stored.map(|stored| stored.spec.get().to_owned().into())), record, entry }
    }

    /// Whatever entry it was saved for.
    pub fn latest(home: &Home, server: &str) -> Option<Vec<u8>> {
        Some(record_of(home, server).read().ok()??.spec.get().into())
    }

    fn lock(&self) -> MutexGuard<'_, Option<Bytes>> {
        self.spec.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn spec(&self) -> Option<Bytes> {
        self.lock().clone()
    }

    pub fn keep(&self, spec: &Bytes) {
        if self.lock().replace(spec.clone()).is_some_and(|old| old == spec) {
            return;
        }
        if let Ok(spec) = serde_json::from_slice(spec) {
            let _ = self.record.write(&SpecFormat { entry: self.entry.clone(), spec });
        }
    }
}
