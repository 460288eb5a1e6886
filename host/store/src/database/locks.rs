//! Locks on records, as leases that their holders renew.
//!
//! An advisory lock would end when the database restarts, and a second replica could then spend a refresh token that
//! the first has just used.

use std::{
    collections::HashMap,
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use tokio::time::sleep;

use super::{
    Database,
    connections::{SHORT, parameters, spawn, wait},
};
use crate::keys::new_key;

const RETRY_TIME: Duration = Duration::from_millis(25);
const RENEWAL_TIME: Duration = Duration::from_secs(1);

/// A lease ends after 8 s with no renewal. The time in which the database was down does not count.
const TAKE: &str = "INSERT INTO mcpo_locks AS lock (name, holder) VALUES ($1, $2)
                    ON CONFLICT (name) DO UPDATE SET holder = $2, renewed = now()
                    WHERE greatest(lock.renewed, pg_postmaster_start_time()) < now() - interval '8 seconds'
                    RETURNING name";
const RENEW: &str = "UPDATE mcpo_locks SET renewed = now() WHERE name = $1 AND holder = $2";
const RELEASE: &str = "DELETE FROM mcpo_locks WHERE name = $1 AND holder = $2";

/// What this process has locked.
#[derive(Default)]
pub struct Held(Mutex<HeldRecords>);

#[derive(Default)]
struct HeldRecords {
    holders: HashMap<String, String>,
    /// The content that could not be written. Its record stays locked until it has been.
    unwritten: HashMap<String, Vec<u8>>,
}

impl Held {
    fn records(&self) -> MutexGuard<'_, HeldRecords> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn holder_of(&self, name: &str) -> Option<String> {
        self.records().holders.get(name).cloned()
    }

    pub fn keep_unwritten(&self, name: &str, content: &[u8]) {
        self.records().unwritten.insert(name.into(), content.into());
    }

    pub fn unwritten(&self, name: &str) -> Option<Vec<u8>> {
        self.records().unwritten.get(name).cloned()
    }

    pub fn all_unwritten(&self) -> HashMap<String, Vec<u8>> {
        self.records().unwritten.clone()
    }

    pub fn forget_unwritten(&self, name: &str) {
        self.records().unwritten.remove(name);
    }
}

#[derive(Clone)]
struct Lease {
    database: Arc<Database>,
    name: String,
    holder: String,
}

impl Lease {
    /// Returns whether the statement gave a row.
    async fn run(&self, statement: &'static str) -> io::Result<bool> {
        let parameters = parameters![self.name.clone(), self.holder.clone()];
        Ok(!self.database.connections.common.query(SHORT, statement, parameters).await?.is_empty())
    }

    fn is_held(&self) -> bool {
        self.database.locks.holder_of(&self.name).as_ref() == Some(&self.holder)
    }

    fn guards_unwritten(&self) -> bool {
        self.database.locks.unwritten(&self.name).is_some()
    }

    async fn renew_while_needed(self) {
        sleep(RENEWAL_TIME).await;
        while self.is_held() || self.guards_unwritten() {
            let _ = self.run(RENEW).await;
            sleep(RENEWAL_TIME).await;
        }
        let _ = self.run(RELEASE).await;
    }
}

pub struct RowLock(Lease);

impl RowLock {
    /// Once the lock is taken, the mirror has what its last holder wrote.
    pub async fn take(database: &Arc<Database>, name: &str, limit: Duration) -> io::Result<Self> {
        database.connect()?;
        let lease = Lease { database: database.clone(), name: name.into(), holder: new_key()? };
        let deadline = Instant::now() + limit;
        database.mirror.require_contact()?;
        while !lease.run(TAKE).await? {
            if Instant::now() >= deadline {
                let problem = format!("another process has had the lock for {} s", limit.as_secs());
                return Err(io::Error::new(io::ErrorKind::TimedOut, problem));
            }
            sleep(RETRY_TIME).await;
        }
        database.locks.records().holders.insert(lease.name.clone(), lease.holder.clone());
        spawn(lease.clone().renew_while_needed());
        let lock = Self(lease);
        // On the connections' thread, which a blocking write of another task cannot hold up.
        let database = database.clone();
        spawn(async move { database.catch_up().await }).await??;
        Ok(lock)
    }
}

impl Drop for RowLock {
    /// Blocks, so that a command which ends next leaves no lease to run out.
    fn drop(&mut self) {
        let lease = self.0.clone();
        if lease.is_held() {
            lease.database.locks.records().holders.remove(&lease.name);
        }
        if !lease.guards_unwritten() && lease.database.mirror.require_contact().is_ok() {
            let _ = wait(async move { lease.run(RELEASE).await });
        }
    }
}
