//! Requests to the gateway, and what its answers mean.
//!
//! [`plain`] holds all that is known of plain mcpo's faults, and [`managed`] what `mcpo-tools up` adds
//! to mcpo's interface. [`Gateway`] and [`EditEffects`] choose between the two.

mod base_url;
mod client;
mod edit_effects;
mod effect;
pub mod failure;
mod handle;
pub mod managed;
mod overview;
pub mod plain;
pub mod probe;
mod report;
mod running;
mod spec;
mod status;
mod watch;

pub use self::base_url::BaseUrl;
pub use self::{
    client::{Freshness, json_body},
    edit_effects::EditEffects,
    effect::{Action, Effect},
    handle::Gateway,
    overview::Overview,
    report::Report,
    running::{Instance, Running},
    spec::read_catalog,
    status::Status,
    watch::{Seen, Watch},
};
