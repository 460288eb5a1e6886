//! One running copy of an entry. It makes one connection after another, with a back-off, until it is stopped.

use std::{
    mem,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering},
    },
    time::{Duration, SystemTime},
};

use mcpo_tools_os::project::personal_name;
use mcpo_tools_protocol::client_info::Root;
use mcpo_tools_shared::text;
use mcpo_tools_store::{SavedSpec, Secrets, TokenFile};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    connection::{Backend, Connection},
    definition::Definition,
    disconnect::{Disconnect, Kind},
    event_router::EventRouter,
    placement::Placement,
    server_log::ServerLog,
    start_context::StartContext,
    usage::Usage,
};
use crate::calls::request::Caller;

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
const ON_DEMAND_IDLE_TIME: Duration = Duration::from_mins(15);
const LOGIN_POLL: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub enum State {
    /// The server's tool list is saved, and the server starts when a tool is called.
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

impl State {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Idle | Self::Stopped => "idle",
            Self::Starting => "starting",
            Self::Ready(..) => "ready",
            Self::Failed { .. } => "failed",
            Self::NeedsLogin { .. } => "needs_login",
        }
    }
}

pub struct Instance {
    pub definition: Arc<Definition>,
    pub placement: Placement,
    pub event_router: Arc<EventRouter>,
    pub saved_spec: Arc<SavedSpec>,
    /// The stored secrets of its own person, as they were when it was made.
    pub own_secrets: Secrets,
    pub state: watch::Sender<State>,
    /// Cancelled once its last process is gone.
    pub ended: CancellationToken,
    pub usage: Usage,
    roots: watch::Sender<Option<Vec<Root>>>,
    /// Whether the present connection has answered a call.
    has_answered: AtomicBool,
    /// The number of the current connection, unique across all instances.
    connection_number: AtomicU64,
    /// The number of calls that use the instance, or are waiting for it.
    users: AtomicUsize,
    last_call: Mutex<Instant>,
    stopping: CancellationToken,
}

/// A call keeps its instance from going idle until it ends, however it ends.
pub struct InUse<'a>(&'a Instance);

impl Drop for InUse<'_> {
    fn drop(&mut self) {
        self.0.users.fetch_sub(1, Ordering::Relaxed);
        self.0.touch();
    }
}

impl Instance {
    pub fn new(definition: Arc<Definition>, placement: Placement) -> Self {
        let is_lazy = definition.context.settings().is_lazy && placement.label.is_none();
        let saved_spec = definition.saved_spec(placement.person.as_deref());
        let state = if is_lazy && saved_spec.spec().is_some() { State::Idle } else { State::Starting };
        let client = placement.key.client.clone().map(|id| (id, definition.presence.clone()));
        Self {
            event_router: EventRouter::new(
                &definition.launch.name,
                definition.offered(placement.abilities.as_ref()),
                client,
            ),
            state: watch::Sender::new(state),
            saved_spec,
            own_secrets: definition.context.own_secrets(&definition.launch, placement.person.as_deref()),
            roots: watch::Sender::new(placement.roots.clone()),
            definition,
            placement,
            ended: CancellationToken::new(),
            usage: Usage::default(),
            has_answered: AtomicBool::new(false),
            connection_number: AtomicU64::new(0),
            users: AtomicUsize::new(0),
            last_call: Mutex::new(Instant::now()),
            stopping: CancellationToken::new(),
        }
    }

    /// Whether the instance runs only because a caller has needed it.
    pub fn is_on_demand(&self) -> bool {
        self.placement.label.is_some()
    }

    /// Whether this instance has the tools that the caller's own instance would.
    pub fn lists_alike(&self, caller: &Caller) -> bool {
        self.definition.lists_alike(&self.event_router.offered, caller)
            && self.placement.person.as_deref() == self.definition.sharing().person(caller)
            && self.definition.variables.values_of(caller).is_ok_and(|values| values == self.placement.key.values)
    }

