//! Process groups and sessions.

use std::{
    env, io,
    path::{Path, PathBuf},
};

use process_wrap::tokio::{CommandWrap, ProcessGroup};
use tokio::process::{ChildStdin, Command};

pub const CAN_FORK: bool = true;

pub fn grouped(command: &mut CommandWrap) -> &mut CommandWrap {
    command.wrap(ProcessGroup::leader())
}

/// How much of what was written to a child is still in the pipe. Zero where the system cannot say.
pub fn unread_bytes(stdin: &ChildStdin) -> u64 {
    rustix::io::ioctl_fionread(stdin).unwrap_or(0)
}

/// Runs this program again. On Linux that is this very version, even after an upgrade has replaced it.
pub fn own_program() -> io::Result<Command> {
    let link = Path::new("/proc/self/exe");
    Ok(program_at(&if link.exists() { link.into() } else { env::current_exe()? }))
}

/// Runs the release of this program that is at `path`.
pub fn program_at(path: &Path) -> Command {
    let mut command = Command::new(path);
    command.arg0("mcpo-tools");
    command
}

/// Leaves the terminal and the process group of whoever started this process.
pub fn detach() {
    let _ = rustix::process::setsid();
}

/// Where a Python virtual environment keeps a program.
pub fn venv_program(venv: &Path, name: &str) -> PathBuf {
    venv.join("bin").join(name)
}

/// The words that have the system's shell run a command line.
pub fn in_shell(line: &str) -> Vec<String> {
    ["/bin/sh", "-c", line].map(String::from).into()
}
