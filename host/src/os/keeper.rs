//! The small process between the gateway and a server, which leaves nothing of that server behind.
//!
//! A server's children can leave its process group, and a gateway that is killed can signal no one. So
//! the keeper adopts orphans, and ends them all once the server has ended or its stdin has closed. The
//! server inherits the keeper's pipes, so no message passes through here.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Read},
    os::{
        fd::{AsFd, FromRawFd, OwnedFd},
        unix::process::ExitStatusExt,
    },
    path::PathBuf,
    process::{self, Command, ExitCode, ExitStatus},
    thread,
    time::Duration,
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    io::Errno,
    process::{Pid, Signal, WaitOptions, getpid, kill_process, wait},
};
use serde::{Deserialize, Serialize};

use super::{ancestors::parent_of, cell::Cell, enforce, process::own_program};

/// The first argument that makes this program a keeper.
pub const FLAG: &str = "--keep";
/// MCP's order for stopping a server is to close its stdin, then SIGTERM, then SIGKILL.
const CLOSING_TIME: Duration = Duration::from_millis(500);
const TERMINATING_TIME: Duration = Duration::from_secs(2);
const KILLING_TIME: Duration = Duration::from_secs(1);
const KILLING_ROUNDS: u32 = 50;
/// The longest that a keeper outlasts its stdin or its server.
pub const STOP_TIME: Duration = Duration::from_secs(4);
/// As in a shell.
const CANNOT_RUN: u8 = 127;
const SIGNALLED: i32 = 128;

/// What to run. It comes on stdin, so that the server's variables have no effect on the keeper.
#[derive(Deserialize, Serialize)]
pub struct Order {
    pub command: String,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
    /// With this, `env` is all of its environment.
    pub cell: Option<Cell>,
}

impl Order {
    /// Widens its cell.
    pub fn allow(&mut self, read: impl IntoIterator<Item = PathBuf>, write: impl IntoIterator<Item = PathBuf>) {
        if let Some(cell) = &mut self.cell {
            cell.read.extend(read);
            cell.write.extend(write);
        }
    }

    /// With its length first, since the keeper must read nothing that is meant for the server.
    pub fn encode(&self) -> io::Result<Vec<u8>> {
        let json = serde_json::to_vec(self)?;
        Ok([&(json.len() as u64).to_le_bytes(), &json[..]].concat())
    }

    fn receive() -> io::Result<Self> {
        let mut stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let (mut length, mut json) = ([0; 8], Vec::new());
        stdin.read_exact(&mut length)?;
        stdin.take(u64::from_le_bytes(length)).read_to_end(&mut json)?;
        Ok(serde_json::from_slice(&json)?)
    }
}

/// The command that starts a keeper. The server's name is there for `ps`.
pub fn command(server: &str) -> io::Result<tokio::process::Command> {
    let mut command = own_program()?;
    command.args([FLAG, server]);
    Ok(command)
}

/// How a keeper's status says that its server ended.
pub fn describe(status: ExitStatus) -> String {
    match (status.code(), status.signal()) {
        (Some(code), _) if (SIGNALLED + 1..SIGNALLED + 32).contains(&code) => format!("signal {}", code - SIGNALLED),
        (Some(code), _) => format!("exit status {code}"),
        (None, signal) => format!("signal {}", signal.unwrap_or_default()),
    }
}

/// The keeper's whole life. It exits as its server did.
pub fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(getpid()));
    let server = match Order::receive().and_then(start) {
        Ok(server) => server,
        Err(error) => {
            eprintln!("{error}");
            return CANNOT_RUN.into();
        }
    };
    thread::spawn(move || {
        await_hangup();
        thread::sleep(CLOSING_TIME);
        end_all(Some(server));
    });
    let code = await_end(server);
    if !matches!(wait(WaitOptions::NOHANG), Err(Errno::CHILD)) {
        thread::spawn(|| end_all(None));
        while !matches!(wait(WaitOptions::empty()), Err(Errno::CHILD)) {}
    }
    code.into()
}

fn start(order: Order) -> io::Result<Pid> {
    // The gateway learns of the server's end from the end of its stdout, so no copy may stay here.
    #[expect(unsafe_code, reason = "a keeper is given a stdout, and has no other use for it")]
    let stdout = unsafe { OwnedFd::from_raw_fd(1) };
    let mut command = Command::new(&order.command);
    if let Some(cell) = &order.cell {
        enforce::enclose(cell, command.env_clear())?;
    }
    if let Some(cwd) = &order.cwd {
        command.current_dir(cwd);
    }
    match command.args(order.args).envs(order.env).stdout(stdout).spawn() {
        Ok(child) => Ok(Pid::from_child(&child)),
        Err(error) => Err(io::Error::other(format!("cannot run {}: {error}", order.command))),
    }
}

/// Returns once the gateway's end of stdin has closed, without reading from it.
fn await_hangup() {
    let stdin = io::stdin();
    while poll(&mut [PollFd::new(&stdin, PollFlags::HUP)], None) == Err(Errno::INTR) {}
}

/// Reaps children until the server is among them.
fn await_end(server: Pid) -> u8 {
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == server => {
                let signalled = status.terminating_signal().map(|signal| SIGNALLED + signal);
                return status.exit_status().or(signalled).unwrap_or(1) as u8;
            }
            Err(Errno::CHILD) => return 1,
            _ => {}
        }
    }
}

/// The main thread ends the process as soon as it has no child left, which cuts this short.
fn end_all(server: Option<Pid>) -> ! {
    let send = |signal| {
        for pid in descendants().unwrap_or_else(|_| Vec::from_iter(server)) {
            let _ = kill_process(pid, signal);
        }
    };
    send(Signal::TERM);
    thread::sleep(TERMINATING_TIME);
    for _ in 0..KILLING_ROUNDS {
        send(Signal::KILL);
        thread::sleep(KILLING_TIME / KILLING_ROUNDS);
    }
    process::exit(1)
}

/// It fails where there is no `/proc`.
fn descendants() -> io::Result<Vec<Pid>> {
    let mut children: BTreeMap<i32, Vec<i32>> = BTreeMap::new();
    for entry in fs::read_dir("/proc")?.flatten() {
        let Some(pid) = entry.file_name().to_str().and_then(|name| name.parse().ok()) else { continue };
        if let Some(parent) = parent_of(pid) {
            children.entry(parent).or_default().push(pid);
        }
    }
    let (mut found, mut unvisited) = (Vec::new(), vec![getpid().as_raw_nonzero().get()]);
    while let Some(parent) = unvisited.pop() {
        let below = children.remove(&parent).unwrap_or_default();
        found.extend(below.iter().copied().filter_map(Pid::from_raw));
        unvisited.extend(below);
    }
    Ok(found)
}
