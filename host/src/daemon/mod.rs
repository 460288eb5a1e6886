//! The gateway of `up`: a supervisor for the servers, one front door, and two engines behind it.

mod builtin;
mod confine;
pub mod control;
mod crowd;
mod engine;
mod exchange;
mod front_door;
mod gateway;
mod journal;
mod launcher;
mod mcpo;
mod pages;
mod protected;
mod reporting;
mod server;
pub mod shared;
mod supervisor;

pub use self::{gateway::Gateway, launcher::Launcher};
