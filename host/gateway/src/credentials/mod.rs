//! Credentials that a command prints: a secret's, or an entry's `headersHelper`.

pub mod commands;
mod resolving;
