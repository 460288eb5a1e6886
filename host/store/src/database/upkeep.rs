//! The work in the background: following changes, writing what is queued, and pruning.

use std::{io, sync::Arc, time::Duration};

use tokio::time::sleep;

use super::{
    Database,
    connections::{LONG, spawn, wait},
};

pub const POLL: Duration = Duration::from_millis(150);
pub const WRITE_PAUSE: Duration = Duration::from_millis(200);
const PRUNE_PAUSE: Duration = Duration::from_mins(1);

const PRUNING: [&str; 5] = [
    "DELETE FROM mcpo_records WHERE content IS NULL AND written < now() - interval '1 day'",
    "DELETE FROM mcpo_locks WHERE renewed < now() - interval '1 day'",
    "DELETE FROM mcpo_notices WHERE expires < now()",
    "DELETE FROM mcpo_results WHERE written < now() - interval '1 day'",
    "DELETE FROM mcpo_history WHERE position <= (SELECT max(position) FROM mcpo_history) - 1000000",
];

impl Database {
    /// The first call fills the mirror, and starts following the database. Fails until the mirror has been filled.
    pub(super) fn connect(self: &Arc<Self>) -> io::Result<()> {
        self.following.call_once(|| {
            let database = self.clone();
            // The mirror keeps any failure.
            let _ = wait(async move { database.catch_up().await });
            repeat(self, POLL, |database| async move { database.catch_up().await });
            repeat(self, WRITE_PAUSE, |database| async move { database.write_queued().await });
        });
        if self.mirror.age().is_some() { Ok(()) } else { self.mirror.require_contact() }
    }

    pub(super) async fn write_queued(&self) -> io::Result<()> {
        self.write_unwritten().await?;
        self.write_history().await
    }

    async fn prune(&self) -> io::Result<()> {
        for statement in PRUNING {
            self.connections.common.query(LONG, statement, Vec::new()).await?;
        }
        Ok(())
    }
}

pub fn start_pruning(database: &Arc<Database>) {
    repeat(database, PRUNE_PAUSE, |database| async move { database.prune().await });
}

/// Runs `work` again and again, for as long as anything else has the database.
fn repeat<Work: Future<Output = io::Result<()>> + Send>(
    database: &Arc<Database>,
    pause: Duration,
    work: impl Fn(Arc<Database>) -> Work + Send + 'static,
) {
    let database = Arc::downgrade(database);
    spawn(async move {
        while let Some(database) = database.upgrade() {
            if let Err(error) = work(database).await {
                tracing::debug!("the database: {error}");
            }
            sleep(pause).await;
        }
    });
}
