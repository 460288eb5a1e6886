//! The HTTP transports. rmcp's own client parses each result, hides a refusal's status and words, and
//! lacks the older transport.

mod endpoint;
mod events;
pub mod health;
mod open;
mod sse;
mod streamable;

pub use self::open::Remote;
