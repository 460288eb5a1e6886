//! The database's side of a [`Board`](crate::Board).

use std::{io, sync::Arc, time::Duration};

use super::{
    Database,
    connections::{LONG, Parameters, parameters},
};

const POST: &str = "INSERT INTO mcpo_notices (key, content, expires) VALUES ($1, $2, now() + $3 * interval '1 second')
                    ON CONFLICT (key) DO UPDATE SET content = $2, expires = excluded.expires, position = DEFAULT";
const GET: &str = "SELECT key, content FROM mcpo_notices WHERE key = $1 AND expires > now()";
const TAKE: &str = "DELETE FROM mcpo_notices WHERE key = $1 AND expires > now() RETURNING key, content";
// Keys are ASCII, so this range is all that start with the prefix, and the index serves it.
const LIST: &str = "SELECT key, content FROM mcpo_notices WHERE key >= $1 AND key < $1 || chr(127) AND expires > now()
                    ORDER BY position";
const TRIM: &str = "DELETE FROM mcpo_notices WHERE key IN (
                        SELECT key FROM mcpo_notices WHERE key >= $1 AND key < $1 || chr(127)
                        ORDER BY position DESC OFFSET $2)";

impl Database {
    pub(crate) async fn post_notice(self: &Arc<Self>, key: String, content: &[u8], life: Duration) -> io::Result<()> {
        let sealed = self.sealer.seal(&key, content)?;
        self.notices(POST, parameters![key, sealed, life.as_secs_f64()]).await.map(drop)
    }

    pub(crate) async fn notice(self: &Arc<Self>, key: String) -> io::Result<Option<Vec<u8>>> {
        Ok(self.notices(GET, parameters![key]).await?.pop())
    }

    pub(crate) async fn take_notice(self: &Arc<Self>, key: String) -> io::Result<Option<Vec<u8>>> {
        Ok(self.notices(TAKE, parameters![key]).await?.pop())
    }

    pub(crate) async fn list_notices(self: &Arc<Self>, prefix: String) -> io::Result<Vec<Vec<u8>>> {
        self.notices(LIST, parameters![prefix]).await
    }

    pub(crate) async fn trim_notices(self: &Arc<Self>, prefix: String, kept: usize) -> io::Result<()> {
        self.notices(TRIM, parameters![prefix, kept as i64]).await.map(drop)
    }

    async fn notices(self: &Arc<Self>, statement: &'static str, parameters: Parameters) -> io::Result<Vec<Vec<u8>>> {
        self.connect()?;
        self.mirror.require_contact()?;
        let rows = self.connections.common.query(LONG, statement, parameters).await?;
        rows.iter().map(|row| self.sealer.open(row.get(0), row.get(1))).collect()
    }
}
