//! The tools and the steps around an edit, run natively on a fake platform.

mod calls;
mod edits;
mod fake;
mod follow;
mod kinds;
mod launch;
mod listing;
mod memory;
mod people;
