//! The gateway that MCP clients share, and how they join it.

use std::{
    env,
    fs::File,
    process::Stdio,
    time::{Duration, Instant},
};

use mcpo_tools_os::{locks::Lock, process::InstalledProgram, variables};
use mcpo_tools_runtime::{
    settings::{Scope, Settings},
    tool::Privilege,
};
use mcpo_tools_shared::{Code, Error};
use mcpo_tools_store::{Claim, Home, Lease, Record, Takeover};
use tokio::{sync::Mutex, time::sleep};

use super::detached;

/// Says how much the gateway logs.
const LOG_VARIABLE: &str = "RUST_LOG";
const POLL: Duration = Duration::from_millis(5);
/// Longer than a gateway takes to stop its servers.
pub(super) const STOP_TIME: Duration = Duration::from_secs(30);
/// Longer than a gateway takes to write its record again.
pub(super) const RESTORE_TIME: Duration = Duration::from_secs(3);

/// Tries `step` until it gives something.
pub(super) async fn poll<T>(time: Duration, mut step: impl FnMut() -> Result<Option<T>, Error>) -> Result<T, Error> {
    let deadline = Instant::now() + time;
    while Instant::now() < deadline {
        match step()? {
            Some(outcome) => return Ok(outcome),
            None => sleep(POLL).await,
        }
    }
    let problem = format!("another gateway of this home folder has been starting or ending for {} s", time.as_secs());
    Err(Code::IoError.because(problem).hint("Its process may be suspended."))
}

/// For a gateway that a client starts. `None` if another has got there first.
pub async fn claim_or_yield(home: &Home) -> Result<Option<Claim>, Error> {
    poll(STOP_TIME, || match Record::of_running(home)? {
        Some(_) => Ok(Some(None)),
        None if Takeover::is_under_way(home) => Ok(None),
        // Whoever has the claim and no record is starting or ending.
        None => Ok(Claim::take(home)?.map(Some)),
    })
    .await
}

/// A client's share in the gateway.
pub struct Membership {
    home: Home,
    program: InstalledProgram,
    /// The settings for a gateway that this client has to start.
    variables: Vec<(&'static str, String)>,
    lease: Mutex<Option<Lease>>,
    /// The record of the gateway that it joined last.
    joined: Mutex<Option<File>>,
}

impl Membership {
    pub fn new(settings: &Settings, home: &Home, privilege: Privilege) -> Self {
        let mut variables = settings.for_shared_gateway().variables(&Scope::ALL);
        variables.extend(privilege.variable());
        Self {
            home: home.clone(),
            program: InstalledProgram::find(),
            variables,
            lease: Mutex::default(),
            joined: Mutex::default(),
        }
    }

    /// Returns once a gateway is running, which this starts if need be.
    pub async fn join(&self) -> Result<(), Error> {
        self.hold_lease().await?;
        let mut joined = self.joined.lock().await;
        // A gateway whose record has been deleted writes it again.
        let is_alive = || joined.as_ref().is_some_and(|record| Lock::Shared.is_refused(record));
        let _ = poll(RESTORE_TIME, || Ok((Record::open(&self.home).is_some() || !is_alive()).then_some(()))).await;
        if Record::after_takeover(&self.home).await?.is_none() {
            self.start_gateway().await?;
        }
        *joined = Record::open(&self.home);
        Ok(())
    }

    /// Takes the lease, and takes it again if its file has been deleted.
    pub async fn hold_lease(&self) -> Result<(), Error> {
        let mut lease = self.lease.lock().await;
        if !lease.as_ref().is_some_and(Lease::is_intact) {
            *lease = Some(poll(STOP_TIME, || Lease::share(&self.home)).await?);
        }
        Ok(())
    }

    /// Through a process that ends at once, so that a client which kills its own descendants spares the gateway.
    async fn start_gateway(&self) -> Result<(), Error> {
        let mut command = self.program.command().map_err(Error::internal)?;
        // The gateway serves every client, so it gets none of this client's own variables.
        let is_kept = |name: &str| variables::is_base(name) || name == LOG_VARIABLE;
        command.env_clear().envs(env::vars_os().filter(|(name, _)| is_kept(&name.to_string_lossy())));
        command.args(["up", "--shared", "--detach"]).envs(self.variables.iter().cloned());
        let ran = command.stdin(Stdio::null()).output().await.map_err(Error::internal)?;
        if ran.status.success() { Ok(()) } else { Err(detached::failure_of(&ran.stdout, ran.status)) }
    }
}
