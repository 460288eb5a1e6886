//! The named keys and the people, as the store has them now.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::SystemTime,
};

use mcpo_tools_http::server::is_secret;
use mcpo_tools_shared::{Code, Error, defaults, people::name_in, rules::Rights};
use mcpo_tools_store::Revision;
use mcpo_tools_store::{Home, KeyFile, NamedKey, People, PeopleFile, digest};

use super::{
    claims::Claimed,
    user::{Credential, Member, Person, PersonId, Purpose, User},
};

/// So much of a hash finds its key. The whole is then compared in constant time.
const INDEX_CHARS: usize = 16;
const MAX_PEOPLE: usize = 50_000;

pub struct Users {
    key_file: KeyFile,
    people_file: PeopleFile,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    revisions: [Option<Revision>; 2],
    /// When the first of the keys expires.
    next_end: Option<SystemTime>,
    keys: HashMap<String, (NamedKey, Member)>,
    records: People,
    /// By their store names.
    persons: HashMap<String, Arc<Person>>,
}

fn index_of(hash: &str) -> &str {
    hash.get(..INDEX_CHARS).unwrap_or(hash)
}

impl Known {
    fn person(&mut self, name: &str) -> Arc<Person> {
        let store_name = self.records.store_name(name);
        let since = self.records.get(name).and_then(|record| Some(record.former.as_ref()?.removed));
        let new = |store_name: &String| {
            Person {
                name: name_in(store_name).into(),
                store_name: store_name.clone(),
                since,
                calls: 0.into(),
                removed: <_>::default(),
            }
            .into()
        };
        self.persons.entry(store_name).or_insert_with_key(new).clone()
    }

    /// Ends each person whose key has gone or changed, or whose name has passed on.
    fn follow(&mut self, keys: Vec<NamedKey>, records: People) {
        let keys = keys.into_iter().filter(|key| key.end().is_none_or(|end| end > SystemTime::now()));
        let keys: HashMap<String, _> = keys.map(|key| (index_of(&key.hash).into(), key)).collect();
        for (_, (_, member)) in self.keys.drain().filter(|(index, (old, _))| keys.get(index) != Some(old)) {
            member.person.removed.cancel();
        }
        self.persons.retain(|store_name, person| {
            if records.store_name(&person.name) != *store_name {
                person.removed.cancel();
            }
            !person.removed.is_cancelled()
        });
        self.records = records;
        self.next_end = keys.values().filter_map(NamedKey::end).min();
        for (index, key) in keys {
            let credential = Credential {
                rights: Rights { key: Some((key.name.clone(), key.policy.clone())), claims: None },
                max_calls: key.max_calls,
                purpose: if key.is_for_metrics { Purpose::Metrics } else { Purpose::Calls },
            };
            let member = Member { person: self.person(&key.name), credential: credential.into() };
            self.keys.insert(index, (key, member));
        }
    }
}

impl Users {
    pub fn new(home: &Home) -> Self {
        Self { key_file: KeyFile::new(home), people_file: PeopleFile::new(home), known: Mutex::default() }
    }

    /// The holder of a named key.
    pub fn find(&self, key: &str) -> Option<User> {
        let hash = digest(key);
        let known = self.current();
        let (_, member) = known.keys.get(index_of(&hash)).filter(|(named, _)| is_secret(&named.hash, &hash))?;
        Some(User::Named(member.clone()))
    }

    /// False once the person has been removed, even if someone else has their name now.
    pub(crate) fn knows(&self, person: &PersonId) -> bool {
        self.current().records.store_name(&person.name) == person.store_name
    }

    /// A person who has signed in at a provider, which has named these groups.
    pub(super) fn with_claims(&self, name: &str, groups: Vec<String>) -> Member {
        let rights = Rights { key: None, claims: Some(groups) };
        let credential = Credential { rights, max_calls: defaults::MAX_CALLS, purpose: Purpose::Calls };
        Member { person: self.current().person(name), credential: credential.into() }
    }

    /// Ends all that belongs to someone who has been removed.
    pub fn refresh(&self) {
        drop(self.current());
    }

    /// A file that cannot be read admits no one.
    fn current(&self) -> MutexGuard<'_, Known> {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let revisions = [self.key_file.revision(), self.people_file.revision()];
        if known.revisions != revisions || known.next_end.is_some_and(|end| end <= SystemTime::now()) {
            known.revisions = revisions;
            match self.key_file.read().and_then(|keys| Ok((keys, self.people_file.read()?))) {
                Ok((keys, records)) => known.follow(keys, records),
                Err(error) => {
                    tracing::warn!("{}", error.message);
                    known.persons.values().for_each(|person| person.removed.cancel());
                    known.follow(Vec::new(), People::default());
                }
            }
        }
        known
    }

    /// The person whom a good token names. The first subject that an issuer gives for a name is kept.
    pub(super) async fn admit(&self, claimed: &Claimed) -> Result<Member, Error> {
        let Claimed { issuer, subject, name, groups, .. } = claimed;
        let (is_recorded, spelling) = {
            let known = self.current();
            check_subject(&known.records, claimed)?;
            let record = known.records.get(name);
            let key = || known.keys.values().map(|(key, _)| &key.name).find(|own| own.eq_ignore_ascii_case(name));
            let is_recorded =
                record.is_some_and(|record| record.subjects.contains_key(issuer) && record.claims == *groups);
            (is_recorded, record.is_none().then(key).flatten().unwrap_or(name).clone())
        };
        if !is_recorded {
            let recording = self.people_file.edit(|people| {
                check_subject(people, claimed)?;
                if people.get(name).is_none() && people.people.len() >= MAX_PEOPLE {
                    return Err(
                        Code::Forbidden.because(format!("the gateway knows {MAX_PEOPLE} people, which is the limit"))
                    );
                }
                let record = people.record_of(&spelling);
                record.subjects.insert(issuer.clone(), subject.clone());
                record.claims.clone_from(groups);
                Ok(())
            });
            recording.await?;
        }
        Ok(self.with_claims(name, groups.clone()))
    }
}

fn check_subject(people: &People, Claimed { issuer, subject, name, issued, .. }: &Claimed) -> Result<(), Error> {
    let Some(record) = people.get(name) else { return Ok(()) };
    if record.subjects.get(issuer).is_some_and(|first| first != subject) {
        return Err(
            Code::Forbidden.because(format!("{name} is another subject's name, until `mcpo-tools user remove`"))
        );
    }
    let former = record.former.as_ref().filter(|former| former.subjects.get(issuer) == Some(subject));
    // A token has its time in whole seconds.
    let removed = former.and_then(|former| former.removed.duration_since(SystemTime::UNIX_EPOCH).ok());
    if removed.is_some_and(|removed| issued.is_none_or(|issued| issued < removed.as_secs())) {
        return Err(Code::Forbidden.because(format!("it is from before {name} was removed")));
    }
    Ok(())
}
