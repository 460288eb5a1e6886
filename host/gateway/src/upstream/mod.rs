//! The built-in engine. rmcp runs the protocol, the component translates, and these files carry the
//! text between the two and the server.

mod backend;
mod connection;
mod dispatcher;
mod error;
mod exchange;
mod listing;
pub mod mcpo_engine;
mod message;
mod offload;
mod outbox;
mod publisher;
mod relay;
mod remote;
mod rmcp_transport;
mod roots;
mod server_requests;
mod session;
mod stdio;
mod task;
mod tool_list;

pub use self::{
    backend::{FittedCall, McpBackend},
    connection::BuiltinConnection,
    message::MAX_MESSAGE_BYTES,
};
