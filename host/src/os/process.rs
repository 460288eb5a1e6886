//! Child processes.

use std::{
    env, io,
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
};

use process_wrap::tokio::{ChildWrapper, CommandWrap, ProcessGroup};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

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
        let mut child = CommandWrap::from(command).wrap(ProcessGroup::leader()).spawn()?;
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

/// How much of what was written to a child is still in the pipe. Zero where the system cannot say.
pub fn unread_bytes(stdin: &ChildStdin) -> u64 {
    rustix::io::ioctl_fionread(stdin).unwrap_or(0)
}

/// Runs this program again. On Linux that is this very version, even after an upgrade has replaced it.
pub fn own_program() -> io::Result<Command> {
    let link = Path::new("/proc/self/exe");
    let mut command = Command::new(if link.exists() { link.into() } else { env::current_exe()? });
    command.arg0("mcpo-tools");
    Ok(command)
}

/// Leaves the terminal and the process group of whoever started this process.
pub fn detach() {
    let _ = rustix::process::setsid();
}

/// Where a Python virtual environment keeps a program.
pub fn venv_program(venv: &Path, name: &str) -> PathBuf {
    venv.join("bin").join(name)
}
