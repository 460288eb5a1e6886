//! Starts and stops the gateway as a whole.

use std::{
    convert::Infallible,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    path::PathBuf,
    sync::Arc,
};

use http::{Request, Response};
use hyper::body::Incoming;
use tokio::{net::TcpListener, task::JoinSet};
use tokio_util::sync::CancellationToken;

use super::{
    activity::Activity, control::Control, front_door::FrontDoor, launcher::Launcher, passes::Passes,
    supervisor::Supervisor,
};
use crate::{
    error::Fault,
    http::server::{self, Body},
    seam::Engine,
    store::{Claim, Published, Record, keys::new_key},
};

pub struct Gateway {
    pub url: String,
    pub config: PathBuf,
    /// Cancelled by `mcpo-tools down`.
    pub dismissed: CancellationToken,
    pub door: Arc<FrontDoor>,
    tasks: JoinSet<Infallible>,
    record: Published,
    _claim: Claim,
}

impl Gateway {
    /// Makes itself known to other commands, and starts the servers in the background.
    /// `root_path` is empty, or a path with no trailing slash.
    pub fn start(launcher: Launcher, claim: Claim, address: SocketAddr, root_path: &str) -> Result<Self, Fault> {
        let (url, config) = (format!("http://{}{root_path}", reachable(address)), launcher.config.clone());
        let secret = new_key().map_err(Fault::internal)?;
        let control = Control { secret, dismissed: CancellationToken::new(), passes: Passes::default() };
        let record = Record {
            url: url.clone(),
            key: launcher.key.clone(),
            config: config.clone(),
            builtin: launcher.engine == Engine::Builtin,
            control: Some(control.secret.clone()),
        };
        let (record, dismissed) = (record.publish(&launcher.home)?, control.dismissed.clone());

        let supervisor = Arc::new(Supervisor::new(launcher));
        let mut tasks = JoinSet::new();
        tasks.spawn(supervisor.clone().watch());
        let door = FrontDoor { supervisor, control, activity: Activity::default(), root_path: root_path.into() };
        Ok(Self { url, config, dismissed, door: door.into(), tasks, record, _claim: claim })
    }

    /// Takes requests until it stops. `handle` passes to the front door whatever is not its own.
    pub fn serve<F>(&mut self, listener: TcpListener, handle: impl Fn(Request<Incoming>) -> F + Clone + Send + 'static)
    where
        F: Future<Output = Response<Body>> + Send + 'static,
    {
        self.tasks.spawn(server::serve(listener, handle));
    }

    /// Lets calls in flight finish, for a bounded time, and ends every process.
    pub async fn stop(mut self) {
        drop(self.record);
        self.tasks.shutdown().await;
        self.door.supervisor.stop().await;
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
