//! The managed gateway: one real mcpo process for each server, behind one port.

mod front_door;
pub mod logs;
mod record;
mod server;
mod supervisor;

use std::{fs::File, net::SocketAddr, path::PathBuf, sync::Arc};

use tokio::{net::TcpListener, task::JoinSet};

pub use self::record::{Record, key};
use self::{front_door::FrontDoor, supervisor::Supervisor};
use crate::{Privilege, files, handle::Host, http_server, outcome::Fault, runtime::Python};

/// The right to run the gateway of a home folder.
pub struct Claim(#[expect(dead_code, reason = "held for its lock")] File);

impl Claim {
    /// `None` if another process has it.
    pub fn take(host: &Host) -> Result<Option<Self>, Fault> {
        let path = host.home.state.join("gateway.lock");
        let file = files::append(&path).map_err(Fault::io("open", &path))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(std::fs::TryLockError::WouldBlock) => Ok(None),
            Err(std::fs::TryLockError::Error(error)) => Err(Fault::io("lock", &path)(error)),
        }
    }
}

/// Installs mcpo if it is missing and the privilege allows.
pub async fn require_runtime(host: &Host, privilege: Privilege) -> Result<(), Fault> {
    if Python::chosen(host).mcpo_version().await.is_some() {
        return Ok(());
    }
    if !privilege.opens_gate() {
        return Err(Fault::new("forbidden", "mcpo is not installed")
            .hint("Run `mcpo-tools install --grant unsandboxed-exec`, or add that flag here."));
    }
    host.invoke("mcpo_install_runtime", "{}", privilege).await.read::<serde::de::IgnoredAny>().map(drop)
}

pub struct Gateway {
    pub url: String,
    pub config: PathBuf,
    supervisor: Arc<Supervisor>,
    tasks: JoinSet<std::convert::Infallible>,
    record: record::Published,
    _claim: Claim,
}

impl Gateway {
    /// Starts serving, and makes itself known to other commands. Servers start in the background.
    pub async fn start(host: Arc<Host>, claim: Claim, listener: (TcpListener, SocketAddr)) -> Result<Self, Fault> {
        let (listener, mut address) = listener;
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() {
                std::net::Ipv4Addr::LOCALHOST.into()
            } else {
                std::net::Ipv6Addr::LOCALHOST.into()
            });
        }
        let config = host.settings.config_path.as_ref().unwrap_or(&host.home.config);
        let config = std::path::absolute(config).map_err(Fault::io("find", config))?;
        let (url, key) = (format!("http://{address}"), key(&host)?);
        let record = Record { url: url.clone(), key: key.clone(), config: config.clone() }.publish(&host.home)?;

        let supervisor = Arc::new(Supervisor::new(host, config.clone()));
        let front_door = Arc::new(FrontDoor::new(supervisor.clone(), key));
        let mut tasks = JoinSet::new();
        tasks.spawn(supervisor.clone().watch());
        tasks.spawn(http_server::serve(listener, move |request| front_door.clone().handle(request)));
        Ok(Self { url, config, supervisor, tasks, record, _claim: claim })
    }

    /// Lets calls in flight finish, for a bounded time, and ends every process.
    pub async fn stop(mut self) {
        drop(self.record);
        self.tasks.shutdown().await;
        self.supervisor.stop().await;
    }
}
