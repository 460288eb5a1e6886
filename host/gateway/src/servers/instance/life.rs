//! The life of an instance. It makes one connection after another, with a back-off, until it is stopped.

use std::{
    mem,
    sync::{
        Arc, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, SystemTime},
};

use mcpo_tools_os::project::personal_name;
use mcpo_tools_shared::text;
use mcpo_tools_store::TokenFile;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{Instance, ON_DEMAND_IDLE_TIME, State};
use crate::{
    confine::refusals::Refusals,
    servers::{
        connection::{Backend, Connection},
        disconnect::{Disconnect, Kind},
        server_log::ServerLog,
        start_context::StartContext,
    },
};

/// When a silent server is reported as failed: within an upsert's default wait.
const HANG_TIME: Duration = Duration::from_secs(25);
/// How much longer a silent server is left running after `HANG_TIME`, since it may still be downloading.
const GIVE_UP_TIME: Duration = Duration::from_secs(275);
/// What calls in flight get when their server is replaced.
pub const DRAIN_TIME: Duration = Duration::from_secs(10);
const FIRST_DELAY: Duration = Duration::from_millis(250);
/// Calls wait out a restart up to this delay, and get the reason after that.
const QUIET_DELAY: Duration = Duration::from_secs(2);
const MAX_DELAY: Duration = Duration::from_secs(30);
/// A server that ran for this long starts its back-off afresh.
const STABLE_TIME: Duration = Duration::from_secs(10);
/// A server that needs a sign-in is tried again when its tokens change, or else after this long.
const LOGIN_TIME: Duration = Duration::from_mins(5);
const LOGIN_POLL: Duration = Duration::from_secs(1);

impl Instance {
    /// Instances share their entry's log, so each of their lines says whose it is.
    fn log_prefix(&self) -> String {
        self.placement.label.as_ref().map(|label| format!("[{label}] ")).unwrap_or_default()
    }

    fn announce(&self, event: &str) {
        let time = humantime::format_rfc3339_seconds(SystemTime::now());
        let prefix = self.log_prefix();
        self.definition.log.write(&format!("{prefix}[{time} {event}]\n"));
        tracing::info!("{}: {prefix}{}", text::line(&self.definition.launch.name), text::line(event));
    }

    /// Waits for the end of its `predecessor` first, since the two may need the same port or file.
    pub async fn run(self: Arc<Self>, predecessor: Option<CancellationToken>) {
        let _ended = self.ended.clone().drop_guard();
        if let Some(predecessor) = predecessor {
            predecessor.cancelled().await;
        }
        match &self.definition.launch.entry {
            Ok(_) => self.keep_running().await,
            // Only an edit can mend an entry that is wrong in itself.
            Err(reason) => {
                self.announce(&format!("failed: {reason}"));
                self.set(State::Failed { message: reason.clone(), stderr_tail: String::new(), refusal_hint: None });
                self.stopping.cancelled().await;
            }
        }
        self.announce("stopped");
        self.definition.log.flush().await;
    }

