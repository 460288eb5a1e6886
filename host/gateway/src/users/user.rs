//! Who makes a request.

use serde::{Deserialize, Serialize};
use std::{
    cmp::Ordering,
    sync::{
        Arc,
        atomic::{self, AtomicU32},
    },
    time::SystemTime,
};

use mcpo_tools_runtime::target::Target;
use mcpo_tools_shared::{people::OWNER, rules::Rights};
use tokio_util::sync::CancellationToken;

#[derive(Clone, Eq, Ord, PartialEq, PartialOrd)]
pub enum User {
    /// Whoever has the gateway's own key.
    Owner,
    Named(Member),
}

/// A person, with what one request of theirs has shown. Two are equal if their person is the same.
#[derive(Clone)]
pub struct Member {
    pub person: Arc<Person>,
    pub credential: Arc<Credential>,
}

/// One whose key is replaced is another person here, and has none of the old one's sessions.
pub struct Person {
    pub name: String,
    /// The name under which their own data is stored.
    pub store_name: String,
    /// When the name's last holder was removed. What happened before that is not this person's.
    pub since: Option<SystemTime>,
    pub(super) calls: AtomicU32,
    pub(super) removed: CancellationToken,
}

/// Names a person in stored data, which another replica may read.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub struct PersonId {
    pub name: String,
    pub store_name: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Credential {
    pub rights: Rights,
    pub max_calls: u32,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Calls,
    /// The key that is made to carry statements, when it comes with none.
    Listing,
    Metrics,
}

/// Counts a call among its person's for as long as it lives.
pub struct CallPlace<'a>(&'a Person);

impl Drop for CallPlace<'_> {
    fn drop(&mut self) {
        self.0.calls.fetch_sub(1, atomic::Ordering::Relaxed);
    }
}

impl Member {
    /// `None` if the person has as many calls in flight as they may.
    pub fn begin_call(&self) -> Option<CallPlace<'_>> {
        let place = CallPlace(&self.person);
        (self.person.calls.fetch_add(1, atomic::Ordering::Relaxed) < self.credential.max_calls).then_some(place)
    }

    pub(super) fn with(&self, change: impl FnOnce(&mut Credential)) -> Self {
        let mut changed = self.clone();
        change(Arc::make_mut(&mut changed.credential));
        changed
    }
}

impl Ord for Member {
    fn cmp(&self, other: &Self) -> Ordering {
        Arc::as_ptr(&self.person).cmp(&Arc::as_ptr(&other.person))
    }
}

impl PartialOrd for Member {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Member {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.person, &other.person)
    }
}

impl Eq for Member {}

impl User {
    pub fn name(&self) -> &str {
        self.person_name().unwrap_or(OWNER)
    }

    pub fn member(&self) -> Option<&Member> {
        let Self::Named(member) = self else { return None };
        Some(member)
    }

    pub fn person(&self) -> Option<&Person> {
        Some(&self.member()?.person)
    }

    pub fn person_name(&self) -> Option<&str> {
        Some(&self.person()?.name)
    }

    pub fn store_name(&self) -> Option<&str> {
        Some(&self.person()?.store_name)
    }

    /// `None` for the owner.
    pub fn id(&self) -> Option<PersonId> {
        self.person().map(|person| PersonId { name: person.name.clone(), store_name: person.store_name.clone() })
    }

    /// What this user's notices are grouped under.
    pub fn group(&self) -> &str {
        self.store_name().unwrap_or_default()
    }

    pub fn credential(&self) -> Option<&Credential> {
        Some(&self.member()?.credential)
    }

    pub fn is_for_metrics(&self) -> bool {
        self.credential().is_some_and(|credential| credential.purpose == Purpose::Metrics)
    }

    /// `target` as this user reaches it with `key`.
    pub fn target(&self, target: Target, key: &str) -> Target {
        let Some(Member { person, credential }) = self.member() else {
            return Target { key: Some(key.into()), ..target };
        };
        let policy = credential.rights.key.clone().map(|(_, policy)| policy).unwrap_or_default();
        target.for_person(&person.store_name, policy, key)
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
