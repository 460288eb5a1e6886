//! A server's spec as it was last seen, from which searches are answered while it is not running.

use std::{
    fs,
    path::PathBuf,
    sync::{Mutex, MutexGuard, PoisonError},
};

use bytes::Bytes;
use mcpo_tools_os::atomic;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{
    digest::{digest, file_for},
    home::Home,
};

const VERSION: u32 = 1;

#[derive(Deserialize, Serialize)]
struct SpecFormat<'a> {
    version: u32,
    /// The digest of the entry that it is true of.
    entry: &'a str,
    #[serde(borrow)]
    spec: &'a RawValue,
}

/// A cache of a server's spec. A file that is damaged or cannot be written costs only a start of the server.
pub struct SavedSpec {
    path: PathBuf,
    entry: String,
    spec: Mutex<Option<Bytes>>,
}

impl SavedSpec {
    pub fn open(home: &Home, server: &str, entry: &str) -> Self {
        let path = home.cache.join("tools").join(file_for(server));
        let entry = digest(entry);
        let content = fs::read(&path).unwrap_or_default();
        let stored = serde_json::from_slice::<SpecFormat>(&content).ok();
        let stored = stored.filter(|stored| {
            stored.version == VERSION && stored.entry == entry && stored.spec.get().starts_with("{\"")
        });
        Self { spec: Mutex::new(stored.map(|stored| stored.spec.get().to_owned().into())), path, entry }
    }

    /// Whatever entry it was saved for.
    pub fn latest(home: &Home, server: &str) -> Option<Vec<u8>> {
        let content = fs::read(home.cache.join("tools").join(file_for(server))).ok()?;
        serde_json::from_slice::<SpecFormat>(&content).ok().map(|stored| stored.spec.get().into())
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
        let content = serde_json::from_slice(spec)
            .and_then(|spec| serde_json::to_vec(&SpecFormat { version: VERSION, entry: &self.entry, spec }));
        if let Ok(content) = content {
            let _ = atomic::replace(&self.path, &content);
        }
    }
}
