//! A REST service behind a dispatcher, where it looks like any MCP server.

mod document;
mod transport;

pub use self::transport::open;
