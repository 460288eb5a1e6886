//! The built-in engine. `up` and `up_faults` hold what it shares with the mcpo engine, and
//! `scripts/check-interop` compares it with real mcpo, and runs it against third-party servers and checkers.

mod cancel;
mod generated;
mod pins;
mod progress;
mod remote;
mod stdio;
mod tools;
mod transit;
