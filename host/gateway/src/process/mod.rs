//! The gateway as one process: how it starts and stops, runs in the background, is shared, and takes commands.

pub mod control;
pub mod detached;
pub mod lifecycle;
pub mod shared;
pub mod takeover;