    async fn keep_running(&self) {
        let mut delay = FIRST_DELAY;
        let mut has_free_renewal = true;
        loop {
            let _ = self.state.subscribe().wait_for(|state| !matches!(state, State::Idle)).await;
            let began = Instant::now();
            let Some(Attempt { disconnect, served, stderr_tail }) = self.attempt().await else { return };
            let Disconnect { reason, kind, .. } = disconnect;
            // A server that forgets its sessions before they are of any use gets the back-off of one that fails.
            let was_useful = self.has_answered.swap(false, Ordering::Relaxed) || served > Some(STABLE_TIME);
            let may_renew = served.is_some() && (was_useful || mem::take(&mut has_free_renewal));
            has_free_renewal |= was_useful;
            match kind {
                Kind::Idle => self.announce(&format!("idle: {reason}")),
                Kind::Renewal if may_renew => self.announce(&format!("{reason}; starting a new one")),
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
                        self.fail(reason, stderr_tail, began);
                    }
                    self.stopping.run_until_cancelled(sleep(delay)).await;
                    delay = MAX_DELAY.min(delay * 2);
                    self.definition.context.metrics.count_restart(&self.definition.launch.name);
                }
            }
        }
    }

    fn fail(&self, message: String, stderr_tail: String, since: Instant) {
        let refusal_hint = Refusals::within(&self.definition, since.elapsed(), true).hint;
        self.set(State::Failed { message, stderr_tail, refusal_hint });
    }

    async fn await_login(&self) {
        let account = personal_name(&self.definition.store_name, self.placement.person.as_deref());
        let tokens = TokenFile::new(&self.definition.context.home, &account);
        let before = tokens.revision();
        while tokens.revision() == before {
            sleep(LOGIN_POLL).await;
        }
    }

    /// Runs the server once. `None` if it has been told to stop.
    async fn attempt(&self) -> Option<Attempt> {
        let (mut setup, runs) = match self
            .stopping
            .run_until_cancelled(self.definition.context.prepare(&self.definition.launch, &self.placement))
            .await?
        {
            Ok(prepared) => prepared,
            Err(error) => {
                return Some(Attempt { disconnect: error.into(), served: None, stderr_tail: String::new() });
            }
        };
        setup.secrets.in_log.extend(self.placement.key.values.private_values());
        let log = ServerLog::new(self.definition.log.clone(), self.log_prefix(), &setup.secrets);
        let start = StartContext {
            definition: &self.definition,
            placement: &self.placement,
            roots: self.roots.subscribe(),
            event_router: &self.event_router,
            saved_spec: &self.saved_spec,
            setup,
            runs,
            log,
        };
        let (mut disconnect, served) = match self.stopping.run_until_cancelled(Connection::start(&start)).await? {
            Ok(mut connection) => {
                let outcome = self.connect_and_serve(&start, &mut connection).await;
                connection.stop().await;
                outcome
            }
            Err(error) => (error.into(), None),
        };
        disconnect.reason = start.log.mask(&disconnect.reason);
        (!self.stopping.is_cancelled()).then(|| Attempt { disconnect, served, stderr_tail: start.log.tail.text() })
    }

    async fn connect_and_serve(
        &self,
        start: &StartContext<'_>,
        connection: &mut Connection,
    ) -> (Disconnect, Option<Duration>) {
        let connected = tokio::select! {
            connected = connection.connect(start) => connected,
            () = self.startup_timeout(&start.log) => Err(Disconnect::failure("it never answered")),
            () = self.stopping.cancelled() => Err(Disconnect::failure("it was stopped")),
        };
        let since = Instant::now();
        match connected {
            Ok(backend) => (self.serve(connection, backend).await, Some(since.elapsed())),
            Err(disconnect) => (disconnect, None),
        }
    }

    /// Reports a server that stays silent as failed, and returns when it is time to give up on it.
    async fn startup_timeout(&self, log: &ServerLog) {
        let began = Instant::now();
        self.definition.context.startup_clock.begin().sleep(HANG_TIME).await;
        let message = format!("it has not answered within {HANG_TIME:?} of starting, and is still being waited for");
        self.announce(&message);
        self.fail(message, log.tail.text(), began);
        sleep(GIVE_UP_TIME).await;
    }

    /// Returns why it has to end, once the calls in flight have had their time.
    async fn serve(&self, connection: &mut Connection, backend: Backend) -> Disconnect {
        static CONNECTIONS: AtomicU64 = AtomicU64::new(0);
        self.connection_number.store(CONNECTIONS.fetch_add(1, Ordering::Relaxed), Ordering::Relaxed);
        let calls = TaskTracker::new();
        self.announce(&format!("ready, {}", backend.describe()));
        *self.definition.listed_for.lock().unwrap_or_else(PoisonError::into_inner) = self.event_router.offered.clone();
        let listed_with = &self.definition.listed_with;
        listed_with.lock().unwrap_or_else(PoisonError::into_inner).clone_from(&self.placement.key.values.named);
        self.set(State::Ready(backend, calls.clone()));
        self.touch();
        let disconnect = tokio::select! {
            () = self.stopping.cancelled() => Disconnect { drain: DRAIN_TIME, ..Disconnect::failure("it was stopped") },
            disconnect = connection.ended() => disconnect,
            Some(disconnect) = self.await_idleness(&calls) => disconnect,
        };
        self.set(if disconnect.kind == Kind::Idle { State::Idle } else { State::Starting });
        calls.close();
        if !disconnect.drain.is_zero() {
            let _ = timeout(disconnect.drain, calls.wait()).await;
        }
        disconnect
    }

    /// `None` once it is known to run for good.
    async fn await_idleness(&self, calls: &TaskTracker) -> Option<Disconnect> {
        self.saved_spec.spec()?;
        loop {
            // The limit of an instance on demand comes and goes with its clients.
            let limit = self.idle_time();
            let pause = limit.or(self.is_on_demand().then_some(ON_DEMAND_IDLE_TIME))?;
            let unused = self.unused_for().unwrap_or_default();
            if limit.is_some() && unused >= pause && calls.is_empty() {
                return Some(Disconnect::new(Kind::Idle, format!("it has had no call for {pause:?}")));
            }
            sleep(if unused < pause { pause - unused } else { pause }).await;
        }
    }
}

/// How one connection went.
struct Attempt {
    disconnect: Disconnect,
    /// How long the connection served, if it ever did.
    served: Option<Duration>,
    stderr_tail: String,
}
