//! The tools as values: their definitions, a call to one, who makes it, and what it returns.

mod call;
mod called;
mod caller;
mod catalog;
mod outcome;
pub mod request;

pub use self::{
    call::{Call, MAX_PARAMETER_BYTES, too_large},
    called::Called,
    caller::{Caller, Privilege},
    catalog::{Access, Tool, find, offered, tools},
    outcome::Outcome,
};
