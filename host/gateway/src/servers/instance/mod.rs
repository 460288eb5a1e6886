//! One running copy of an entry: its state, and who uses it.

mod life;

use std::{
    mem,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering},
    },
    time::Duration,
};

use mcpo_tools_protocol::client_info::Root;
use mcpo_tools_store::{SavedSpec, Secrets};
use tokio::{sync::watch, time::Instant};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

pub use self::life::DRAIN_TIME;
use super::{
    connection::Backend, definition::Definition, event_router::EventRouter, placement::Placement, usage::Usage,
};
use crate::calls::request::Caller;

const ON_DEMAND_IDLE_TIME: Duration = Duration::from_mins(15);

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
        /// What its confinement refused it, and how to allow that.
        refusal_hint: Option<String>,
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
}
