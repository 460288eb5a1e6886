//! One mcpo process with one server, on a loopback port and a key of its own.

use std::{ffi::OsString, fs, io, net::SocketAddr, path::Path, time::Duration};

use mcpo_tools_os::{
    atomic,
    child::each_batch,
    process::{Group, Pipes},
    sockets::ReservedPort,
};
use mcpo_tools_shared::mask::Masker;
use mcpo_tools_store::keys::new_key;
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    process::{ChildStdin, ChildStdout},
    task::JoinHandle,
    time::{sleep, timeout},
};

use super::runtime::Runtime;
use crate::{
    internal::{Gateway, Load, McpoSetup},
    sandbox::Component,
    target::Target,
};

const RUNNER: &str = include_str!("run_mcpo.py");
const POLL: Duration = Duration::from_millis(25);
/// How long mcpo gets to log what it makes of its server's end.
const FINAL_READ_TIME: Duration = Duration::from_millis(200);
/// The runner takes at most 4 s to end its processes.
const STOP_TIME: Duration = Duration::from_secs(6);

pub struct Process {
    pub key: String,
    name: String,
    port: ReservedPort,
    runner: Group,
    /// Closing it ends the runner and all below it.
    stdin: ChildStdin,
    reports: ChildStdout,
    logger: JoinHandle<()>,
}

impl Process {
    /// mcpo hands `environment` on to its server. `on_lines` gets the lines of stderr, with the key masked.
    pub async fn start(
        runtime: &Runtime,
        name: &str,
        setup: &McpoSetup,
        cwd: Option<&str>,
        environment: Option<Vec<(OsString, OsString)>>,
        mut on_lines: impl FnMut(&str) + Send + 'static,
    ) -> io::Result<Self> {
        write_runner(&runtime.runner)?;
        let port = ReservedPort::new()?;
        let key = new_key()?;
        let mut command = runtime.python().command();
        if let Some(environment) = environment {
            command.env_clear().envs(environment);
        }
        // The name is there for `ps`. uvicorn would exit on a LOG_LEVEL that is meant for another program.
        command.arg("-P").arg(&runtime.runner).arg(name).env_remove("LOG_LEVEL");
        if let Some(cwd) = cwd {
            command.current_dir(cwd);
        }
        let (runner, Pipes { mut stdin, stdout: reports, stderr }) = Group::spawn(command)?;
        let spec = json!({ "port": port.address.port(), "key": key, "config": setup.config, "local": setup.local });
        // If the runner has died already, its log says why.
        let _ = stdin.write_all(format!("{spec}\n").as_bytes()).await;

        let masker = Masker::for_logs([&key]);
        let logger = tokio::spawn(each_batch(stderr, move |lines| on_lines(&masker.mask_text(lines))));
        Ok(Self { key, name: name.into(), port, runner, stdin, reports, logger })
    }

    pub fn address(&self) -> SocketAddr {
        self.port.address
    }

    /// Waits for mcpo's port, which opens once it has connected to its server or failed to.
    pub async fn loaded(&mut self, component: &Component) -> Load {
        let address = self.address();
        let opened = async {
            while TcpStream::connect(address).await.is_err() {
                sleep(POLL).await;
            }
        };
        tokio::select! {
            () = opened => {}
            () = self.gone() => {
                sleep(FINAL_READ_TIME).await;
                return Load::Failed;
            }
        }
        let target = Target {
            base_url: Some(format!("http://{address}")),
            key: Some(self.key.clone()),
            gateway: Some(Gateway::Managed),
            ..Target::default()
        };
        component.check_load(&target, &self.name).await.unwrap_or(Load::Failed)
    }

    /// Resolves when mcpo or its stdio server has ended.
    pub async fn gone(&mut self) {
        tokio::select! {
            _ = self.reports.read_u8() => {}
            _ = self.runner.wait() => {}
        }
    }

    /// Ends it and all that it started.
    pub async fn stop(self) {
        let Self { stdin, mut runner, logger, .. } = self;
        drop(stdin);
        runner.kill_on_drop();
        let ended = async {
            let _ = runner.wait().await;
            let _ = logger.await;
        };
        let _ = timeout(STOP_TIME, ended).await;
    }
}

fn write_runner(path: &Path) -> io::Result<()> {
    if !fs::read(path).is_ok_and(|content| content == RUNNER.as_bytes()) {
        atomic::replace(path, RUNNER.as_bytes())?;
    }
    Ok(())
}
