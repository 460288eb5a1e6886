//! A Python interpreter.

use std::{
    ffi::OsString,
    io,
    path::{self, Path, PathBuf},
    time::Duration,
};

use mcpo_tools_os::{
    child::{Tail, each_line},
    process::{Group, Pipes},
};
use mcpo_tools_shared::{Code, Error};
use serde::Serialize;
use tokio::process::Command;

const MIN_VERSION: [u32; 2] = [3, 11];
const QUERY_TIME: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Python {
    pub path: PathBuf,
    environment: Vec<(OsString, OsString)>,
}

/// How a run ended.
#[derive(Serialize)]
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
    pub fn new(path: &Path, environment: Vec<(OsString, OsString)>) -> Self {
        // A server may run in another folder. A bare name is left for PATH.
        let path = match path::absolute(path) {
            Ok(absolute) if path.components().count() > 1 => absolute,
            _ => path.into(),
        };
        Self { path, environment }
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        command.env_clear().envs(self.environment.iter().cloned());
        command
    }

    /// Runs it to the end, passing on each line of stdout. Dropping the future kills all it started.
    pub async fn run(&self, arguments: &[&str], mut on_line: impl FnMut(&str)) -> io::Result<Output> {
        let mut command = self.command();
        command.args(arguments);
        let (mut group, Pipes { stdin, stdout, stderr }) = Group::spawn(command)?;
        group.kill_on_drop();
        drop(stdin);
        let stdout_tail = Tail::default();
        let stderr_tail = Tail::default();
        tokio::join!(
            each_line(stdout, |line| {
                on_line(line);
                stdout_tail.push(line);
            }),
            each_line(stderr, |line| stderr_tail.push(line)),
        );
        let exit_code = group.wait().await?.code();
        Ok(Output { exit_code, stdout_tail: stdout_tail.text(), stderr_tail: stderr_tail.text() })
    }

    async fn query(&self, arguments: &[&str]) -> io::Result<String> {
        let output = tokio::time::timeout(QUERY_TIME, self.run(arguments, |_| {})).await??;
        if output.exit_code != Some(0) {
            return Err(io::Error::other("it exits with an error"));
        }
        // Python 2 gives its version on stderr.
        let text = if output.stdout_tail.is_empty() { output.stderr_tail } else { output.stdout_tail };
        Ok(text.trim().into())
    }

    /// The interpreter's version, or an error if it is too old.
    pub async fn version(&self) -> Result<String, Error> {
        let path = self.path.display();
        let answer =
            self.query(&["--version"]).await.map_err(|error| not_found(&format!("cannot run {path}: {error}")))?;
        let version = answer.strip_prefix("Python ").ok_or_else(|| not_found(&format!("{path} is not Python")))?;
        if version_numbers(version).as_slice() < MIN_VERSION.as_slice() {
            return Err(Code::PythonTooOld
                .because(format!("{path} is Python {version}, and mcpo needs 3.11 or newer"))
                .hint("Set MCPO_PYTHON to a newer one."));
        }
        Ok(version.into())
    }

    /// Readies a virtual environment for `pip install`: uv makes them without pip, and pip refuses `--user` in them.
    pub async fn for_pip(&self) -> Self {
        let asking = "import importlib.util as u, sys; print(sys.prefix != sys.base_prefix, bool(u.find_spec('pip')))";
        let answer = self.query(&["-P", "-c", asking]).await.unwrap_or_default();
        let mut python = self.clone();
        if answer.starts_with("True") {
            python.environment.push(("PIP_USER".into(), "0".into()));
        }
        if answer == "True False" {
            // If this fails, pip's own absence is the error that is shown.
            let _ = python.run(&["-m", "ensurepip"], |_| {}).await;
        }
        python
    }

    pub async fn mcpo_version(&self) -> Option<String> {
        self.query(&["-P", "-c", "import importlib.metadata as m; print(m.version('mcpo'))"]).await.ok()
    }
}

pub fn not_found(problem: &str) -> Error {
    Code::PythonNotFound.because(problem).hint("Install Python 3.11 or newer, or set MCPO_PYTHON to one.")
}
