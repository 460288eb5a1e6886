//! The PostgreSQL database that replicas share.
//!
//! Each process keeps a mirror of the records, and asks several times a second what has changed. So reading a record
//! waits for no query, and goes on while the database is away.

mod address;
mod connections;
mod history;
mod locks;
mod mirror;
mod notices;
mod results;
mod row;
mod schema;
mod sealing;
mod upkeep;
mod verification;

use std::{
    io,
    sync::{
        Arc, Once,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use mcpo_tools_shared::{Code, Error};
use tokio::time::{sleep, timeout};

use self::{address::Address, connections::Connections, history::HistoryQueue, mirror::Mirror, sealing::Sealer};
pub(crate) use self::{connections::wait, locks::RowLock, row::RowSlot, upkeep::WRITE_PAUSE};

/// A removal has to reach a replica, so one whose mirror is older than this serves no person.
const MAX_MIRROR_AGE: Duration = Duration::from_secs(25);
/// A process that ends waits so long for its history to be written.
const CLOSE_TIME: Duration = Duration::from_secs(5);

pub struct Database {
    /// The hosts, ports and name, and no password.
    pub name: String,
    connections: Connections,
    sealer: Sealer,
    mirror: Mirror,
    locks: locks::Held,
    history: HistoryQueue,
    following: Once,
    has_written: AtomicBool,
}

impl Database {
    /// Connects at its first use, so that a command which needs no stored data works while the database is away.
    pub fn new(url: &str, key: Option<&str>) -> Result<Arc<Self>, Error> {
        let address = Address::parse(url)?;
        Ok(Arc::new(Self {
            name: address.name(),
            sealer: Sealer::new(key)?,
            connections: Connections::new(address)?,
            mirror: Mirror::default(),
            locks: locks::Held::default(),
            history: HistoryQueue::default(),
            following: Once::new(),
            has_written: AtomicBool::new(false),
        }))
    }

    /// Checks the key and the schema, and starts the work that a gateway does in the background.
    pub fn open_for_gateway(self: &Arc<Self>) -> Result<(), Error> {
        self.connect().map_err(self.failed())?;
        upkeep::start_pruning(self);
        Ok(())
    }

    /// Whether the mirror is recent enough to admit people by.
    pub fn is_current(&self) -> bool {
        self.mirror.age().is_some_and(|age| age < MAX_MIRROR_AGE)
    }

    /// Writes what is still queued. After an edit it also waits until every replica has had time to see that, so that
    /// the edit holds for whatever its author does next.
    pub async fn close(self: &Arc<Self>) {
        let database = self.clone();
        let writing = connections::spawn(async move { database.write_queued().await });
        if !matches!(timeout(CLOSE_TIME, writing).await, Ok(Ok(Ok(())))) {
            tracing::warn!("Not all of the history and new tokens could be written to the database {}.", self.name);
        }
        if self.has_written.load(Ordering::Relaxed) {
            sleep(2 * upkeep::POLL).await;
        }
    }

    pub(crate) fn failed(&self) -> impl FnOnce(io::Error) -> Error {
        |error| Code::IoError.because(format!("cannot use the database {}: {error}", self.name))
    }
}
