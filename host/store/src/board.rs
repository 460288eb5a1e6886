//! Short-lived notices that any replica may act on, such as pending calls. With no database they are in memory.

use std::{
    collections::BTreeMap,
    marker::PhantomData,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use mcpo_tools_shared::Error;
use serde::{Serialize, de::DeserializeOwned};

use crate::{database::Database, digest::digest, home::Home};

/// Notices of one type. Each belongs to a group, such as its user, and has a key within that.
pub struct Board<T> {
    /// It ends in the version of the notices' format, so that another release's are never misread.
    topic: &'static str,
    place: Place,
    format: PhantomData<fn() -> T>,
}

enum Place {
    Memory(Mutex<BTreeMap<String, Notice>>),
    Database(Arc<Database>),
}

struct Notice {
    content: Vec<u8>,
    posted: Instant,
    life: Duration,
}

/// The notices that have not expired.
fn live(notices: &Mutex<BTreeMap<String, Notice>>) -> MutexGuard<'_, BTreeMap<String, Notice>> {
    let mut notices = notices.lock().unwrap_or_else(PoisonError::into_inner);
    notices.retain(|_, notice| notice.posted.elapsed() < notice.life);
    notices
}

/// The oldest first.
fn starting_with<'a>(notices: &'a BTreeMap<String, Notice>, prefix: &str) -> Vec<(&'a String, &'a Notice)> {
    let mut found = Vec::from_iter(notices.range(prefix.to_owned()..).take_while(|(key, _)| key.starts_with(prefix)));
    found.sort_by_key(|(_, notice)| notice.posted);
    found
}

fn parse<T: DeserializeOwned>(content: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(content).map_err(|_| Error::internal("a notice is damaged"))
}

impl<T: DeserializeOwned + Serialize> Board<T> {
    pub fn new(home: &Home, topic: &'static str) -> Self {
        let place = home.database.clone().map_or_else(|| Place::Memory(Mutex::default()), Place::Database);
        Self { topic, place, format: PhantomData }
    }

    /// Only digests are stored, so a group or a key may be a secret or any text.
    fn prefix(&self, group: Option<&str>) -> String {
        format!("{}/{}", self.topic, group.map(digest).unwrap_or_default())
    }

    fn key(&self, group: &str, key: &str) -> String {
        self.prefix(Some(group)) + &digest(key)
    }

    /// Replaces any notice that has the same group and key.
    pub async fn post(&self, group: &str, key: &str, notice: &T, life: Duration) -> Result<(), Error> {
        let key = self.key(group, key);
        let content = serde_json::to_vec(notice).map_err(Error::internal)?;
        match &self.place {
            Place::Memory(notices) => drop(live(notices).insert(key, Notice { content, posted: Instant::now(), life })),
            Place::Database(database) => database.post_notice(key, &content, life).await.map_err(database.failed())?,
        }
        Ok(())
    }

    pub async fn get(&self, group: &str, key: &str) -> Result<Option<T>, Error> {
        let key = self.key(group, key);
        let content = match &self.place {
            Place::Memory(notices) => live(notices).get(&key).map(|notice| notice.content.clone()),
            Place::Database(database) => database.notice(key).await.map_err(database.failed())?,
        };
        content.as_deref().map(parse).transpose()
    }

    /// Removes a notice. Of all who try that at once, on any replica, exactly one gets it.
    pub async fn take(&self, group: &str, key: &str) -> Result<Option<T>, Error> {
        let key = self.key(group, key);
        let content = match &self.place {
            Place::Memory(notices) => live(notices).remove(&key).map(|notice| notice.content),
            Place::Database(database) => database.take_notice(key).await.map_err(database.failed())?,
        };
        content.as_deref().map(parse).transpose()
    }

    /// Those of one group, or of all. The oldest come first.
    pub async fn list(&self, group: Option<&str>) -> Result<Vec<T>, Error> {
        let prefix = self.prefix(group);
        match &self.place {
            Place::Memory(notices) => {
                starting_with(&live(notices), &prefix).iter().map(|(_, notice)| parse(&notice.content)).collect()
            }
            Place::Database(database) => {
                let contents = database.list_notices(prefix).await.map_err(database.failed())?;
                contents.iter().map(|content| parse(content)).collect()
            }
        }
    }

    /// Removes all but the newest `kept` of a group.
    pub async fn trim(&self, group: &str, kept: usize) -> Result<(), Error> {
        let prefix = self.prefix(Some(group));
        match &self.place {
            Place::Memory(notices) => {
                let mut notices = live(notices);
                let newest_first = starting_with(&notices, &prefix).into_iter().rev();
                for key in Vec::from_iter(newest_first.skip(kept).map(|(key, _)| key.clone())) {
                    notices.remove(&key);
                }
                Ok(())
            }
            Place::Database(database) => database.trim_notices(prefix, kept).await.map_err(database.failed()),
        }
    }
}
