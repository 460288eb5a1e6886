//! The one way to a server, for every adapter.

mod activity;
mod approvals;
mod asking;
mod forwarding;
mod service;
mod status;

pub use self::{asking::PendingView, service::CallService};
