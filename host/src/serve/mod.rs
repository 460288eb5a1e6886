//! The tools as an MCP server.

mod arguments;
mod client;
mod frontend;
pub mod http;
mod listed_tools;
mod openapi;
pub mod presence;
mod server;
pub mod stdio;
pub mod stdio_proxy;

pub use self::{
    client::ClientSession,
    listed_tools::ListedTools,
    server::{Server, definition, own_instructions},
};
