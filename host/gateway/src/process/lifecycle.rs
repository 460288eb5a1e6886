//! Starts and stops the gateway as a whole, and keeps the files by which other commands find it.

use std::{
    collections::BTreeMap,
    convert::Infallible,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use axum::Router;
use mcpo_tools_http::{IDLE_TIME, allowed::Allowed, server};
use mcpo_tools_oauth::finish_renewals;
use mcpo_tools_os::enforce;
use mcpo_tools_runtime::{
    internal::{self, Engine},
    target::Target,
};
use mcpo_tools_shared::{Error, protocol};
use mcpo_tools_store::{
    Claim, ClientWatch, LastCommand, Lease, Published, Record, SecretFile, TokenFile, keys::new_key,
};
use tokio::{
    net::TcpListener,
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use crate::{
    calls::{CallService, open_input_requests::OpenInputRequests},
    context::GatewayContext,
    routes::{self, GatewayState, Presentation},
    servers::{instance::DRAIN_TIME, supervisor::Supervisor},
};

/// How often it looks at its files and its clients.
const CHECK_TIME: Duration = Duration::from_secs(1);
/// A shared gateway ends once it has found no client this many times in a row, so that one which
/// restarts finds its servers as it left them.
const EMPTY_CHECKS: u32 = 3;

/// Where the gateway is reached.
pub struct Listen {
    pub listener: TcpListener,
    pub tls: Option<TlsAcceptor>,
    /// On loopback, for our own commands and the page's calls, if the other has TLS or only one server.
    pub own_listener: Option<TcpListener>,
    pub presentation: Presentation,
    /// For a gateway that a client has started, as in [`Record::shared`].
    pub shared: Option<BTreeMap<String, String>>,
    pub allowed: Allowed,
    /// Whether this gateway has taken over from one that a client started.
    pub has_taken_over: bool,
}

/// Why the gateway is to stop.
pub enum Stop {
    Requested,
    /// An `up` is taking over.
    Handover,
    /// New clients wait for as long as the lease is held.
    NoClients(Option<Lease>),
    /// This gateway's files were deleted, and another gateway has started since.
    Replaced,
}

pub struct Gateway {
    pub record: Record,
    pub state: Arc<GatewayState>,
    tasks: JoinSet<Infallible>,
    /// `None` for one that claims no home folder.
    files: Option<(Published, Claim)>,
}

impl Gateway {
    /// Makes itself known to other commands, takes requests, and starts the servers in the background. `extend` puts
    /// further routes around the gateway's own.
    pub fn start(
        mut context: GatewayContext,
        claim: Option<Claim>,
        listen: Listen,
        extend: impl FnOnce(&Arc<GatewayState>, Router) -> Router,
    ) -> Result<Self, Error> {
        let url = |scheme, listener: &TcpListener| -> Result<String, Error> {
            let address = reachable(listener.local_addr().map_err(Error::internal)?);
            Ok(format!("{scheme}://{address}{}", listen.presentation.base_path()))
        };
        let public_url = url(if listen.tls.is_some() { "https" } else { "http" }, &listen.listener)?;
        let own_url = listen.own_listener.as_ref().map(|own| url("http", own)).transpose()?;
        let control_secret = new_key().map_err(Error::internal)?;
        context.is_shared = listen.shared.is_some();
        context.has_interactive_clients = context.is_shared || listen.has_taken_over;
        let record = Record {
            protocol: protocol::NUMBER,
            public_url: own_url.is_some().then(|| public_url.clone()),
            url: own_url.unwrap_or(public_url),
            key: context.key.clone(),
            config: context.config.clone(),
            builtin: context.engine == Engine::Builtin,
            control: control_secret.clone(),
            confines: context.engine == Engine::Builtin && enforce::check().is_ok(),
            database: context.home.database.as_ref().map(|database| database.name.clone()),
            shared: listen.shared,
        };
        context.own_target = Target {
            base_url: Some(record.url.clone()),
            key: Some(record.key.clone()),
            config: Some(record.config.clone()),
            gateway: Some(internal::Gateway::Managed),
            ..Target::default()
        };
        let files = claim.map(|claim| record.publish(&context.home).map(|published| (published, claim))).transpose()?;
        SecretFile::new(&context.home).remove_leftovers();

        let supervisor = Arc::new(Supervisor::new(context));
        let mut tasks = JoinSet::new();
        tasks.spawn(supervisor.clone().watch());
        let state = GatewayState {
            calls: CallService::new(supervisor).into(),
            sessions: <_>::default(),
            stateless: <_>::default(),
            allowed: listen.allowed.with_address(listen.listener.local_addr().map_err(Error::internal)?.ip()),
            open_input_requests: OpenInputRequests::default(),
            presentation: listen.presentation.clone(),
            control_secret,
            stop_requested: CancellationToken::new(),
            handover_requested: CancellationToken::new(),
        };
        let state = Arc::new(state);
        let router = extend(&state, routes::router(state.clone()));
        let under_base_path = |router| routes::under_base_path(&listen.presentation, router);
        if let Some(own) = listen.own_listener {
            tasks.spawn(server::serve(own, under_base_path(router.clone())));
        }
        let public = match listen.presentation.only_server.clone() {
            Some(server) => routes::with_server_at_root(server, router),
            None => router,
        };
        tasks.spawn(server::serve_with(listen.listener, under_base_path(public), listen.tls));
        Ok(Self { record, state, tasks, files })
    }

    pub async fn await_stop(&mut self) -> Stop {
        let state = self.state.clone();
        tokio::select! {
            () = state.stop_requested.cancelled() => Stop::Requested,
            () = state.handover_requested.cancelled() => Stop::Handover,
            stop = self.watch_home() => stop,
        }
    }

    async fn watch_home(&mut self) -> Stop {
        let home = self.state.context().home.clone();
        let mut clients = ClientWatch::default();
        let mut empty_checks = 0;
        loop {
            let is_wanted = self.record.shared.is_none() || clients.has_clients(&home) || LastCommand::is_recent(&home);
            empty_checks = if is_wanted { 0 } else { empty_checks + 1 };
            if is_wanted && !self.restore_files() {
                return Stop::Replaced;
            }
            if empty_checks > EMPTY_CHECKS {
                // Taking the lease would make a folder that has been deleted again.
                match home.state.exists().then(|| Lease::close(&home)) {
                    Some(Ok(None)) => empty_checks = 0,
                    lease => return Stop::NoClients(lease.and_then(Result::ok).flatten()),
                }
            }
            TokenFile::write_unwritten();
            self.state.context().component.expire_results();
            sleep(CHECK_TIME).await;
        }
    }

    /// Writes the claim and the record again if they have been deleted. False if another gateway has the claim now.
    fn restore_files(&mut self) -> bool {
        let home = &self.state.context().home;
        let Some((published, claim)) = &mut self.files else { return true };
        if !claim.is_intact() {
            match Claim::take(home) {
                Ok(Some(taken)) => *claim = taken,
                Ok(None) => {
                    return Record::of_running(home)
                        .is_ok_and(|running| running.is_none_or(|record| record.control == self.record.control));
                }
                Err(_) => return true,
            }
        }
        if !published.is_intact()
            && let Ok(again) = self.record.publish(home)
        {
            *published = again;
        }
        true
    }

    /// Lets calls in flight finish, for a bounded time, and ends every process.
    pub async fn stop(mut self, cause: Stop, drain: Option<Duration>) {
        let claim = self.files.map(|(_published, claim)| claim);
        self.tasks.shutdown().await;
        if let Some(drain) = drain {
            // The servers give their calls the last part of that time.
            let _ = timeout(drain.saturating_sub(DRAIN_TIME), self.state.calls.in_flight.await_none()).await;
        }
        self.state.calls.in_flight.withdraw_prompts();
        self.state.calls.supervisor.stop().await;
        finish_renewals().await;
        self.state.context().home.close().await;
        drop(claim);
        match cause {
            // A request on a connection that is still open is told to look for the next gateway. Once that
            // connection has broken, its client could not know whether the call had run.
            Stop::Handover => sleep(IDLE_TIME + CHECK_TIME).await,
            Stop::NoClients(lease) => drop(lease),
            Stop::Replaced => tracing::warn!("This gateway's files were deleted, and another has taken its place."),
            Stop::Requested => {}
        }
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
