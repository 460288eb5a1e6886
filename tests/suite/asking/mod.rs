//! A person is asked before a tool runs, and gets a server's own questions.

mod approval;
mod audit;
mod clients;
mod elicitation;
mod many_callers;
mod pending;
pub mod terminal;
