//! The command line. It is public only for the binary, and is no part of the Rust API.

mod approve;
mod args;
mod browse;
mod call;
mod client_rules;
mod clients;
mod connect;
mod control;
mod demo;
mod diagnose;
mod doctor;
mod exit;
mod history;
mod import;
mod input;
mod keys;
mod logging;
mod login;
mod manage;
mod output;
mod pending;
mod print;
mod registry;
mod run;
mod save;
mod script;
mod secret;
mod serve;
mod session;
mod terminal;
mod up;
mod up_flags;
mod versions;
mod worker;

pub use self::run::main;
