//! HTTP, as a client of gateways and as a server.

mod client;
pub mod progress;
mod proxy;
mod redact;
#[cfg(feature = "cli")]
pub mod server;
mod spec_cache;

pub use self::{
    client::{Client, IDLE_TIME, Pool, connection_pool, tls_config},
    spec_cache::TOOLS_CHANGED,
};
