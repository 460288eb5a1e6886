//! `/@mcp/NAME`: one server as itself, over streamable HTTP. It is an adapter of the call service, and passes each
//! message on as text, since rmcp's own types would change what they do not know.

mod exchange;
mod follow;
mod introduction;
mod lookalikes;
mod outlet;
mod session;
mod sessions;
mod stateless;
mod stateless_roots;

pub use self::{outlet::refusal, sessions::Sessions, stateless::Stateless};
