//! The tools as an MCP server.

mod arguments;
mod client;
mod frontend;
pub mod http;
mod instructions;
mod listed_tools;
mod openapi;
mod page;
pub mod presence;
mod server;
pub mod stdio;
pub mod stdio_proxy;

pub use self::{
    client::ClientSession,
    instructions::instructions,
    listed_tools::ListedTools,
    server::{Server, definition},
};
