//! One record of the database, as a slot.

use std::{
    io,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use super::{
    Database,
    connections::{SHORT, parameters, wait},
    locks::RowLock,
};
use crate::slot::{Revision, Slot};

/// A writer that had the record's lock must still have it.
const WRITE: &str = "WITH next AS (
                         UPDATE mcpo_store SET revision = revision + 1
                         WHERE $3::text IS NULL OR EXISTS (SELECT FROM mcpo_locks WHERE name = $1 AND holder = $3)
                         RETURNING revision)
                     INSERT INTO mcpo_records (name, content, revision) SELECT $1, $2, revision FROM next
                     ON CONFLICT (name) DO UPDATE SET content = $2, revision = excluded.revision, written = now()
                     RETURNING revision";
/// A record that has been deleted meanwhile stays deleted.
const WRITE_LATE: &str = "WITH next AS (UPDATE mcpo_store SET revision = revision + 1 RETURNING revision)
                          UPDATE mcpo_records SET content = $2, revision = next.revision, written = now() FROM next
                          WHERE name = $1 AND content IS NOT NULL";

#[derive(Clone)]
pub struct RowSlot {
    pub database: Arc<Database>,
    /// The path that the record's file would have below the home folder.
    pub name: String,
}

impl RowSlot {
    /// If the database is away, this process keeps `content` and its lock on the record, and writes it later.
    pub fn store_or_keep(&self, content: &[u8]) -> io::Result<()> {
        // Another replica that waits for a change would take a needless write for one.
        if self.load()?.as_deref() == Some(content) {
            return self.database.mirror.require_contact();
        }
        self.store(content).inspect_err(|_| self.database.locks.keep_unwritten(&self.name, content))
    }

    fn write(&self, sealed: Option<Vec<u8>>) -> io::Result<()> {
        let Self { database, name } = self.clone();
        database.connect()?;
        database.mirror.require_contact()?;
        wait(async move {
            let holder = database.locks.holder_of(&name);
            let written = database.connections.common.query(SHORT, WRITE, parameters![name.clone(), sealed, holder]);
            if written.await?.is_empty() {
                return Err(io::Error::other("its lock has passed to another process"));
            }
            database.locks.forget_unwritten(&name);
            database.has_written.store(true, Ordering::Relaxed);
            // The write stands even if this fails.
            let _ = database.catch_up().await;
            Ok(())
        })
    }
}

impl Slot for RowSlot {
    type Guard = RowLock;

    fn name(&self) -> String {
        format!("{} in the database {}", self.name, self.database.name)
    }

    fn load(&self) -> io::Result<Option<Vec<u8>>> {
        self.database.connect()?;
        if let Some(content) = self.database.locks.unwritten(&self.name) {
            return Ok(Some(content));
        }
        self.database
            .mirror
            .get(&self.name)
            .map(|record| self.database.sealer.open(&self.name, &record.sealed))
            .transpose()
    }

    fn store(&self, content: &[u8]) -> io::Result<()> {
        self.write(Some(self.database.sealer.seal(&self.name, content)?))
    }

    fn delete(&self) -> io::Result<bool> {
        let existed = self.revision().is_some();
        self.write(None).map(|()| existed)
    }

    async fn lock(&self, limit: Duration) -> io::Result<RowLock> {
        RowLock::take(&self.database, &self.name, limit).await
    }

    fn revision(&self) -> Option<Revision> {
        self.database.connect().ok()?;
        self.database.mirror.get(&self.name).map(|record| Revision::Row(record.revision))
    }
}

impl Database {
    pub(crate) fn record_names(self: &Arc<Self>) -> io::Result<Vec<String>> {
        self.connect().map(|()| self.mirror.names())
    }

    pub(super) async fn write_unwritten(&self) -> io::Result<()> {
        for (name, content) in self.locks.all_unwritten() {
            let sealed = self.sealer.seal(&name, &content)?;
            self.connections.common.query(SHORT, WRITE_LATE, parameters![name.clone(), sealed]).await?;
            self.catch_up().await?;
            self.locks.forget_unwritten(&name);
        }
        Ok(())
    }
}
