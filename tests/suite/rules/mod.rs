//! A rule that is written binds on every route, or is refused.

mod imported;
mod replacing;
mod spelling;
mod status;
mod unknown_arguments;
mod changed_tools;
mod draw;
mod fixture;
mod keys;
mod late_roots;
mod letter_case;
mod model;
mod property;
mod replies;
mod resources;
mod route_table;
mod routes;
mod sources;
mod warnings;
mod why;
