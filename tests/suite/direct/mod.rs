//! A server as itself: `serve --server`, `/@mcp/NAME`, and direct tools.

mod http;
mod listed;
mod stdio;
mod trace;
mod versions;
