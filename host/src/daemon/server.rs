//! The life of one version of one entry: start, serve, restart with back-off, stop.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, SystemTime},
};

use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    engine::{Backend, Run},
    exchange::{Ending, Kind},
    journal::Journal,
    launcher::{Launcher, Task},
};
use crate::{
    seam::Launch,
    store::{Log, Memory, Secrets, TokenFile},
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
/// A server that needs a sign-in is tried again when its tokens change, or else after this long.
const LOGIN_TIME: Duration = Duration::from_mins(5);
const LOGIN_POLL: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub enum State {
    /// Its tools are remembered, and it starts when one is called.
    Idle,
    Starting,
    /// With the requests that are in flight.
    Ready(Backend, TaskTracker),
    Failed {
        message: String,
        stderr_tail: String,
    },
    NeedsLogin {
        message: String,
    },
    Stopped,
}

pub struct Server {
    pub launch: Launch,
    /// The stored secrets that it uses, as they were when it was made.
    pub secrets: Secrets,
    pub state: watch::Sender<State>,
    pub memory: Arc<Memory>,
    /// Cancelled once its last process is gone.
    pub ended: CancellationToken,
    launcher: Arc<Launcher>,
    last_call: Mutex<Instant>,
    stopping: CancellationToken,
}

impl Server {
    pub fn new(launch: Launch, launcher: Arc<Launcher>) -> Self {
        let Launch { env_file, entry, .. } = &launch;
        let entry = format!(
            "{} {:?} {env_file:?} {}",
            launcher.engine.name(),
            launcher.pinning,
            entry.as_deref().unwrap_or_default()
        );
        let memory = Memory::open(&launcher.home, &launch.name, &entry);
        let state = if launcher.is_lazy && memory.spec().is_some() { State::Idle } else { State::Starting };
        Self {
            secrets: launcher.secrets(&launch).unwrap_or_default(),
            launch,
            state: watch::Sender::new(state),
            memory: memory.into(),
            ended: CancellationToken::new(),
            launcher,
            last_call: Mutex::new(Instant::now()),
            stopping: CancellationToken::new(),
        }
    }

    /// Notes that it is in use, and starts it if it is idle.
    pub fn touch(&self) {
        *self.last_call.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
        if matches!(*self.state.borrow(), State::Idle) {
            self.set(State::Starting);
        }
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

    fn log(&self) -> Log {
        Log::new(&self.launcher.home, &self.launch.name)
    }

    fn announce(&self, event: &str) {
        let time = humantime::format_rfc3339_seconds(SystemTime::now());
        self.log().write(&format!("[{time} {event}]\n"));
        tracing::info!("{}: {}", text::line(&self.launch.name), text::line(event));
    }

    /// Waits for its `predecessor` first, since the two may need the same port or file.
    pub async fn run(self: Arc<Self>, predecessor: Option<Arc<Self>>) {
        let _ended = self.ended.clone().drop_guard();
        if let Some(predecessor) = predecessor {
            predecessor.ended.cancelled().await;
        }
        match &self.launch.entry {
            Ok(_) => self.keep_running().await,
            // Only an edit can mend an entry that is wrong in itself.
            Err(reason) => {
                self.announce(&format!("failed: {reason}"));
                self.set(State::Failed { message: reason.clone(), stderr_tail: String::new() });
                self.stopping.cancelled().await;
            }
        }
        self.announce("stopped");
    }

    async fn keep_running(&self) {
        let mut delay = FIRST_DELAY;
        loop {
            let _ = self.state.subscribe().wait_for(|state| !matches!(state, State::Idle)).await;
            let Some(Attempt { ending, served, stderr_tail }) = self.attempt().await else { return };
            let Ending { reason, kind, .. } = ending;
            match kind {
                Kind::Idle => self.announce(&format!("idle: {reason}")),
                Kind::Renewal if served.is_some() => self.announce(&format!("{reason}; starting a new one")),
                Kind::NeedsLogin => {
                    self.announce(&format!("needs a sign-in: {reason}"));
                    self.set(State::NeedsLogin { message: reason });
                    self.stopping.run_until_cancelled(timeout(LOGIN_TIME, self.await_login())).await;
                }
                Kind::Failure | Kind::Renewal => {
                    if served > Some(STABLE_TIME) {
                        delay = FIRST_DELAY;
                    }
                    self.announce(&format!("failed: {reason}; next try in {delay:?}"));
                    if served.is_none() || delay > QUIET_DELAY {
                        self.set(State::Failed { message: reason, stderr_tail });
                    }
                    self.stopping.run_until_cancelled(sleep(delay)).await;
                    delay = MAX_DELAY.min(delay * 2);
                }
            }
        }
    }

    async fn await_login(&self) {
        let tokens = TokenFile::new(&self.launcher.home, &self.launch.name);
        let before = tokens.fingerprint();
        while tokens.fingerprint() == before {
            sleep(LOGIN_POLL).await;
        }
    }

    /// Runs the server once. `None` if it has been told to stop.
    async fn attempt(&self) -> Option<Attempt> {
        let setup = match self.stopping.run_until_cancelled(self.launcher.prepare(&self.launch)).await? {
            Ok(setup) => setup,
            Err(reason) => return Some(Attempt { ending: reason.into(), served: None, stderr_tail: String::new() }),
        };
        let journal = Journal::new(self.log(), &setup.secrets);
        let task = Task {
            launcher: &self.launcher,
            name: &self.launch.name,
            enabled_tools: self.launch.enabled_tools.as_ref(),
            setup,
            journal,
            memory: self.memory.clone(),
        };
        let (mut ending, served) = match self.stopping.run_until_cancelled(Run::start(&task)).await? {
            Ok(mut run) => {
                let outcome = self.connect_and_serve(&task, &mut run).await;
                run.stop().await;
                outcome
            }
            Err(reason) => (reason.into(), None),
        };
        ending.reason = task.journal.mask(&ending.reason);
        (!self.stopping.is_cancelled()).then(|| Attempt { ending, served, stderr_tail: task.journal.tail.text() })
    }

    async fn connect_and_serve(&self, task: &Task<'_>, run: &mut Run) -> (Ending, Option<Duration>) {
        let connected = tokio::select! {
            connected = run.connect(task) => connected,
            () = self.lose_patience(&task.journal) => Err(Ending::failure("it never answered")),
            () = self.stopping.cancelled() => Err(Ending::failure("it was stopped")),
        };
        let since = Instant::now();
        match connected {
            Ok(backend) => (self.serve(run, backend).await, Some(since.elapsed())),
            Err(ending) => (ending, None),
        }
    }

    /// Reports a server that stays silent as failed, and returns when it is time to give up on it.
    async fn lose_patience(&self, journal: &Journal) {
        let member = self.launcher.crowd.join();
        member.sleep(HANG_TIME).await;
        drop(member);
        let message = format!("it has not answered within {HANG_TIME:?} of starting, and is still being waited for");
        self.announce(&message);
        self.set(State::Failed { message, stderr_tail: journal.tail.text() });
        sleep(GIVE_UP_TIME).await;
    }

    /// Returns why it has to end, once the calls in flight have had their time.
    async fn serve(&self, run: &mut Run, backend: Backend) -> Ending {
        let calls = TaskTracker::new();
        self.announce(&format!("ready, {}", backend.describe()));
        self.set(State::Ready(backend, calls.clone()));
        self.touch();
        let ending = tokio::select! {
            () = self.stopping.cancelled() => Ending { drain: DRAIN_TIME, ..Ending::failure("it was stopped") },
            ending = run.ended() => ending,
            Some(ending) = self.await_idleness(&calls) => ending,
        };
        self.set(if ending.kind == Kind::Idle { State::Idle } else { State::Starting });
        calls.close();
        if !ending.drain.is_zero() {
            let _ = timeout(ending.drain, calls.wait()).await;
        }
        ending
    }

    /// `None` at once if the server is to run for good, which a time of zero also means.
    async fn await_idleness(&self, calls: &TaskTracker) -> Option<Ending> {
        let own = self.launch.idle_seconds.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or_default());
        let limit = own.or(self.launcher.idle).filter(|limit| !limit.is_zero() && self.memory.spec().is_some())?;
        loop {
            let unused = self.last_call.lock().unwrap_or_else(PoisonError::into_inner).elapsed();
            if unused >= limit && calls.is_empty() {
                return Some(Ending::new(Kind::Idle, format!("it has had no call for {limit:?}")));
            }
            sleep(if unused < limit { limit - unused } else { limit }).await;
        }
    }
}

/// How one run went.
struct Attempt {
    ending: Ending,
    /// How long it served, if it ever did.
    served: Option<Duration>,
    stderr_tail: String,
}
