//! `serve --server NAME`: carries messages between stdio and the gateway's `/@mcp/NAME`. It loads no component, and so
//! stays small.

mod link;
mod stdio;

pub use self::{link::Served, stdio::serve};
