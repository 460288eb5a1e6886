//! The gateway of `up`: the long-running process that owns the servers, and answers mcpo's HTTP interface. Code belongs
//! here if it concerns running servers or their callers. What an entry, a spec or a reply means is the component's job.
//!
//! `routes`, `passthrough`, `toolsets` and `page` turn HTTP into requests for the one call service in `calls`. The service gets the
//! caller's instance from `servers`, and the instance speaks to its server through `upstream`.

mod calls;
mod confine;
mod context;
mod credentials;
mod environment;
pub mod page;
mod passthrough;
mod process;
pub mod routes;
mod servers;
mod settings;
mod toolsets;
pub mod trial;
mod upstream;
mod users;

pub use self::{
    calls::{PendingView, interactive_call, request::Caller},
    confine::{credential_variables, refusals},
    context::GatewayContext,
    process::{
        control, detached,
        lifecycle::{Gateway, Listen, Stop},
        shared, takeover,
    },
    routes::{GatewayState, Presentation},
    servers::{diff, review, rulebook},
    upstream::MAX_MESSAGE_BYTES,
    users::{registry::Users, user::User},
};
