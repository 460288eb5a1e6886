//! The small process between the gateway and a server, which leaves nothing of that server behind.
//! The server inherits the keeper's pipes, so no message passes through here.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, Read},
    path::{self, PathBuf},
    process::{Child, Command, ExitCode, Stdio},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use crate::{
    confinement::Confinement,
    enforce,
    system::keeper::{attend, run_keepers, take_over},
};

pub use crate::system::keeper::{Keeper, describe, find_program};

/// The first argument that makes this program run keepers.
pub const FLAG: &str = "--keep";
/// The longest that a keeper outlasts its stdin or its server.
pub const STOP_TIME: Duration = Duration::from_secs(4);
/// As in a shell.
pub const CANNOT_RUN: i32 = 127;

/// What to run. It comes on stdin, so that the server's variables have no effect on the keeper.
#[derive(Clone, Deserialize, Serialize)]
pub struct SpawnSpec {
    pub command: String,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
    /// Whether its stdin is to be empty, as for a program that is no server.
    pub reads_nothing: bool,
    /// With this, `env` is all of its environment.
    pub confinement: Option<Confinement>,
}

impl SpawnSpec {
    /// Widens its confinement.
    pub fn allow(&mut self, read: impl IntoIterator<Item = PathBuf>, write: impl IntoIterator<Item = PathBuf>) {
        if let Some(confinement) = &mut self.confinement {
            confinement.read.extend(read);
            confinement.write.extend(write);
        }
    }

    /// With its length first, since the keeper must read nothing that is meant for the server.
    pub fn encode(&self) -> io::Result<Vec<u8>> {
        let json = serde_json::to_vec(self)?;
        Ok([&(json.len() as u64).to_le_bytes(), &json[..]].concat())
    }

    fn receive(mut stdin: File) -> io::Result<Self> {
        let mut length = [0; 8];
        let mut json = Vec::new();
        stdin.read_exact(&mut length)?;
        stdin.take(u64::from_le_bytes(length)).read_to_end(&mut json)?;
        Ok(serde_json::from_slice(&json)?)
    }
}

/// What this program does when it is started with [`FLAG`].
pub fn main() -> ExitCode {
    run_keepers(keep)
}

/// A keeper's whole life. Gives its server's exit code.
fn keep(inherited: Vec<(OsString, OsString)>) -> i32 {
    match start(inherited) {
        Ok((server, _temporary_folder)) => attend(server),
        Err(error) => {
            eprintln!("{error}");
            CANNOT_RUN
        }
    }
}

fn start(inherited: Vec<(OsString, OsString)>) -> io::Result<(Child, Option<enforce::TemporaryFolder>)> {
    // The gateway learns of the server's end from the end of its stdout, so no copy may stay here.
    let (stdin, stdout) = take_over()?;
    let spec = SpawnSpec::receive(stdin)?;
    let mut command = Command::new(find_program(&spec.command, &spec.env));
    command.env_clear().envs(inherited);
    let confine = |confinement| enforce::confine(confinement, &spec.env, command.env_clear());
    let temporary_folder = spec.confinement.map(confine).transpose()?;
    if let Some(cwd) = &spec.cwd {
        command.current_dir(cwd);
    }
    if spec.reads_nothing {
        command.stdin(Stdio::null());
    }
    let spawned = command.args(spec.args).envs(spec.env).stdout(stdout).spawn();
    spawned.map(|server| (server, temporary_folder)).map_err(|error| {
        let was_sought = error.kind() == io::ErrorKind::NotFound && !spec.command.contains(path::is_separator);
        let advice = if was_sought {
            ". It is not on the gateway's PATH: install it, or add its folder to gateway.path"
        } else {
            ""
        };
        io::Error::other(format!("cannot run {}: {error}{advice}", spec.command))
    })
}
