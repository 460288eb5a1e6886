//! Runs the component, each time in a fresh instance that has only what it was granted.

mod calls;
mod compiled;
mod component;
mod engine;
mod guest;
mod network;
mod pool;
mod quota;
pub mod script;
#[cfg(test)]
#[cfg(feature = "cli")]
mod tests;
mod ticker;

pub use self::component::{CallScope, Component, Finished};
