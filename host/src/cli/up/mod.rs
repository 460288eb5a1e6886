//! `up`.

mod only_server;
mod start;

pub use self::start::{detach, launcher, remark_on_config, start, up};
