//! HTTP, as a client and as a server.

mod client;
pub mod events;
mod guest_client;
#[cfg(feature = "cli")]
pub mod mirrored;
mod redact;
#[cfg(feature = "cli")]
pub mod server;
mod spec_cache;
#[cfg(feature = "cli")]
pub mod tls;

pub use self::{
    client::{Clients, IDLE_TIME, Peer, innermost_cause},
    guest_client::GuestClient,
    spec_cache::{CachedSpec, SpecHash, TOOLS_CHANGED},
};

/// With this header, a gateway asks a client to keep a request to `/@client` open.
pub const PRESENCE_WANTED: &str = "x-mcpo-tools-presence";
/// With this header, a gateway says that it is ending, and has not passed the request on.
pub const STOPPING: &str = "x-mcpo-tools-stopping";
