//! Starts and stops the gateway as a whole.

use std::{
    convert::Infallible,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    path::PathBuf,
    sync::Arc,
};

use tokio::{net::TcpListener, task::JoinSet};
use tokio_util::sync::CancellationToken;

use super::{control::Control, front_door::FrontDoor, launcher::Launcher, supervisor::Supervisor};
use crate::{
    error::Fault,
    http::server,
    seam::Engine,
    store::{Claim, Published, Record, keys::new_key},
};

pub struct Gateway {
    pub url: String,
    pub config: PathBuf,
    /// Cancelled by `mcpo-tools down`.
    pub dismissed: CancellationToken,
    supervisor: Arc<Supervisor>,
    tasks: JoinSet<Infallible>,
    record: Published,
    _claim: Claim,
}

impl Gateway {
    /// Starts serving, and makes itself known to other commands. Servers start in the background.
    /// `root_path` is empty, or a path with no trailing slash.
    pub fn start(
        launcher: Launcher,
        claim: Claim,
        (listener, address): (TcpListener, SocketAddr),
        root_path: &str,
    ) -> Result<Self, Fault> {
        let (url, config) = (format!("http://{}{root_path}", reachable(address)), launcher.config.clone());
        let control = Control { secret: new_key().map_err(Fault::internal)?, dismissed: CancellationToken::new() };
        let record = Record {
            url: url.clone(),
            key: launcher.key.clone(),
            config: config.clone(),
            builtin: launcher.engine == Engine::Builtin,
            control: Some(control.secret.clone()),
        };
        let (record, dismissed) = (record.publish(&launcher.home)?, control.dismissed.clone());

        let supervisor = Arc::new(Supervisor::new(launcher));
        let front_door = Arc::new(FrontDoor { supervisor: supervisor.clone(), control, root_path: root_path.into() });
        let mut tasks = JoinSet::new();
        tasks.spawn(supervisor.clone().watch());
        tasks.spawn(server::serve(listener, move |request| front_door.clone().handle(request)));
        Ok(Self { url, config, dismissed, supervisor, tasks, record, _claim: claim })
    }

    /// Lets calls in flight finish, for a bounded time, and ends every process.
    pub async fn stop(mut self) {
        drop(self.record);
        self.tasks.shutdown().await;
        self.supervisor.stop().await;
    }
}

/// Where this machine's own programs reach a listener, which may be on every interface.
fn reachable(address: SocketAddr) -> SocketAddr {
    match address {
        _ if !address.ip().is_unspecified() => address,
        SocketAddr::V4(_) => (Ipv4Addr::LOCALHOST, address.port()).into(),
        SocketAddr::V6(_) => (Ipv6Addr::LOCALHOST, address.port()).into(),
    }
}
