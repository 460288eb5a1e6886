//! The keeper and its server are in the gateway's job, which ends what is left. So it only finds and awaits the server.

use std::{
    env,
    ffi::OsString,
    fs::File,
    io,
    os::windows::io::{AsHandle, AsRawHandle, FromRawHandle},
    path::{Path, PathBuf},
    process::{self, Child, ExitCode},
};

use super::process::own_program;
use crate::{
    keeper::FLAG,
    process::{Group, Pipes},
};

/// What can be started with no interpreter named. The standard library quotes the arguments of the last two for `cmd.exe`.
const EXTENSIONS: [&str; 4] = ["com", "exe", "bat", "cmd"];

/// A keeper, in a job of its own.
pub struct Keeper(Group);

impl Keeper {
    /// The server inherits `variables`.
    pub async fn spawn(variables: Vec<(OsString, OsString)>) -> io::Result<(Self, Pipes)> {
        let mut command = own_program()?;
        command.arg(FLAG).env_clear().envs(variables);
        Group::spawn(command).map(|(group, pipes)| (Self(group), pipes))
    }

    /// Waits for the keeper's end, and gives its exit code.
    pub async fn wait(&mut self) -> Option<i32> {
        self.0.wait().await.ok()?.code()
    }

    /// Kills what is left in its job.
    pub fn kill(&mut self) {
        self.0.kill();
    }
}

/// Windows cannot fork, so this process is the one keeper. An `ExitCode` could hold only a byte of its code.
pub fn run_keepers(keep: fn(Vec<(OsString, OsString)>) -> i32) -> ExitCode {
    process::exit(keep(env::vars_os().collect()))
}

/// How a keeper's exit code says that its server ended.
pub fn describe(code: Option<i32>) -> String {
    format!("exit status {}", code.unwrap_or_default())
}

/// Makes this process a keeper. Returns its stdin, with no buffer, and its only handle on stdout.
pub fn take_over() -> io::Result<(File, File)> {
    let stdin = io::stdin().as_handle().try_clone_to_owned()?;
    // SAFETY: a keeper is given a stdout, and has no other use for it.
    Ok((stdin.into(), unsafe { File::from_raw_handle(io::stdout().as_raw_handle()) }))
}

/// Windows itself tries only `.exe`, but `npx` is `npx.cmd`. The server's own `PATH` counts, if it has one.
pub fn find_program(command: &str, variables: &[(String, String)]) -> PathBuf {
    let own = variables.iter().rfind(|(name, _)| name.eq_ignore_ascii_case("PATH"));
    let search_path = own.map(|(_, value)| OsString::from(value)).or_else(|| env::var_os("PATH")).unwrap_or_default();
    let places: Vec<PathBuf> = match Path::new(command).components().count() {
        1 => env::split_paths(&search_path).filter(|folder| folder.is_absolute()).map(|at| at.join(command)).collect(),
        _ => vec![command.into()],
    };
    let mut candidates = places.iter().flat_map(|place| EXTENSIONS.map(|kind| place.with_added_extension(kind)));
    candidates.find(|file| file.is_file()).unwrap_or_else(|| command.into())
}

/// Gives the server's exit code.
pub fn attend(mut server: Child) -> i32 {
    server.wait().ok().and_then(|status| status.code()).unwrap_or(1)
}
