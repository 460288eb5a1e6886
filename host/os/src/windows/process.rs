//! Job objects and consoles.

use std::{
    env, io,
    os::windows::io::AsRawHandle,
    path::{Path, PathBuf},
};

use process_wrap::tokio::{CommandWrap, CreationFlags, JobObject, KillOnDrop};
use tokio::process::{ChildStdin, Command};
use windows_sys::Win32::{
    Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation},
    System::{Console::FreeConsole, Threading::CREATE_NO_WINDOW},
};

pub const CAN_FORK: bool = false;

/// The system ends all of a job when its handle closes, and so even when this process is killed.
/// The child's hidden console is its own, so Ctrl-C in ours does not reach it.
pub fn grouped(command: &mut CommandWrap) -> &mut CommandWrap {
    command.wrap(CreationFlags(CREATE_NO_WINDOW)).wrap(KillOnDrop).wrap(JobObject)
}

/// Windows does not tell the writer of a pipe how much is still in it.
pub fn unread_bytes(_: &ChildStdin) -> u64 {
    0
}

/// Runs this program again.
pub fn own_program() -> io::Result<Command> {
    Ok(program_at(&env::current_exe()?))
}

/// Runs the release of this program that is at `path`.
pub fn program_at(path: &Path) -> Command {
    // A child inherits every handle that allows it, and a detached one would hold our caller's pipes open.
    for handle in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
        // SAFETY: for a handle that is not valid, the call only fails.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
    Command::new(path)
}

/// Leaves the console of whoever started this process.
pub fn detach() {
    // SAFETY: a detached process has no standard handle that is the console's.
    unsafe { FreeConsole() };
}

/// Where a Python virtual environment keeps a program.
pub fn venv_program(venv: &Path, name: &str) -> PathBuf {
    venv.join("Scripts").join(name).with_extension("exe")
}

/// The words that have the system's shell run a command line.
pub fn in_shell(line: &str) -> Vec<String> {
    ["cmd.exe", "/d", "/c", line].map(String::from).into()
}
