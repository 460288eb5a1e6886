//! What holds where the operator and the caller say nothing.

use std::time::Duration;

pub const REGISTRY_URL: &str = "https://registry.modelcontextprotocol.io";
/// Of a call, and of a script.
pub const TIMEOUT_SECONDS: f64 = 120.0;
/// How long a command or an edit waits for a server to start.
pub const START_WAIT: Duration = Duration::from_secs(30);
/// The hits of a search, for tools or in the registry.
pub const SEARCH_LIMIT: u32 = 8;
/// The port of `mcpo-tools up`, which is mcpo's too.
pub const PORT: u16 = 8000;
/// How many calls one person may have in flight.
pub const MAX_CALLS: u32 = 32;
