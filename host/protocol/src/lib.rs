//! The messages between clients, the gateway and servers: JSON-RPC envelopes, lines of JSON, and the events of a call.
//! Code belongs here if both ends of a connection need it. JSON stays text, so that it crosses unchanged.

pub mod approval;
pub mod batch;
pub mod client_info;
pub mod clock;
pub mod envelope;
pub mod event;
pub mod indent;
pub mod lines;
pub mod raw_object;
pub mod rpc;
pub mod trace;
pub mod variables;
pub mod versions;
