//! Child processes.

use std::{
    env, io,
    path::{self, Path, PathBuf},
    process::{ExitStatus, Stdio},
};

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

use crate::{
    files::same_file,
    system::process::{grouped, program_at},
};

pub use crate::system::process::{CAN_FORK, detach, in_shell, own_program, unread_bytes, venv_program};

/// The path by which this program was started. An upgrade replaces the file there, or points a link there to a new one.
pub struct InstalledProgram(Option<PathBuf>);

impl InstalledProgram {
    /// Call this as the process starts, while the path still leads to the running file.
    pub fn find() -> Self {
        let Ok(running) = env::current_exe() else { return Self(None) };
        let name = PathBuf::from(env::args_os().next().unwrap_or_default());
        let search_path = env::var_os("PATH").unwrap_or_default();
        let on_search_path = env::split_paths(&search_path).map(|folder| folder.join(&name));
        // Whoever starts a program may give it any name, so a path counts only if it leads to the running file.
        let started_by = on_search_path.chain([name.clone()]).find(|path| same_file(path, &running));
        Self(path::absolute(started_by.unwrap_or(running)).ok())
    }

    /// The path by which the program was started, which leads to the next release too if it is a link.
    pub fn path(&self) -> Option<&Path> {
        self.0.as_deref()
    }

    /// Runs the release that is installed now, or this one if none is.
    pub fn command(&self) -> io::Result<Command> {
        self.0.as_deref().filter(|path| path.is_file()).map_or_else(own_program, |path| Ok(program_at(path)))
    }
}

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
