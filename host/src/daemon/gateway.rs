//! Starts and stops the gateway as a whole.

use std::{
    convert::Infallible,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    path::{self, PathBuf},
    sync::Arc,
};

use tokio::{net::TcpListener, task::JoinSet};

use super::{front_door::FrontDoor, launcher::Launcher, supervisor::Supervisor};
use crate::{
    child,
    error::Fault,
    http::server,
    seam::Engine,
    settings::Settings,
    store::{Claim, Published, Record, keys::gateway_key},
};

pub struct Gateway {
    pub url: String,
    pub config: PathBuf,
    supervisor: Arc<Supervisor>,
    tasks: JoinSet<Infallible>,
    record: Published,
    _claim: Claim,
}

impl Gateway {
    /// Starts serving, and makes itself known to other commands. Servers start in the background.
    pub fn start(
        mut launcher: Launcher,
        settings: &Settings,
        claim: Claim,
        (listener, address): (TcpListener, SocketAddr),
    ) -> Result<Self, Fault> {
        let home = &launcher.home;
        let config = settings.config_path.as_ref().unwrap_or(&home.config);
        let config = path::absolute(config).map_err(Fault::io("find", config))?;
        let url = format!("http://{}", reachable(address));
        let key = gateway_key(home, settings.api_key.as_deref())?;
        let builtin = launcher.engine == Engine::Builtin;
        let record = Record { url: url.clone(), key: key.clone(), config: config.clone(), builtin }.publish(home)?;
        launcher.environment = child::environment(Some(&key));

        let supervisor = Arc::new(Supervisor::new(launcher, config.clone()));
        let front_door = Arc::new(FrontDoor::new(supervisor.clone(), key));
        let mut tasks = JoinSet::new();
        tasks.spawn(supervisor.clone().watch());
        tasks.spawn(server::serve(listener, move |request| front_door.clone().handle(request)));
        Ok(Self { url, config, supervisor, tasks, record, _claim: claim })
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
