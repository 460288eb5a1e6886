//! The life of one version of one entry: start, serve, restart with back-off, stop.

use std::{
    net::SocketAddr,
    path::Path,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use tokio::{
    sync::watch,
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    python::{Process, Runtime},
    sandbox::Component,
    seam::{Launch, Load, Setup},
    store::{Home, Log},
    text,
};

/// When a silent server is reported as failed: within an upsert's default wait.
const HANG_TIME: Duration = Duration::from_secs(25);
/// It may be downloading itself, so it is left running for this much longer.
const GIVE_UP_TIME: Duration = Duration::from_secs(275);
/// What calls in flight get when their server is replaced.
const DRAIN_TIME: Duration = Duration::from_secs(10);
/// What they get when it has died: only enough to hear so from mcpo.
const DEAD_DRAIN_TIME: Duration = Duration::from_secs(1);
const FIRST_DELAY: Duration = Duration::from_millis(250);
/// Calls wait out a restart up to this delay, and get the reason after that.
const QUIET_DELAY: Duration = Duration::from_secs(2);
const MAX_DELAY: Duration = Duration::from_secs(30);
/// A server that ran for this long starts its back-off afresh.
const STABLE_TIME: Duration = Duration::from_secs(10);

/// What it takes to start a server.
pub struct Launcher {
    pub runtime: Arc<Runtime>,
    pub component: Arc<Component>,
    pub home: Home,
}

#[derive(Clone)]
pub enum State {
    Starting,
    Ready(Backend),
    Failed { message: String, stderr_tail: String },
    Stopped,
}

/// A running mcpo.
#[derive(Clone)]
pub struct Backend {
    pub address: SocketAddr,
    pub key: Arc<str>,
    pub calls: TaskTracker,
    /// Cancelled by the front door when mcpo says that it has lost its server.
    pub dead: CancellationToken,
}

pub struct Server {
    pub launch: Launch,
    pub state: watch::Sender<State>,
    /// Cancelled once its last process is gone.
    pub ended: CancellationToken,
    stopping: CancellationToken,
}

/// Why a process is not running any more.
struct End {
    reason: String,
    stderr_tail: String,
    /// How long it served, if it ever did.
    served: Option<Duration>,
}

impl Server {
    pub fn new(launch: Launch) -> Self {
        let state = watch::Sender::new(State::Starting);
        Self { launch, state, ended: CancellationToken::new(), stopping: CancellationToken::new() }
    }

    pub fn stop(&self) {
        self.state.send_replace(State::Stopped);
        self.stopping.cancel();
    }

    fn set(&self, new: State) {
        self.state.send_if_modified(|state| {
            if matches!(state, State::Stopped) {
                return false;
            }
            *state = new;
            true
        });
    }

    fn announce(&self, launcher: &Launcher, event: &str) {
        let time = humantime::format_rfc3339_seconds(SystemTime::now());
        Log::new(&launcher.home, &self.launch.name).write(&format!("[{time} {event}]\n"));
        tracing::info!("{}: {event}", text::line(&self.launch.name));
    }

    /// Waits for its `predecessor` first, since the two may need the same port or file.
    pub async fn run(self: Arc<Self>, launcher: Arc<Launcher>, predecessor: Option<Arc<Self>>) {
        let _ended = self.ended.clone().drop_guard();
        if let Some(predecessor) = predecessor {
            predecessor.ended.cancelled().await;
        }
        match &self.launch.setup {
            Ok(setup) => self.keep_running(&launcher, setup).await,
            // Only an edit can mend an entry that is wrong in itself.
            Err(reason) => {
                self.announce(&launcher, &format!("failed: {reason}"));
                self.set(State::Failed { message: reason.clone(), stderr_tail: String::new() });
                self.stopping.cancelled().await;
            }
        }
        self.announce(&launcher, "stopped");
    }

    async fn keep_running(&self, launcher: &Launcher, setup: &Setup) {
        let mut delay = FIRST_DELAY;
        while !self.stopping.is_cancelled() {
            let End { reason, stderr_tail, served } = self.attempt(launcher, setup).await;
            if self.stopping.is_cancelled() {
                break;
            }
            if served > Some(STABLE_TIME) {
                delay = FIRST_DELAY;
            }
            self.announce(launcher, &format!("failed: {reason}; next try in {delay:?}"));
            if served.is_none() || delay > QUIET_DELAY {
                self.set(State::Failed { message: reason, stderr_tail });
            }
            self.stopping.run_until_cancelled(sleep(delay)).await;
            delay = MAX_DELAY.min(delay * 2);
        }
    }

    async fn attempt(&self, launcher: &Launcher, setup: &Setup) -> End {
        let unstarted = |reason: String| End { reason, stderr_tail: String::new(), served: None };
        if let Some(cwd) = setup.cwd.as_ref().filter(|cwd| !Path::new(cwd).is_dir()) {
            return unstarted(format!("its cwd {cwd} is not a folder"));
        }
        let name = &self.launch.name;
        let mut log = Log::new(&launcher.home, name);
        let mut process = match Process::start(&launcher.runtime, name, setup, move |line| log.write(line)).await {
            Ok(process) => process,
            Err(error) => return unstarted(format!("cannot start mcpo: {error}")),
        };
        let (reason, served) = match self.stopping.run_until_cancelled(self.connect(launcher, &mut process)).await {
            Some(Ok(())) => {
                let since = Instant::now();
                (self.serve(launcher, &mut process).await, Some(since.elapsed()))
            }
            Some(Err(reason)) => (reason, None),
            None => ("it was stopped", None),
        };
        End { reason: reason.into(), stderr_tail: process.stop().await, served }
    }

    async fn connect(&self, launcher: &Launcher, process: &mut Process) -> Result<(), &'static str> {
        let mut ready = timeout(HANG_TIME, process.loaded(&launcher.component)).await;
        if ready.is_err() {
            let message =
                format!("it has not answered mcpo within {HANG_TIME:?} of starting, and is still being waited for");
            self.announce(launcher, &message);
            self.set(State::Failed { message, stderr_tail: process.log.text() });
            ready = timeout(GIVE_UP_TIME, process.loaded(&launcher.component)).await;
        }
        match ready {
            Ok(Load::HasTools | Load::NoTools) => Ok(()),
            Ok(Load::Failed) => Err("it did not start, or has no tools"),
            Err(_) => Err("it never answered mcpo"),
        }
    }

    /// Returns why it has to end, once the calls in flight have had their time.
    async fn serve(&self, launcher: &Launcher, process: &mut Process) -> &'static str {
        let (address, key) = (process.address(), process.key.as_str().into());
        let backend = Backend { address, key, calls: TaskTracker::new(), dead: CancellationToken::new() };
        self.set(State::Ready(backend.clone()));
        self.announce(launcher, &format!("ready, with its mcpo at http://{address}"));
        let (reason, drain) = tokio::select! {
            () = self.stopping.cancelled() => ("it was stopped", DRAIN_TIME),
            () = process.gone() => ("its process ended", DEAD_DRAIN_TIME),
            () = backend.dead.cancelled() => ("mcpo lost its session with it", DEAD_DRAIN_TIME),
        };
        self.set(State::Starting);
        backend.calls.close();
        let _ = timeout(drain, backend.calls.wait()).await;
        reason
    }
}
