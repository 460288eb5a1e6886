//! A registry's `server.json`, which is a stranger's text.

mod inputs;
mod package;
mod server;

pub use self::{
    inputs::Need,
    server::{Offer, is_server_json, offer},
};
