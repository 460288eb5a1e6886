//! The history in the database, which is written in batches so that no call waits for it.

use std::{
    collections::VecDeque,
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use super::{
    Database,
    connections::{LONG, parameters, wait},
};

/// While the database is away, later calls than these go unrecorded.
const MAX_QUEUED: usize = 100_000;
const BATCH_ROWS: usize = 2000;
const PAGE_ROWS: usize = 20_000;

const INSERT: &str = "INSERT INTO mcpo_history (id, person, call)
                      SELECT * FROM unnest($1::bytea[], $2::text[], $3::text[]) ON CONFLICT (id) DO NOTHING";
const OF_ALL: &str = "SELECT position, call FROM mcpo_history WHERE position < $1 ORDER BY position DESC LIMIT $2";
const OF_PERSON: &str =
    "SELECT position, call FROM mcpo_history WHERE position < $1 AND person = $3 ORDER BY position DESC LIMIT $2";

#[derive(Default)]
pub struct HistoryQueue {
    queued: Mutex<Queued>,
    /// Held while a batch is on its way.
    turn: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Queued {
    rows: VecDeque<Row>,
    dropped: u64,
    /// It starts at random, and so differs from every other process's.
    next_id: Option<u128>,
}

struct Row {
    id: u128,
    person: String,
    call: String,
}

impl HistoryQueue {
    fn queued(&self) -> MutexGuard<'_, Queued> {
        self.queued.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn random_id() -> io::Result<u128> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(u128::from_be_bytes(bytes))
}

impl Database {
    /// `call` is JSON.
    pub(crate) fn queue_call(&self, person: &str, call: String) -> io::Result<()> {
        let mut queued = self.history.queued();
        if queued.rows.len() >= MAX_QUEUED {
            queued.dropped += 1;
            return Err(io::Error::other("the history's queue is full"));
        }
        let id = queued.next_id.map_or_else(random_id, Ok)?;
        queued.next_id = Some(id.wrapping_add(1));
        // PostgreSQL's text cannot hold a NUL, and one refused row would hold up all the others.
        queued.rows.push_back(Row { id, person: person.replace('\0', ""), call });
        Ok(())
    }

    /// A row leaves the queue only once the database has it.
    pub(crate) async fn write_history(&self) -> io::Result<()> {
        let _turn = self.history.turn.lock().await;
        loop {
            let (ids, (people, calls)): (Vec<_>, (Vec<_>, Vec<_>)) = {
                let queued = self.history.queued();
                let batch = queued.rows.iter().take(BATCH_ROWS);
                batch.map(|row| (row.id.to_be_bytes().to_vec(), (row.person.clone(), row.call.clone()))).unzip()
            };
            let count = ids.len();
            if count == 0 {
                return Ok(());
            }
            self.mirror.require_contact()?;
            self.connections.common.query(LONG, INSERT, parameters![ids, people, calls]).await?;
            let mut queued = self.history.queued();
            queued.rows.drain(..count);
            if queued.dropped > 0 {
                tracing::warn!("The history lacks {} calls, for which its queue had no room.", queued.dropped);
                queued.dropped = 0;
            }
            if count < BATCH_ROWS {
                return Ok(());
            }
        }
    }

    /// The newest first, with those that this process has queued. Blocks.
    pub(crate) fn past_calls(self: &Arc<Self>, person: Option<&str>, limit: usize) -> io::Result<Vec<String>> {
        self.connect()?;
        self.mirror.require_contact()?;
        let database = self.clone();
        let person = person.map(String::from);
        wait(async move {
            database.write_history().await?;
            let mut calls = Vec::new();
            let mut before = i64::MAX;
            while calls.len() < limit {
                let mut parameters = parameters![before, PAGE_ROWS.min(limit - calls.len()) as i64];
                parameters.extend(person.iter().flat_map(|person| parameters![person.clone()]));
                let statement = if person.is_some() { OF_PERSON } else { OF_ALL };
                let rows = database.connections.common.query(LONG, statement, parameters).await?;
                let Some(last) = rows.last() else { break };
                before = last.get(0);
                calls.extend(rows.iter().map(|row| row.get::<_, String>(1)));
            }
            Ok(calls)
        })
    }
}
