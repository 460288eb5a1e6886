//! This process's copy of the records.

use std::{
    collections::HashMap,
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use super::{
    Database,
    connections::{LONG, SHORT, failure, parameters},
    schema::check_version,
};

/// A mirror that is older is read afresh, since the marks of deleted records may have been pruned meanwhile.
const MAX_CATCH_UP_AGE: Duration = Duration::from_mins(10);

const CHANGES: &str = "SELECT store.version, store.revision, record.name, record.content, record.revision
                       FROM mcpo_store store LEFT JOIN mcpo_records record ON record.revision > $1";

#[derive(Default)]
pub struct Mirror {
    state: Mutex<State>,
    /// Held while the database is asked, so that answers are applied in order.
    turn: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    records: HashMap<String, Record>,
    revision: i64,
    /// When the last query that was answered had been sent.
    asked: Option<Instant>,
    /// Why the last query failed, if it did.
    failure: Option<String>,
}

#[derive(Clone)]
pub struct Record {
    pub sealed: Arc<[u8]>,
    pub revision: i64,
}

impl Mirror {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` if it has never been filled.
    pub fn age(&self) -> Option<Duration> {
        self.state().asked.map(|asked| asked.elapsed())
    }

    pub fn get(&self, name: &str) -> Option<Record> {
        self.state().records.get(name).cloned()
    }

    pub fn names(&self) -> Vec<String> {
        self.state().records.keys().cloned().collect()
    }

    /// Fails while the database is known to be away, so that no one waits for a time-out.
    pub fn require_contact(&self) -> io::Result<()> {
        self.state().failure.clone().map_or(Ok(()), |failure| Err(io::Error::other(failure)))
    }
}

impl Database {
    /// When this returns, the mirror has every write that had ended before the call.
    pub(super) async fn catch_up(&self) -> io::Result<()> {
        let _turn = self.mirror.turn.lock().await;
        let outcome = self.read_changes().await;
        let had_failed = self.mirror.require_contact().is_err();
        match &outcome {
            Err(error) if !had_failed && self.mirror.age().is_some() => {
                tracing::warn!("The database {} is away: {error}", self.name);
                self.connections.common.reset();
            }
            Ok(()) if had_failed => tracing::info!("The database {} is back.", self.name),
            Ok(()) | Err(_) => {}
        }
        self.mirror.state().failure = outcome.as_ref().err().map(ToString::to_string);
        outcome
    }

    /// After a failure all is read again, since the database may have been restored from a backup.
    async fn read_changes(&self) -> io::Result<()> {
        let is_recent = self.mirror.age().is_some_and(|age| age < MAX_CATCH_UP_AGE);
        let is_whole = !is_recent || self.mirror.require_contact().is_err();
        let (known, limit) = if is_whole { (0, LONG) } else { (self.mirror.state().revision, SHORT) };
        if is_whole {
            self.prepare_schema().await?;
        }
        let asked = Instant::now();
        let rows = self.connections.mirror.query(limit, CHANGES, parameters![known]).await?;
        let head = rows.first().ok_or_else(|| io::Error::other("its table mcpo_store is empty"))?;
        check_version(head.try_get(0).map_err(failure)?)?;
        let revision: i64 = head.try_get(1).map_err(failure)?;
        if revision < known {
            return Err(io::Error::other("it has gone back to an earlier state"));
        }
        let mut state = self.mirror.state();
        if is_whole {
            state.records.clear();
        }
        for row in &rows {
            let Some(name) = row.get::<_, Option<String>>(2) else { continue };
            match row.get::<_, Option<&[u8]>>(3) {
                Some(sealed) => state.records.insert(name, Record { sealed: sealed.into(), revision: row.get(4) }),
                None => state.records.remove(&name),
            };
        }
        state.revision = revision;
        state.asked = Some(asked);
        Ok(())
    }
}
