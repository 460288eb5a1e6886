//! A server's children can leave its process group, and a gateway that is killed can signal no one. So
//! the keeper adopts orphans, and ends them all once the server has ended or its stdin has closed.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    os::fd::{AsFd, FromRawFd},
    path::PathBuf,
    process::{self, Child},
    thread,
    time::Duration,
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    io::Errno,
    process::{Pid, Signal, WaitOptions, getpid, kill_process, wait},
};

use super::ancestors::parent_of;
pub use super::fork_server::{Keeper, run_keepers};

/// MCP's order for stopping a server is to close its stdin, then SIGTERM, then SIGKILL.
const CLOSING_TIME: Duration = Duration::from_millis(500);
const TERMINATING_TIME: Duration = Duration::from_secs(2);
const KILLING_TIME: Duration = Duration::from_secs(1);
const KILLING_ROUNDS: u32 = 50;
/// As in a shell.
const SIGNALLED: i32 = 128;

/// How a keeper's exit code says that its server ended.
pub fn describe(code: Option<i32>) -> String {
    match code {
        Some(code) if (SIGNALLED + 1..SIGNALLED + 32).contains(&code) => format!("signal {}", code - SIGNALLED),
        Some(code) => format!("exit status {code}"),
        None => "its keeper was killed".into(),
    }
}

/// Makes this process a keeper. Returns its stdin, with no buffer, and its only handle on stdout.
pub fn take_over() -> io::Result<(File, File)> {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(getpid()));
    let stdin = io::stdin().as_fd().try_clone_to_owned()?;
    #[expect(unsafe_code, reason = "a keeper is given a stdout, and has no other use for it")]
    Ok((stdin.into(), unsafe { File::from_raw_fd(1) }))
}

/// Here the system itself searches `PATH`.
pub fn find_program(command: &str, _variables: &[(String, String)]) -> PathBuf {
    command.into()
}

/// Returns once the server and all that it started have ended.
pub fn attend(server: Child) -> i32 {
    let server = Pid::from_child(&server);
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
    code
}

/// Returns once the gateway's end of stdin has closed, without reading from it.
fn await_hangup() {
    let stdin = io::stdin();
    while poll(&mut [PollFd::new(&stdin, PollFlags::HUP)], None) == Err(Errno::INTR) {}
}

/// Reaps children until the server is among them.
fn await_end(server: Pid) -> i32 {
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == server => {
                let signalled = status.terminating_signal().map(|signal| SIGNALLED + signal);
                return status.exit_status().or(signalled).unwrap_or(1);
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

/// The descendants of this process. Fails where there is no `/proc`.
fn descendants() -> io::Result<Vec<Pid>> {
    let mut children: BTreeMap<i32, Vec<i32>> = BTreeMap::new();
    for entry in fs::read_dir("/proc")?.flatten() {
        let Some(pid) = entry.file_name().to_str().and_then(|name| name.parse().ok()) else { continue };
        if let Some(parent) = parent_of(pid) {
            children.entry(parent).or_default().push(pid);
        }
    }
    let mut found = Vec::new();
    let mut unvisited = vec![getpid().as_raw_nonzero().get()];
    while let Some(parent) = unvisited.pop() {
        let below = children.remove(&parent).unwrap_or_default();
        found.extend(below.iter().copied().filter_map(Pid::from_raw));
        unvisited.extend(below);
    }
    Ok(found)
}
