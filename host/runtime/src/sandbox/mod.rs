//! Runs the component, each time in a fresh instance that has only what it was granted.

mod calls;
mod codegen;
mod compiled;
mod component;
mod engine;
mod guest;
mod kept;
mod outbound;
mod per_call;
mod pool;
mod quota;
pub mod script;
mod search_indexes;
mod snapshot;
#[cfg(test)]
mod tests;
mod ticker;

pub use self::{
    component::{CallScope, Component, Finished},
    outbound::{EventReader, GuestClient},
};
