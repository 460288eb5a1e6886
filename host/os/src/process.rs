//! Child processes.

use std::{
    io,
    process::{ExitStatus, Stdio},
};

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

use crate::system::process::grouped;

pub use crate::system::process::{CAN_FORK, detach, own_program, unread_bytes, venv_program};

/// A child in a process group of its own, so that Ctrl-C reaches it only through this process.
pub struct Group {
    child: Box<dyn ChildWrapper>,
    kill_on_drop: bool,
}

pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

impl Group {
    pub fn spawn(mut command: Command) -> io::Result<(Self, Pipes)> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = grouped(&mut CommandWrap::from(command)).spawn()?;
        let pipes = Pipes {
            stdin: child.stdin().take().ok_or(io::ErrorKind::BrokenPipe)?,
            stdout: child.stdout().take().ok_or(io::ErrorKind::BrokenPipe)?,
            stderr: child.stderr().take().ok_or(io::ErrorKind::BrokenPipe)?,
        };
        Ok((Self { child, kill_on_drop: false }, pipes))
    }

    /// From now until the child has been waited for, dropping this kills the whole group.
    pub fn kill_on_drop(&mut self) {
        self.kill_on_drop = true;
    }

    /// Kills what is left in the group. Its id is safe to use for as long as anything is.
    pub fn kill(&mut self) {
        let _ = self.child.start_kill();
    }

    /// Waits for the child itself, whatever it leaves behind.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.child.inner_mut().wait().await?;
        // The system may now give the group's id to another.
        self.kill_on_drop = false;
        Ok(status)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if self.kill_on_drop {
            self.kill();
        }
    }
}
