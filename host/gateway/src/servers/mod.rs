//! The servers that run. The [`supervisor`] keeps an [`entry`] for each server of the config, an entry has an
//! [`instance`] for each group of callers, and an instance keeps one [`connection`] at a time.

pub mod connection;
pub mod definition;
pub mod diff;
pub mod directory;
pub mod disconnect;
pub mod entry;
pub mod event_router;
pub mod instance;
pub mod placement;
pub mod review;
pub mod rulebook;
pub mod server_log;
pub mod start_context;
pub mod startup_clock;
pub mod supervisor;
pub mod usage;
pub mod variables;
