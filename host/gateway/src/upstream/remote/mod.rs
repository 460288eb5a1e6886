//! The HTTP transports: streamable HTTP, and the older HTTP+SSE.

pub mod endpoint;
mod events;
mod headers;
pub mod health;
mod open;
mod sse;
mod streamable;

pub use self::open::Remote;
