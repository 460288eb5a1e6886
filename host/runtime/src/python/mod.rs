//! Python, pip and the real mcpo: all that is installed and run outside the sandbox.

mod install;
mod interpreter;
mod process;
mod runtime;

pub use self::{
    install::{install, prove},
    process::Process,
    runtime::Runtime,
};
