//! HTTP, as a client of gateways and as a server.

mod client;
mod redact;
#[cfg(feature = "cli")]
pub mod server;
mod spec_cache;

pub use self::client::{Client, IDLE_TIME, Pool, TOOLS_CHANGED, connection_pool, tls_config};
