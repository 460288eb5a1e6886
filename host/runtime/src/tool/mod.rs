//! The tools as values: their definitions, a call to one, who makes it, and what it returns.

mod call;
mod call_result;
mod catalog;
pub mod offer;
mod options;
mod outcome;
pub mod request;

pub use self::{
    call::{Call, MAX_PARAMETER_BYTES, too_large},
    call_result::CallResult,
    catalog::{Access, Tool, find, offered, tools},
    options::{CallOptions, Privilege},
    outcome::Outcome,
};
