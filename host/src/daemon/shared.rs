//! A gateway that runs detached from whoever started it, and the one that MCP clients share.

use std::{ffi::OsString, fs, path::PathBuf, process::Stdio, time::Duration};

use tokio::{sync::OnceCell, time::sleep};

use crate::{
    error::Fault,
    os::{files, process::own_program},
    settings::{Scope, Settings},
    store::{Claim, Home, Lease, Record},
    text,
    tool::Privilege,
};

const POLL: Duration = Duration::from_millis(5);
/// A shared gateway ends once it has found no client this many times in a row, so that one which
/// restarts finds its servers as it left them.
const EMPTY_CHECKS: u32 = 3;
const CHECK_TIME: Duration = Duration::from_secs(1);
const MAX_LOG_BYTES: u64 = 512 << 10;

/// Where a detached gateway's stderr goes.
pub fn log_path(home: &Home) -> PathBuf {
    home.state.join("gateway.log")
}

/// Runs this program with `arguments` in the background, and waits until the home folder has a gateway.
pub async fn start_detached(home: &Home, arguments: Vec<OsString>) -> Result<Record, Fault> {
    let path = log_path(home);
    let log = files::append(&path).map_err(Fault::io("open", &path))?;
    let start = log.metadata().map_or(0, |metadata| metadata.len()) as usize;
    let spawned = own_program()
        .and_then(|mut command| command.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(log).spawn());
    let mut child = spawned.map_err(|error| Fault::new("io_error", format!("cannot start the gateway: {error}")))?;
    loop {
        let has_ended = !matches!(child.try_wait(), Ok(None));
        if let Some(record) = Record::of_running(home) {
            return Ok(record);
        }
        if has_ended {
            let log = fs::read(&path).unwrap_or_default();
            return Err(unstarted(log.get(start..).unwrap_or(&log)));
        }
        sleep(POLL).await;
    }
}

/// `words` are those of a run of this program that failed.
fn unstarted(words: &[u8]) -> Fault {
    let words = String::from_utf8_lossy(words);
    let (_, words) = words.rsplit_once("error: ").unwrap_or(("", "the gateway ended as it started"));
    match text::tail(words.trim(), 2000).split_once("\nhint: ") {
        Some((message, hint)) => Fault::new("io_error", message).hint(hint),
        None => Fault::new("io_error", words.trim()),
    }
}

/// For a gateway that clients started at the same moment. `None` if another has got there first.
pub async fn contend(home: &Home) -> Result<Option<Claim>, Fault> {
    while Record::of_running(home).is_none() {
        // Whoever has the claim and no record is starting or ending.
        match Claim::take(home)? {
            None => sleep(POLL).await,
            claim => return Ok(claim),
        }
    }
    Ok(None)
}

/// Returns once there are no clients. New ones wait for as long as the lease is held.
pub async fn await_desertion(home: &Home) -> Option<Lease> {
    let mut empty_checks = 0;
    loop {
        sleep(CHECK_TIME).await;
        // A home folder that has been deleted has no clients either.
        let lease = if home.state.exists() { Lease::close(home) } else { Err(Fault::internal("no home folder")) };
        empty_checks = if matches!(lease, Ok(None)) { 0 } else { empty_checks + 1 };
        if empty_checks == EMPTY_CHECKS {
            return lease.ok().flatten();
        }
    }
}

/// Keeps a detached gateway's log from growing for ever.
pub async fn trim_log(home: &Home) -> std::convert::Infallible {
    let path = log_path(home);
    loop {
        if fs::metadata(&path).is_ok_and(|metadata| metadata.len() > MAX_LOG_BYTES) {
            let _ = fs::write(&path, "");
        }
        sleep(Duration::from_mins(10)).await;
    }
}

/// A client's share in the gateway.
pub struct Membership {
    home: Home,
    /// The settings for a gateway that this client has to start.
    variables: Vec<(&'static str, String)>,
    lease: OnceCell<Lease>,
    starting: tokio::sync::Mutex<()>,
}

impl Membership {
    pub fn new(settings: &Settings, home: &Home, privilege: Privilege) -> Self {
        let mut variables = settings.variables(&[Scope::Host, Scope::Guest, Scope::Secret]);
        variables.extend(privilege.opens_gate().then(|| (Privilege::VARIABLE, Privilege::WORD.into())));
        Self { home: home.clone(), variables, lease: OnceCell::new(), starting: tokio::sync::Mutex::default() }
    }

    /// Returns once a gateway is running, which this starts if need be.
    pub async fn join(&self) -> Result<(), Fault> {
        self.lease.get_or_try_init(|| self.take_lease()).await?;
        let _starting = self.starting.lock().await;
        if Record::of_running(&self.home).is_some() {
            return Ok(());
        }
        // Through a process that ends at once, so that a client which kills its own descendants spares it.
        let mut command = own_program().map_err(Fault::internal)?;
        command.args(["up", "--port", "0", "--shared", "--detach"]).envs(self.variables.iter().cloned());
        let ran = command.stdin(Stdio::null()).output().await.map_err(Fault::internal)?;
        if ran.status.success() { Ok(()) } else { Err(unstarted(&ran.stderr)) }
    }

    async fn take_lease(&self) -> Result<Lease, Fault> {
        loop {
            match Lease::share(&self.home)? {
                Some(lease) => return Ok(lease),
                None => sleep(POLL).await,
            }
        }
    }
}
