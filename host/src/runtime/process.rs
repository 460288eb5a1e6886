//! One mcpo process with one server, on a loopback port and a key of its own.

use std::{
    fs, io,
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    process::Stdio,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpSocket, TcpStream},
    process::{Child, ChildStdout},
    task::JoinHandle,
    time::{sleep, timeout},
};

use super::{Python, each_line, new_key, python::TAIL_CHARS, tail};
use crate::{files, handle::Host, target::Target};

const RUNNER: &str = include_str!("run_mcpo.py");
const POLL: Duration = Duration::from_millis(25);
/// The runner takes at most 4 s to end its processes.
const STOP_TIME: Duration = Duration::from_secs(6);

/// How to start a server, as the component's `launch.plan` gives it.
#[derive(Clone, Default, Deserialize, PartialEq)]
pub struct Launch {
    pub name: String,
    pub disabled: bool,
    pub entry: Value,
    pub cwd: Option<PathBuf>,
    pub secrets: Vec<String>,
    pub error: Option<String>,
}

/// Dropping it closes the runner's stdin, which ends the runner and all below it.
pub struct Process {
    pub address: SocketAddr,
    pub key: String,
    name: String,
    runner: Child,
    reports: ChildStdout,
    log: Arc<Mutex<String>>,
    logger: JoinHandle<()>,
    _reservation: Option<TcpSocket>,
}

impl Process {
    /// `on_line` gets each line of stderr, with secrets masked.
    pub async fn start(
        host: &Host,
        python: &Python,
        launch: &Launch,
        mut on_line: impl FnMut(&str) + Send + 'static,
    ) -> io::Result<Self> {
        let script = host.home.state.join("run_mcpo.py");
        if !fs::read(&script).is_ok_and(|content| content == RUNNER.as_bytes()) {
            files::replace(&script, RUNNER.as_bytes())?;
        }
        // Linux lets mcpo bind a port that is held like this, and hands it to no one else meanwhile.
        let socket = TcpSocket::new_v4()?;
        socket.set_reuseaddr(true)?;
        socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let (address, key) = (socket.local_addr()?, new_key()?);

        let mut command = python.command();
        // The name is there for `ps`. uvicorn would exit on a LOG_LEVEL that is meant for another program.
        command.arg("-P").arg(&script).arg(&launch.name).env_remove("LOG_LEVEL").stdin(Stdio::piped());
        if let Some(cwd) = &launch.cwd {
            command.current_dir(cwd);
        }
        let mut runner = command.spawn()?;
        let pipes = runner.stdin.as_mut().zip(runner.stdout.take()).zip(runner.stderr.take());
        let ((stdin, reports), stderr) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let order =
            json!({ "port": address.port(), "key": key, "config": { "mcpServers": { &launch.name: launch.entry } } });
        // If the runner has died already, its log says why.
        stdin.write_all(format!("{order}\n").as_bytes()).await.unwrap_or_default();

        let log = Arc::new(Mutex::new(String::new()));
        let lines =
            launch.secrets.iter().chain([&key]).flat_map(|secret| secret.lines()).filter(|line| line.len() >= 4);
        let mut secrets: Vec<String> = lines.map(Into::into).collect();
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        let logger = tokio::spawn(each_line(stderr, {
            let log = log.clone();
            move |line| {
                let line = secrets.iter().fold(line.to_owned(), |line, secret| line.replace(secret, "***"));
                on_line(&line);
                let mut log = log.lock().unwrap_or_else(PoisonError::into_inner);
                log.push_str(&line);
                if log.len() > 8 * TAIL_CHARS {
                    *log = tail(&log, TAIL_CHARS).into();
                }
            }
        }));
        let _reservation = cfg!(target_os = "linux").then_some(socket);
        Ok(Self { address, key, name: launch.name.clone(), runner, reports, log, logger, _reservation })
    }

    /// Whether it comes to serve at least one tool. Its port opens once it has connected or failed.
    pub async fn ready(&mut self, host: &Host) -> bool {
        let address = self.address;
        let opened = async {
            while TcpStream::connect(address).await.is_err() {
                sleep(POLL).await;
            }
        };
        tokio::select! {
            () = opened => {}
            () = self.gone() => {
                // Let mcpo log what it makes of its server's end.
                sleep(8 * POLL).await;
                return false;
            }
        }
        let target = Target {
            base_url: Some(format!("http://{address}")),
            key: Some(self.key.clone()),
            config: None,
            managed: true,
        };
        let outcome = host.ask("mcpo_get_server", json!({ "server_name": self.name }), &target, None).await;
        outcome.and_then(|outcome| outcome.read::<Value>()).is_ok_and(|server| server["state"] == "ready")
    }

    /// Resolves when mcpo or its stdio server has ended.
    pub async fn gone(&mut self) {
        // `Child::wait` would close the runner's stdin.
        let runner_ended = async {
            while matches!(self.runner.try_wait(), Ok(None)) {
                sleep(4 * POLL).await;
            }
        };
        tokio::select! {
            _ = self.reports.read_u8() => {}
            () = runner_ended => {}
        }
    }

    /// The end of its stderr so far.
    pub fn log_tail(&self) -> String {
        tail(&self.log.lock().unwrap_or_else(PoisonError::into_inner), TAIL_CHARS).into()
    }

    /// Ends it and all that it started, and returns the end of its stderr.
    pub async fn stop(mut self) -> String {
        let ended = async {
            drop(self.runner.wait().await);
            drop((&mut self.logger).await);
        };
        if timeout(STOP_TIME, ended).await.is_err() {
            self.runner.kill().await.unwrap_or_default();
        }
        self.log_tail()
    }
}
