//! The built-in engine. rmcp runs the protocol, the component translates, and these files carry the
//! text between the two and the server.

mod bridge;
mod connection;
mod dispatcher;
mod error;
mod listing;
mod message;
mod offload;
mod outbox;
mod publisher;
mod remote;
mod rmcp_transport;
mod roots;
mod session;
mod stdio;
mod tool_list;

pub use self::{bridge::Bridge, connection::BuiltinConnection, message::MAX_MESSAGE_BYTES};
