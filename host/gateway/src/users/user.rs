//! Who a key belongs to.

use std::{
    cmp::Ordering,
    collections::HashMap,
    mem,
    sync::{Arc, Mutex, PoisonError},
};

use mcpo_tools_http::server::is_secret;
use mcpo_tools_os::files::Fingerprint;
use mcpo_tools_store::{Home, KeyFile, NamedKey, digest};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

/// So much of a hash finds its key. The whole is then compared in constant time.
const INDEX_CHARS: usize = 16;

#[derive(Clone, Eq, Ord, PartialEq, PartialOrd)]
pub enum User {
    /// Whoever has the gateway's own key.
    Owner,
    Named(Arc<Person>),
}

/// One who is given a new key is another person here, and has none of the old one's sessions.
pub struct Person {
    pub key: NamedKey,
    /// A permit for each call in flight.
    pub calls: Semaphore,
    removed: CancellationToken,
}

impl Ord for Person {
    fn cmp(&self, other: &Self) -> Ordering {
        std::ptr::from_ref(self).cmp(&std::ptr::from_ref(other))
    }
}

impl PartialOrd for Person {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Person {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Person {}

impl User {
    pub const OWNER: &str = "owner";

    pub fn name(&self) -> &str {
        self.person_name().unwrap_or(Self::OWNER)
    }

    pub fn person(&self) -> Option<&Person> {
        let Self::Named(person) = self else { return None };
        Some(person)
    }

    pub fn person_name(&self) -> Option<&str> {
        Some(&self.person()?.key.name)
    }

    /// Whether what is `other`'s may be shown to this user.
    pub fn oversees(&self, other: &Self) -> bool {
        *self == Self::Owner || self == other
    }

    pub fn is_removed(&self) -> bool {
        self.person().is_some_and(|person| person.removed.is_cancelled())
    }

    pub async fn removed(&self) {
        match self.person() {
            Some(person) => person.removed.cancelled().await,
            None => std::future::pending().await,
        }
    }
}

/// The named keys, as their file has them now.
pub struct Users {
    file: KeyFile,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    fingerprint: Option<Fingerprint>,
    by_index: HashMap<String, Arc<Person>>,
}

fn index_of(hash: &str) -> &str {
    hash.get(..INDEX_CHARS).unwrap_or(hash)
}

impl Users {
    pub fn new(home: &Home) -> Self {
        Self { file: KeyFile::new(home), known: Mutex::default() }
    }

    pub fn find(&self, key: &str) -> Option<User> {
        self.refresh();
        let hash = digest(key);
        let known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let person = known.by_index.get(index_of(&hash)).filter(|person| is_secret(&person.key.hash, &hash))?;
        Some(User::Named(person.clone()))
    }

    /// Ends all that belongs to a key which has gone. A file that cannot be read admits no one.
    pub fn refresh(&self) {
        let fingerprint = self.file.fingerprint();
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if mem::replace(&mut known.fingerprint, fingerprint) == fingerprint {
            return;
        }
        let mut old = mem::take(&mut known.by_index);
        for key in self.file.read().inspect_err(|error| tracing::warn!("{}", error.message)).unwrap_or_default() {
            let index = index_of(&key.hash).to_owned();
            let kept = old.get(&index).is_some_and(|person| person.key == key).then(|| old.remove(&index)).flatten();
            let new =
                || Person { calls: Semaphore::new(key.max_calls as usize), key, removed: CancellationToken::new() };
            known.by_index.insert(index, kept.unwrap_or_else(|| new().into()));
        }
        old.values().for_each(|person| person.removed.cancel());
    }
}
