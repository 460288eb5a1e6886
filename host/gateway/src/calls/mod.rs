//! The one way to a server, for every adapter.

mod activity;
mod approvals;
mod asking;
pub mod caller_channel;
pub mod forwarding;
mod in_flight;
pub mod interactive_call;
pub mod metrics;
pub mod open_input_requests;
pub mod permit;
mod proposal;
pub mod request;
mod service;
pub mod status;

pub use self::{approvals::PendingView, service::CallService};
