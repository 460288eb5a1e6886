//! Runs statements on pooled connections, each within a time limit.
//!
//! The connections have a thread of their own, so that a caller may block its own thread while it waits.

use std::{
    error::Error as StdError,
    io,
    iter::successors,
    sync::{LazyLock, mpsc},
    time::Duration,
};

use deadpool_postgres::{Manager, Object, Pool};
use mcpo_tools_shared::Error;
use tokio::{
    runtime::{Builder, Runtime},
    task::JoinHandle,
    time::timeout,
};
use tokio_postgres::{Row, types::ToSql};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{address::Address, verification::tls_config};

const POOL_SIZE: usize = 8;
/// For a statement that a caller may be blocking on.
pub const SHORT: Duration = Duration::from_secs(3);
/// For one that may carry many megabytes.
pub const LONG: Duration = Duration::from_secs(20);

pub type Parameters = Vec<Box<dyn ToSql + Send + Sync>>;

macro_rules! parameters {
    ($($value:expr),*) => { vec![$(Box::new($value) as Box<dyn tokio_postgres::types::ToSql + Send + Sync>),*] };
}
pub(super) use parameters;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("database").enable_all().build();
    runtime.expect("the system has a thread to give")
});

pub fn spawn<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
    RUNTIME.spawn(work)
}

/// Blocks this thread until `work` is done, as writing a file does.
pub fn wait<T: Send + 'static>(work: impl Future<Output = io::Result<T>> + Send + 'static) -> io::Result<T> {
    let (sender, outcome) = mpsc::channel();
    spawn(async move { sender.send(work.await).ok() });
    outcome.recv().map_err(io::Error::other)?
}

pub struct Connections {
    pub common: Lane,
    /// The mirror's own, so that no load keeps a removal from being seen.
    pub mirror: Lane,
}

impl Connections {
    pub fn new(Address { config, check, roots }: Address) -> Result<Self, Error> {
        let tls = MakeRustlsConnect::new(tls_config(check, roots.as_deref())?);
        let lane = |size| Pool::builder(Manager::new(config.clone(), tls.clone())).max_size(size).build().map(Lane);
        Ok(Self { common: lane(POOL_SIZE).map_err(Error::internal)?, mirror: lane(1).map_err(Error::internal)? })
    }
}

pub struct Lane(Pool);

impl Lane {
    pub async fn query(&self, limit: Duration, sql: &'static str, parameters: Parameters) -> io::Result<Vec<Row>> {
        self.with_connection(limit, move |connection| async move {
            let rows = async {
                let statement = connection.prepare_cached(sql).await?;
                let parameters = Vec::from_iter(parameters.iter().map(|value| &**value as &(dyn ToSql + Sync)));
                connection.query(&statement, &parameters).await
            };
            let rows = rows.await.map_err(failure);
            (connection, rows)
        })
        .await
    }

    /// `work` gives its connection back. A connection that has failed or is late is closed.
    pub async fn with_connection<T: Send + 'static, Work: Future<Output = (Connection, io::Result<T>)> + Send>(
        &self,
        limit: Duration,
        work: impl FnOnce(Connection) -> Work + Send + 'static,
    ) -> io::Result<T> {
        let pool = self.0.clone();
        let running = spawn(async move {
            let attempt = async {
                let (mut connection, outcome) = work(Connection(Some(pool.get().await.map_err(failure)?))).await;
                if outcome.is_ok() {
                    drop(connection.0.take());
                }
                outcome
            };
            let late = |_| io::Error::new(io::ErrorKind::TimedOut, format!("no answer within {} s", limit.as_secs()));
            timeout(limit, attempt).await.map_err(late)?
        });
        running.await?
    }

    /// Closes the idle connections, which may lead to a server that has gone.
    pub fn reset(&self) {
        self.0.retain(|_, _| false);
    }
}

/// Leaves the pool for good when it is dropped.
pub struct Connection(Option<Object>);

impl std::ops::Deref for Connection {
    type Target = Object;

    fn deref(&self) -> &Object {
        self.0.as_ref().expect("it is emptied only after its work")
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        drop(self.0.take().map(Object::take));
    }
}

/// The innermost cause, since the client's own words are only "db error" or the like.
pub fn explain(error: &(dyn StdError + 'static)) -> String {
    let cause = successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string();
    if cause.contains("does not support TLS") {
        return format!("{cause}. On a network that you trust, add ?sslmode=disable to MCPO_STORE_URL");
    }
    if cause.contains("UnknownIssuer") {
        return format!("{cause}. Name its issuer's certificate with ?sslrootcert=FILE in MCPO_STORE_URL");
    }
    cause
}

pub fn failure(error: impl StdError + 'static) -> io::Error {
    io::Error::other(explain(&error))
}
