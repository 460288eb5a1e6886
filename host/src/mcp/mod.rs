//! The tools as an MCP server.

mod arguments;
pub mod bridge;
mod client;
mod direct_tools;
mod frontend;
pub mod http;
mod openapi;
pub mod presence;
mod server;
pub mod stdio;

pub use self::{
    client::ClientSession,
    direct_tools::DirectTools,
    server::{Server, definition, own_instructions},
};
