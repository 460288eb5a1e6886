//! The tools as an MCP server.

mod arguments;
pub mod http;
mod openapi;
mod progress;
mod server;
pub mod stdio;

pub use self::server::{Server, definition};
