//! The life of one version of one entry: start, serve, restart with back-off, stop.

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use tokio::{
    sync::watch,
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    engine::{Backend, Run},
    exchange::Ending,
    journal::Journal,
    launcher::Launcher,
};
use crate::{
    seam::{Launch, Setup},
    store::Log,
    text,
};

/// When a silent server is reported as failed: within an upsert's default wait.
const HANG_TIME: Duration = Duration::from_secs(25);
/// It may be downloading itself, so it is left running for this much longer.
const GIVE_UP_TIME: Duration = Duration::from_secs(275);
/// What calls in flight get when their server is replaced.
const DRAIN_TIME: Duration = Duration::from_secs(10);
const FIRST_DELAY: Duration = Duration::from_millis(250);
/// Calls wait out a restart up to this delay, and get the reason after that.
const QUIET_DELAY: Duration = Duration::from_secs(2);
const MAX_DELAY: Duration = Duration::from_secs(30);
/// A server that ran for this long starts its back-off afresh.
const STABLE_TIME: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub enum State {
    Starting,
    /// With the calls that are in flight.
    Ready(Backend, TaskTracker),
    Failed {
        message: String,
        stderr_tail: String,
    },
    Stopped,
}

pub struct Server {
    pub launch: Launch,
    pub state: watch::Sender<State>,
    /// Cancelled once its last process is gone.
    pub ended: CancellationToken,
    stopping: CancellationToken,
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
            let journal = Journal::new(Log::new(&launcher.home, &self.launch.name), &setup.secrets);
            let (ending, served) = match self.attempt(launcher, setup, &journal).await {
                Ok((ending, served)) => (ending, Some(served)),
                Err(reason) => (Ending::failure(reason), None),
            };
            let reason = journal.masks.apply(&ending.reason);
            if self.stopping.is_cancelled() {
                break;
            }
            if ending.is_renewal {
                self.announce(launcher, &format!("{reason}; starting a new one"));
                continue;
            }
            if served > Some(STABLE_TIME) {
                delay = FIRST_DELAY;
            }
            self.announce(launcher, &format!("failed: {reason}; next try in {delay:?}"));
            if served.is_none() || delay > QUIET_DELAY {
                self.set(State::Failed { message: reason, stderr_tail: journal.tail.text() });
            }
            self.stopping.run_until_cancelled(sleep(delay)).await;
            delay = MAX_DELAY.min(delay * 2);
        }
    }

    /// Runs the server once, and says why that ended and how long it served. The error is why it never did.
    async fn attempt(
        &self,
        launcher: &Launcher,
        setup: &Setup,
        journal: &Journal,
    ) -> Result<(Ending, Duration), String> {
        if let Some(cwd) = setup.cwd.as_ref().filter(|cwd| !Path::new(cwd).is_dir()) {
            return Err(format!("its cwd {cwd} is not a folder"));
        }
        let name = &self.launch.name;
        let mut run = Run::start(launcher, name, setup, journal.clone()).await?;
        let connected = tokio::select! {
            connected = run.connect(launcher, name, setup) => connected,
            () = self.lose_patience(launcher, journal) => Err("it never answered".into()),
            () = self.stopping.cancelled() => Err("it was stopped".into()),
        };
        let outcome = match connected {
            Ok(backend) => {
                let since = Instant::now();
                Ok((self.serve(launcher, &mut run, backend).await, since.elapsed()))
            }
            Err(reason) => Err(reason),
        };
        run.stop().await;
        outcome
    }

    /// Reports a server that stays silent as failed, and returns when it is time to give up on it.
    async fn lose_patience(&self, launcher: &Launcher, journal: &Journal) {
        let member = launcher.crowd.join();
        member.sleep(HANG_TIME).await;
        drop(member);
        let message = format!("it has not answered within {HANG_TIME:?} of starting, and is still being waited for");
        self.announce(launcher, &message);
        self.set(State::Failed { message, stderr_tail: journal.tail.text() });
        sleep(GIVE_UP_TIME).await;
    }

    /// Returns why it has to end, once the calls in flight have had their time.
    async fn serve(&self, launcher: &Launcher, run: &mut Run, backend: Backend) -> Ending {
        let calls = TaskTracker::new();
        self.announce(launcher, &format!("ready, {}", backend.describe()));
        self.set(State::Ready(backend, calls.clone()));
        let ending = tokio::select! {
            () = self.stopping.cancelled() => Ending { drain: DRAIN_TIME, ..Ending::failure("it was stopped") },
            ending = run.ended() => ending,
        };
        self.set(State::Starting);
        calls.close();
        if !ending.drain.is_zero() {
            let _ = timeout(ending.drain, calls.wait()).await;
        }
        ending
    }
}
