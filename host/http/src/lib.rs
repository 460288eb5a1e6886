//! HTTP, as a client and as a server: connection pools, TLS, time-outs and bearer tokens. Code belongs here if it does
//! not depend on which routes are served.

pub mod allowed;
mod client;
pub mod events;
pub mod mirrored;
pub mod server;
pub mod tls;
mod trust;

pub use self::client::{Clients, IDLE_TIME, Peer, innermost_cause, pinned_client};

/// With this header, a gateway asks a client to keep a request to `/@client` open.
pub const PRESENCE_WANTED: &str = "x-mcpo-tools-presence";
/// With this header, a gateway says that it is ending, and has not passed the request on.
pub const STOPPING: &str = "x-mcpo-tools-stopping";
/// With this header, the built-in gateway says that a call has changed its server's tools.
pub const TOOLS_CHANGED: &str = "x-mcpo-tools-changed";
