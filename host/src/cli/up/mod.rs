//! `up`.

mod only_server;
mod start;

pub use self::start::{context, detach, remark_on_config, start, up};
