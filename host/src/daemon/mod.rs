//! The gateway of `up`.
//!
//! [`routes`] turns HTTP into requests for the one call service in [`call`]. That asks the [`supervisor`] for the
//! [`entry`] of a server, and the entry for the caller's [`instance`], which keeps a [`connection`] to the server.

mod builtin;
mod call;
mod confine;
mod connection;
pub mod control;
mod definition;
pub mod detached;
pub mod diagnosis;
mod direct;
mod directory;
mod disconnect;
mod entry;
mod gateway;
mod instance;
mod launcher;
mod mcpo_engine;
mod metrics;
mod open_questions;
mod page_auth;
mod people;
mod placement;
mod presence;
mod protected;
mod recipients;
mod request;
mod return_path;
pub mod routes;
mod server_log;
mod settings;
pub mod shared;
mod sign_in;
mod start_context;
mod startup_clock;
mod supervisor;
mod writable;

pub use self::{
    builtin::MAX_MESSAGE_BYTES,
    call::PendingView,
    gateway::{Gateway, Listen, Stop},
    launcher::Launcher,
    people::{People, User},
    request::Caller,
    routes::{Allowed, GatewayState, Presentation},
};
