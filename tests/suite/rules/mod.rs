//! A rule that is written binds on every route, or is refused.

mod imported;
mod replacing;
mod spelling;
mod status;
mod unknown_arguments;
