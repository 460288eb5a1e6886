//! Creates and migrates the tables, and checks that the key is theirs.

use std::io;

use super::{
    Database,
    connections::{Connection, SHORT, failure},
};

/// The step at index N takes the schema from version N to the next. A step that was released never changes.
const MIGRATIONS: [&str; 1] = [include_str!("schema-1.sql")];
pub const VERSION: i32 = MIGRATIONS.len() as i32;
const KEY_CHECK: &str = "key check";

impl Database {
    pub(super) async fn prepare_schema(&self) -> io::Result<()> {
        let own_check = self.sealer.seal(KEY_CHECK, b"")?;
        let migrating = self.connections.mirror.with_connection(2 * SHORT, move |connection| async move {
            let found = migrate(&connection, &own_check).await;
            (connection, found.map_err(failure))
        });
        let (version, key_check) = migrating.await?;
        check_version(version)?;
        let wrong_key = |_| io::Error::other("MCPO_STORE_KEY is not the key that its data is encrypted with");
        self.sealer.open(KEY_CHECK, &key_check).map(drop).map_err(wrong_key)
    }
}

pub fn check_version(version: i32) -> io::Result<()> {
    if version == VERSION {
        return Ok(());
    }
    Err(io::Error::other(format!("its schema has version {version}, which is of a later release. Upgrade mcpo-tools")))
}

/// Returns the schema's version and its key check. The lock lets replicas start together.
async fn migrate(connection: &Connection, own_check: &[u8]) -> Result<(i32, Vec<u8>), tokio_postgres::Error> {
    // The time-out frees the lock of a process that is suspended while it has it.
    let begin = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '3s';
                 SELECT pg_advisory_xact_lock(hashtext('mcpo-tools schema'))";
    connection.batch_execute(begin).await?;
    let exists = "SELECT FROM pg_tables WHERE tablename = 'mcpo_store' AND schemaname = current_schema()";
    let (version, key_check) = match connection.query_opt(exists, &[]).await? {
        Some(_) => {
            let row = connection.query_one("SELECT version, key_check FROM mcpo_store", &[]).await?;
            (row.try_get(0)?, row.try_get(1)?)
        }
        None => (0, own_check.to_vec()),
    };
    if version < VERSION {
        for step in MIGRATIONS.iter().skip(version as usize) {
            connection.batch_execute(step).await?;
        }
        let record = "WITH old AS (DELETE FROM mcpo_store RETURNING revision)
                      INSERT INTO mcpo_store SELECT $1, $2, coalesce(max(revision), 0) FROM old";
        connection.execute(record, &[&VERSION, &key_check]).await?;
    }
    connection.batch_execute("COMMIT").await?;
    Ok((version.max(VERSION), key_check))
}