    pub fn connection_number(&self) -> u64 {
        self.connection_number.load(Ordering::Relaxed)
    }

    pub fn is_stopped(&self) -> bool {
        self.stopping.is_cancelled()
    }

    pub fn begin_use(&self) -> InUse<'_> {
        self.users.fetch_add(1, Ordering::Relaxed);
        InUse(self)
    }

    pub fn note_client(&self, caller: &Caller) {
        caller.client.id.iter().for_each(|id| self.usage.note(id));
    }

    /// Whether a client that has used the instance is still connected.
    pub fn has_connected_client(&self) -> bool {
        self.usage.has_connected_client(&self.definition.presence)
    }

    /// `None` while a call has it.
    pub fn unused_for(&self) -> Option<Duration> {
        let last_call = self.last_call.lock().unwrap_or_else(PoisonError::into_inner);
        (self.users.load(Ordering::Relaxed) == 0).then(|| last_call.elapsed())
    }

    /// How long the instance may stay unused. `None` means no limit, as does a setting of zero.
    pub fn idle_time(&self) -> Option<Duration> {
        let own =
            self.definition.launch.idle_seconds.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or_default());
        // An instance that belongs to one client ends with that client.
        let may_idle = self.is_on_demand() && self.placement.key.client.is_none() && !self.has_connected_client();
        let default = may_idle.then_some(ON_DEMAND_IDLE_TIME);
        own.or(self.definition.context.settings().idle).or(default).filter(|limit| !limit.is_zero())
    }

    /// With the roots that it has now.
    pub fn placement_now(&self) -> Placement {
        Placement { roots: self.roots.borrow().clone(), ..self.placement.clone() }
    }

    /// Takes up the roots that its caller has now. A server may have had to start before its client could give any, to
    /// answer `initialize`. If the first roots lead to another folder, the instance stops, so that the next starts there.
    pub fn follow(&self, now: &Placement) {
        let count = |roots: &Option<Vec<Root>>| roots.as_ref().map(Vec::len);
        if count(&self.roots.borrow()) == Some(0) && count(&now.roots) > Some(0) && now.folder != self.placement.folder
        {
            self.stop();
        }
        self.roots.send_if_modified(|old| mem::replace(old, now.roots.clone()) != *old);
    }

    /// Notes that it is in use, and starts it if it is idle.
    pub fn touch(&self) {
        *self.last_call.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
        if matches!(*self.state.borrow(), State::Idle) {
            self.set(State::Starting);
        }
    }

    pub fn note_answer(&self) {
        self.has_answered.store(true, Ordering::Relaxed);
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
                self.set(State::Failed { message: reason.clone(), stderr_tail: String::new() });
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
                        self.set(State::Failed { message: reason, stderr_tail });
                    }
                    self.stopping.run_until_cancelled(sleep(delay)).await;
                    delay = MAX_DELAY.min(delay * 2);
                    self.definition.context.metrics.count_restart(&self.definition.launch.name);
                }
            }
        }
    }

    async fn await_login(&self) {
        let account = personal_name(&self.definition.store_name, self.placement.person.as_deref());
        let tokens = TokenFile::new(&self.definition.context.home, &account);
        let before = tokens.fingerprint();
        while tokens.fingerprint() == before {
            sleep(LOGIN_POLL).await;
        }
    }

    /// Runs the server once. `None` if it has been told to stop.
    async fn attempt(&self) -> Option<Attempt> {
        let mut setup = match self
            .stopping
            .run_until_cancelled(self.definition.context.prepare(&self.definition.launch, &self.placement))
            .await?
        {
            Ok(setup) => setup,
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
        self.definition.context.startup_clock.begin().sleep(HANG_TIME).await;
        let message = format!("it has not answered within {HANG_TIME:?} of starting, and is still being waited for");
        self.announce(&message);
        self.set(State::Failed { message, stderr_tail: log.tail.text() });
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
