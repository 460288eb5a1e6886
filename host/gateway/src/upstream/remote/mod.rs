//! The HTTP transports: streamable HTTP, and the older HTTP+SSE.

mod endpoint;
mod events;
pub mod health;
mod open;
mod sse;
mod streamable;

pub use self::open::Remote;
