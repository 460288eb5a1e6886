//! Runs the built component in wasmtime, through the binary and the library, against the real mcpo.
//! Mocks stand in only for faults that mcpo cannot produce.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod asking;
mod backups;
mod builtin;
mod caller;
mod calls;
mod cli;
mod component;
#[cfg(target_os = "linux")]
mod confine;
mod connect;
mod dialects;
mod direct;
mod docs;
mod edits;
mod errors;
mod files;
mod finding;
mod first_try;
mod formats;
mod gateway_section;
mod hostile;
mod imports;
mod install;
#[cfg(target_os = "linux")]
mod isolation;
mod layers;
mod lazy;
mod library;
mod listing;
mod logging;
mod no_ceremony;
mod orders;
mod policy;
mod projects;
mod protocol_number;
mod proxy;
mod registry;
mod reload;
mod remote;
mod replicas;
mod resources;
mod rest;
mod results;
mod rules;
mod scripts;
mod secrets;
mod serve;
mod serve_http;
mod sharing;
mod shell;
mod support;
mod takeover;
mod team;
mod trust;
mod up;
mod up_faults;
mod versions;
