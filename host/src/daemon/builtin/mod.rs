//! The built-in engine. rmcp runs the protocol, the component translates, and these files carry the
//! text between the two and the server.

mod aside;
mod bridge;
mod link;
mod listing;
mod local;
mod mailbox;
mod message;
mod publisher;
mod remote;
mod run;
mod session;
mod trouble;

pub use self::{bridge::Bridge, run::Run};
