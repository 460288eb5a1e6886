//! Translates between MCP and mcpo's HTTP interface: the interface `bridge` of `wit/seam`.

mod content;
mod generated;
mod listing;
mod request;
mod response;

pub use self::{
    listing::{next_page, publish},
    request::{fit, mirrored},
    response::{render, render_lists},
};
pub use crate::catalog::pins::changes;
