//! The gateway of `up`: a supervisor for the servers, one front door, and two engines behind it.

mod activity;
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
mod passes;
mod protected;
mod replies;
mod reporting;
mod server;
pub mod shared;
mod supervisor;

pub use self::{front_door::FrontDoor, gateway::Gateway, launcher::Launcher};
