//! A rule that is written binds on every route, or is refused.

mod changed_tools;
mod draw;
mod fixture;
mod imported;
mod keys;
mod late_roots;
mod letter_case;
mod model;
mod property;
mod replacing;
mod replies;
mod resources;
mod route_table;
mod routes;
mod sources;
mod spelling;
mod status;
mod unknown_arguments;
mod warnings;
mod why;
