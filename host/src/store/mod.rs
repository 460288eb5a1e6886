//! All that is kept on disk.

mod audit;
pub mod connecting;
mod home;
pub mod keys;
mod logs;
mod record;
mod results;
mod stage;

pub use self::{
    audit::Audit,
    home::Home,
    logs::Log,
    record::{Claim, Published, Record},
    results::{Results, Stored},
    stage::Stage,
};
