//! A guest's HTTP requests: which of them may go, and how they are sent.

mod client;
mod event_reader;
mod masked_body;
mod network;
mod spec_cache;

pub use self::{
    client::GuestClient,
    event_reader::EventReader,
    network::{Hooks, Network},
    spec_cache::{CachedSpec, SpecHash},
};
