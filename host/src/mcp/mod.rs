//! The tools as an MCP server.

mod arguments;
mod client;
pub mod http;
mod openapi;
pub mod presence;
mod progress;
mod server;
pub mod stdio;

pub use self::{
    client::ClientSession,
    server::{Server, definition},
};
