//! The one way to a server, for every adapter.

mod activity;
mod service;

pub use self::service::CallService;
