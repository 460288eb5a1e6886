//! The built-in engine. `up` and `up_faults` hold what it shares with the mcpo engine, and
//! `scripts/check-interop` holds it against real mcpo and other people's servers and checkers.

mod cancel;
mod generated;
mod pins;
mod progress;
mod remote;
mod stdio;
mod tools;
mod transit;
