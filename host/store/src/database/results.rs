//! Stored results in the database. `person` is a store name, or empty for the owner.

use std::{io, sync::Arc};

use tokio_postgres::Row;

use super::{
    Database,
    connections::{LONG, Parameters, parameters},
};
use crate::results::{MAX_FILES, MAX_TOTAL_BYTES};

const INSERT: &str = "INSERT INTO mcpo_results (person, id, content) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
const MAKE_ROOM: &str = "DELETE FROM mcpo_results WHERE person = $1 AND id IN (
                             SELECT id FROM (
                                 SELECT id, row_number() OVER newest AS count, sum(length(content)) OVER newest AS bytes
                                 FROM mcpo_results WHERE person = $1 WINDOW newest AS (ORDER BY written DESC, id)) ranked
                             WHERE count > 1 AND (count > $2 OR bytes > $3))";
const GET: &str =
    "SELECT content FROM mcpo_results WHERE person = $1 AND id = $2 AND written > now() - interval '1 day'";
const LIST: &str = "SELECT person, id FROM mcpo_results WHERE written > now() - interval '1 day' ORDER BY written";

fn place(person: &str, id: &str) -> String {
    format!("results/{person}/{id}")
}

impl Database {
    /// Deletes the person's older results to make room, within the limits of a folder.
    pub(crate) async fn store_result(self: &Arc<Self>, person: &str, id: &str, body: &[u8]) -> io::Result<()> {
        let sealed = self.sealer.seal(&place(person, id), body)?;
        self.results(INSERT, parameters![person.to_owned(), id.to_owned(), sealed]).await?;
        self.results(MAKE_ROOM, parameters![person.to_owned(), MAX_FILES as i64, MAX_TOTAL_BYTES as i64])
            .await
            .map(drop)
    }

    pub(crate) async fn result(self: &Arc<Self>, person: &str, id: &str) -> io::Result<Option<Vec<u8>>> {
        let rows = self.results(GET, parameters![person.to_owned(), id.to_owned()]).await?;
        rows.first().map(|row| self.sealer.open(&place(person, id), row.get(0))).transpose()
    }

    /// The person and id of each, the oldest first.
    pub(crate) async fn result_ids(self: &Arc<Self>) -> io::Result<Vec<(String, String)>> {
        Ok(self.results(LIST, Vec::new()).await?.iter().map(|row| (row.get(0), row.get(1))).collect())
    }

    async fn results(self: &Arc<Self>, statement: &'static str, parameters: Parameters) -> io::Result<Vec<Row>> {
        self.connect()?;
        self.mirror.require_contact()?;
        self.connections.common.query(LONG, statement, parameters).await
    }
}
