//! Translates between MCP and mcpo's HTTP interface: the interface `translate` of `wit/internal`.

mod content;
mod generated;
mod listing;
mod request;
mod response;

pub use self::{
    listing::{next_page, publish},
    request::{check_arguments, fit, mirrored},
    response::{render, render_lists},
};
pub use crate::catalog::pins::changes;
