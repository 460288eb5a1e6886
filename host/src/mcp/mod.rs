//! The tools as an MCP server.

mod arguments;
mod client;
mod frontend;
pub mod http;
mod openapi;
pub mod presence;
mod server;
pub mod stdio;

pub use self::{
    client::ClientSession,
    server::{Server, definition},
};
