//! The interpreter that mcpo lives in.

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process_group};
use serde::Serialize;
use tokio::process::Command;

use super::{child_environment, each_line, tail};
use crate::{handle::Host, outcome::Fault};

const MIN_VERSION: [u32; 2] = [3, 11];
const SYSTEM_NAMES: [&str; 6] = ["python3", "python3.14", "python3.13", "python3.12", "python3.11", "python"];
const QUERY_TIME: Duration = Duration::from_secs(30);
pub const TAIL_CHARS: usize = 4000;

#[derive(Clone)]
pub struct Python {
    pub path: PathBuf,
    environment: Vec<(OsString, OsString)>,
}

/// How a run ended.
#[derive(Default, Serialize)]
pub struct Output {
    pub exit_code: Option<i32>,
    pub stdout_tail: String,
    pub stderr_tail: String,
}

/// The numbers of `3.11.7` or `0.0.20rc1`.
pub fn version_numbers(version: &str) -> Vec<u32> {
    version.split(|c: char| !c.is_ascii_digit()).map_while(|part| part.parse().ok()).collect()
}

impl Python {
    fn at(path: &Path, host: &Host) -> Self {
        // A server may run in another folder. A bare name is left for PATH.
        let path = std::path::absolute(path).ok().filter(|_| path.components().count() > 1).unwrap_or(path.into());
        Self { path, environment: child_environment(host.settings.api_key.as_deref()) }
    }

    /// The one in the settings, or the private environment's, which may not exist yet.
    pub fn chosen(host: &Host) -> Self {
        Self::at(&host.settings.python.clone().unwrap_or_else(|| host.home.venv.join("bin/python")), host)
    }

    /// One on PATH that can make the private environment.
    pub async fn system(host: &Host) -> Result<Self, Fault> {
        let mut too_old = None;
        for python in SYSTEM_NAMES.map(|name| Self::at(name.as_ref(), host)) {
            match python.version().await {
                Ok(_) => return Ok(python),
                Err(fault) if &*fault.error == "python_too_old" => too_old = too_old.or(Some(fault)),
                Err(_) => {}
            }
        }
        Err(too_old.unwrap_or_else(|| not_found("there is no python3 on PATH")))
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        // Its own process group, so that Ctrl-C reaches it only through us.
        command.env_clear().envs(self.environment.iter().cloned()).process_group(0);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs it to the end, passing on each line of stdout. Dropping the future kills all it started.
    pub async fn run(&self, arguments: &[&str], mut on_line: impl FnMut(&str)) -> io::Result<Output> {
        let mut child = self.command().args(arguments).spawn()?;
        let mut group = Group(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));
        let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let keep = |kept: &mut String, line: &str| *kept = tail(&format!("{kept}{line}"), TAIL_CHARS).into();
        let mut output = Output::default();
        tokio::join!(
            each_line(stdout, |line| {
                on_line(line);
                keep(&mut output.stdout_tail, line);
            }),
            each_line(stderr, |line| keep(&mut output.stderr_tail, line)),
        );
        output.exit_code = child.wait().await?.code();
        group.0 = None;
        Ok(output)
    }

    async fn query(&self, arguments: &[&str]) -> io::Result<String> {
        let output = tokio::time::timeout(QUERY_TIME, self.run(arguments, |_| {})).await??;
        // Python 2 gives its version on stderr.
        let text = if output.stdout_tail.is_empty() { output.stderr_tail } else { output.stdout_tail };
        (output.exit_code == Some(0))
            .then(|| text.trim().into())
            .ok_or_else(|| io::Error::other("it exits with an error"))
    }

    /// Its version, if that is new enough.
    pub async fn version(&self) -> Result<String, Fault> {
        let path = self.path.display();
        let answer =
            self.query(&["--version"]).await.map_err(|error| not_found(&format!("cannot run {path}: {error}")))?;
        let version = answer.strip_prefix("Python ").ok_or_else(|| not_found(&format!("{path} is not Python")))?;
        if version_numbers(version).as_slice() < MIN_VERSION.as_slice() {
            return Err(Fault::new(
                "python_too_old",
                format!("{path} is Python {version}, and mcpo needs 3.11 or newer"),
            )
            .hint("Set MCPO_PYTHON to a newer one."));
        }
        Ok(version.into())
    }

    pub async fn mcpo_version(&self) -> Option<String> {
        self.query(&["-P", "-c", "import importlib.metadata as m; print(m.version('mcpo'))"]).await.ok()
    }
}

pub fn not_found(problem: &str) -> Fault {
    Fault::new("python_not_found", problem).hint("Install Python 3.11 or newer, or set MCPO_PYTHON to one.")
}

/// Kills a process group when dropped.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(group) = self.0 {
            kill_process_group(group, Signal::KILL).unwrap_or_default();
        }
    }
}
