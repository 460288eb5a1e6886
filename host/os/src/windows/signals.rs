//! Requests to stop.

use std::io;

use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};

/// Resolves on Ctrl-C, Ctrl-Break or the closing of the console, counted from this call on.
pub fn interruption() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = ctrl_c()?;
    let mut breaking = ctrl_break()?;
    let mut closing = ctrl_close()?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = breaking.recv() => {}
            _ = closing.recv() => {}
        }
    })
}
