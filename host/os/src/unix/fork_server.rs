//! Starts keepers, as forks of one idle process. Each new run of this program relocates over a megabyte of its data,
//! and forks share those pages. A keeper needs nothing of the fork server once it runs.

use std::{
    env,
    ffi::OsString,
    io::{self, BufReader, Write},
    os::{
        fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd},
        unix::net::UnixStream,
    },
    process::{self, ExitCode, Stdio},
    time::Duration,
};

use rustix::{
    io::{FdFlags, fcntl_setfd},
    net::{RecvFlags, SendFlags},
    process::{Pid, Signal, getpid, kill_process_group, setpgid},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{ChildStderr, ChildStdin, ChildStdout},
    sync::Mutex,
    time::timeout,
};

use super::{descriptors, process::own_program};
use crate::{keeper::FLAG, process::Pipes, variables::is_base};

const START_TIME: Duration = Duration::from_secs(30);

/// This process's fork server, once it has needed one. The fork server ends when this socket closes.
static FORK_SERVER: Mutex<Option<UnixStream>> = Mutex::const_new(None);

/// A keeper, which leads a process group of its own.
pub struct Keeper {
    id: Pid,
    /// Brings the keeper its variables. The keeper answers with its process id, and at last with its exit code.
    channel: tokio::net::UnixStream,
    code: Option<i32>,
}

impl Keeper {
    /// An unconfined server inherits `variables`.
    pub async fn spawn(variables: Vec<(OsString, OsString)>) -> io::Result<(Self, Pipes)> {
        // The lock is held until the keeper has answered, so requests never fill the socket.
        let mut fork_server = FORK_SERVER.lock().await;
        let (its_stdin, stdin) = io::pipe()?;
        let (stdout, its_stdout) = io::pipe()?;
        let (stderr, its_stderr) = io::pipe()?;
        let (channel, its_channel) = UnixStream::pair()?;
        request(&mut fork_server, &[its_stdin.as_fd(), its_stdout.as_fd(), its_stderr.as_fd(), its_channel.as_fd()])?;
        drop(its_channel);

        channel.set_nonblocking(true)?;
        let mut channel = tokio::net::UnixStream::from_std(channel)?;
        let greeting = async {
            let id = channel.read_i32().await?;
            // A number below 1 is the error of `fork`.
            let id = Pid::from_raw(id.max(0)).ok_or_else(|| io::Error::from_raw_os_error(-id))?;
            channel.write_all(&serde_json::to_vec(&variables)?).await?;
            channel.shutdown().await.map(|()| id)
        };
        let id = timeout(START_TIME, greeting).await.inspect_err(|_| *fork_server = None)??;
        let pipes = Pipes {
            stdin: ChildStdin::from_std(OwnedFd::from(stdin).into())?,
            stdout: ChildStdout::from_std(OwnedFd::from(stdout).into())?,
            stderr: ChildStderr::from_std(OwnedFd::from(stderr).into())?,
        };
        Ok((Self { id, channel, code: None }, pipes))
    }

    /// Waits for the keeper's end. It has no exit code if it was killed.
    pub async fn wait(&mut self) -> Option<i32> {
        while let Ok(code) = self.channel.read_u8().await {
            self.code = Some(code.into());
        }
        self.code
    }

    /// Kills what is left in its group. The group's id is safe to use for as long as anything is.
    pub fn kill(&mut self) {
        let _ = kill_process_group(self.id, Signal::KILL);
    }
}

/// Sends a keeper's stdin, stdout, stderr and channel to the fork server, or to a new one if that has gone.
fn request(fork_server: &mut Option<UnixStream>, ends: &[BorrowedFd; 4]) -> io::Result<()> {
    let send = |socket: &UnixStream| descriptors::send(socket, ends, SendFlags::DONTWAIT);
    if fork_server.as_ref().is_some_and(|socket| send(socket).is_ok()) {
        return Ok(());
    }
    let (socket, its_stdin) = UnixStream::pair()?;
    let mut command = own_program()?;
    command.arg(FLAG).env_clear().envs(env::vars_os().filter(|(name, _)| is_base(&name.to_string_lossy())));
    command.stdin(OwnedFd::from(its_stdin)).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn()?;
    send(fork_server.insert(socket))
}

/// The fork server's whole life. Each fork runs `keep`, which gives an exit code.
#[expect(unsafe_code, reason = "this process has one thread, and sets no handler of its own")]
pub fn run_keepers(keep: fn(Vec<(OsString, OsString)>) -> i32) -> ExitCode {
    // The system then reaps each keeper.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
    while let Some([stdin, stdout, stderr, channel]) = descriptors::receive(io::stdin(), RecvFlags::empty()) {
        let mut channel = UnixStream::from(channel);
        match unsafe { libc::fork() } {
            -1 => {
                let error = io::Error::last_os_error().raw_os_error().unwrap_or_default();
                let _ = channel.write_all(&(-error).to_be_bytes());
            }
            0 => {
                unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
                for (pipe, number) in [stdin, stdout, stderr].into_iter().zip(0..) {
                    if unsafe { libc::dup2(pipe.as_raw_fd(), number) } < 0 {
                        return ExitCode::FAILURE;
                    }
                }
                let Ok(variables) = greet(&channel) else { return ExitCode::FAILURE };
                let code = keep(variables);
                let _ = channel.write_all(&[code as u8]);
                process::exit(code);
            }
            _ => {}
        }
    }
    ExitCode::SUCCESS
}

/// Tells the gateway of this keeper, and gives the variables that it sends.
fn greet(mut channel: &UnixStream) -> io::Result<Vec<(OsString, OsString)>> {
    fcntl_setfd(channel, FdFlags::CLOEXEC)?;
    setpgid(None, None)?;
    channel.write_all(&getpid().as_raw_nonzero().get().to_be_bytes())?;
    Ok(serde_json::from_reader(BufReader::new(channel))?)
}
