//! A REST service as an MCP server: its OpenAPI document gives the tools, a call's arguments give a request, and the
//! reply gives a result.

mod body;
mod document;
mod names;
mod operation;
mod parameters;
mod request;
mod response;
mod schema;
mod service;
mod style;
#[cfg(test)]
mod tests;

pub use self::{
    parameters::Fixed,
    request::make_request,
    response::{HEADERS_KEY, failure, read_response},
    service::read_document,
};
