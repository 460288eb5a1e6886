//! The built-in engine: the gateway's MCP client. The component translates calls and results, and these files carry
//! the text between the component and the server.

mod backend;
mod connection;
mod dispatcher;
mod error;
mod exchange;
mod handshake;
mod listing;
mod long_strings;
mod masks;
pub mod mcpo_engine;
mod message;
mod offload;
mod outbox;
mod publisher;
mod relay;
mod remote;
mod rest;
mod roots;
mod server_requests;
mod session;
mod stateless_task;
mod stdio;
mod task;
mod tool_list;

pub use self::{
    backend::{FittedCall, McpBackend},
    connection::BuiltinConnection,
    masks::ReplyMasks,
    message::MAX_MESSAGE_BYTES,
};
