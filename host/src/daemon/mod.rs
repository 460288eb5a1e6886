//! The managed gateway: one real mcpo process for each server, behind one port.

mod front_door;
mod gateway;
mod server;
mod supervisor;

pub use self::{gateway::Gateway, server::Launcher};
