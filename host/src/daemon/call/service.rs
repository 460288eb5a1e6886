//! Takes a caller's request to the right instance of its server, and records it.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, timeout_at};
use tokio_util::task::{TaskTracker, task_tracker::TaskTrackerToken};

use super::activity::Activity;
use crate::{
    daemon::{
        connection::Backend,
        entry::Entry,
        instance::{Instance, State},
        request::{Caller, DocumentRequest, Reply, SendError, ToolCall},
        supervisor::Supervisor,
    },
    seam::{CallError, Failure, Login, ServerState},
};

/// How long a request waits for a starting server.
const START_WAIT: Duration = Duration::from_secs(30);
/// How many connections of its server a request is offered to.
const MAX_ATTEMPTS: u32 = 4;

pub struct CallService {
    pub supervisor: Arc<Supervisor>,
    pub activity: Activity,
    /// The calls that have not ended, to any server.
    pub in_flight: TaskTracker,
}

/// A request's way to a running server.
struct Admission {
    entry: Arc<Entry>,
    instance: Arc<Instance>,
    backend: Backend,
    /// Counts the request among those that its connection waits for before it ends.
    _token: TaskTrackerToken,
}

/// What is found of an instance, without waiting.
enum Found<T> {
    Ready(Admission),
    /// The request needs no running server after all.
    Answered(T),
}

/// A call keeps its server from going idle until it ends, however it ends.
struct InUse<'a>(&'a Instance);

impl Drop for InUse<'_> {
    fn drop(&mut self) {
        self.0.touch();
    }
}

impl CallService {
    pub fn new(supervisor: Arc<Supervisor>) -> Self {
        Self { supervisor, activity: Activity::default(), in_flight: TaskTracker::new() }
    }

    /// Dropping the future cancels the call at its server.
    pub async fn call(&self, caller: &Caller, call: &ToolCall) -> Result<Reply, CallError> {
        let _in_flight = self.in_flight.token();
        let record = self.activity.begin(caller, call);
        let outcome = self.send(caller, call).await;
        record.end(&outcome);
        outcome
    }

    /// A call that one connection has not taken waits for the next.
    async fn send(&self, caller: &Caller, call: &ToolCall) -> Result<Reply, CallError> {
        for _ in 0..MAX_ATTEMPTS {
            let refuse_disabled =
                |entry: &Entry, _: &State| (!entry.enables(&call.tool)).then_some(CallError::NotFound);
            let admission = match self.admit(caller, &call.server, call.waits, refuse_disabled).await? {
                Found::Ready(admission) => admission,
                Found::Answered(refusal) => return Err(refusal),
            };
            let _in_use = InUse(&admission.instance);
            match admission.backend.call(call).await {
                Ok(reply) => {
                    admission.instance.note_answer();
                    return self.without_secrets(reply, &admission.entry).await;
                }
                Err(SendError::Failed(error)) => return Err(error),
                Err(SendError::Unsent) => {}
            }
        }
        Err(CallError::Restarted(MAX_ATTEMPTS))
    }

    pub async fn document(&self, caller: &Caller, request: &DocumentRequest) -> Result<Reply, CallError> {
        for _ in 0..MAX_ATTEMPTS {
            let saved = |entry: &Entry, state: &State| saved_spec(request, entry, state);
            let admission = match self.admit(caller, &request.server, request.waits, saved).await? {
                Found::Ready(admission) => admission,
                Found::Answered(spec) => return Ok(spec),
            };
            match admission.backend.document(request).await {
                Ok(reply) => return Ok(reply),
                Err(SendError::Failed(error)) => return Err(error),
                Err(SendError::Unsent) => {}
            }
        }
        Err(CallError::Restarted(MAX_ATTEMPTS))
    }

    /// Waits until the caller's instance is ready, or until `answer` has something to say in its place.
    async fn admit<T>(
        &self,
        caller: &Caller,
        server: &str,
        waits: bool,
        answer: impl Fn(&Entry, &State) -> Option<T>,
    ) -> Result<Found<T>, CallError> {
        let deadline = Instant::now() + if waits { START_WAIT } else { Duration::ZERO };
        loop {
            let entry = self.supervisor.entry(server).await?;
            let instance = entry.instance_for(caller);
            let mut changes = instance.state.subscribe();
            // Nothing is awaited between this and the admission, so a drain cannot miss the request.
            let state = changes.borrow_and_update().clone();
            if let Some(answer) = answer(&entry, &state) {
                return Ok(Found::Answered(answer));
            }
            match state {
                State::Ready(backend, calls) if !backend.is_dead() => {
                    return Ok(Found::Ready(Admission { entry, instance, backend, _token: calls.token() }));
                }
                State::Idle => instance.touch(),
                State::Stopped => continue,
                State::Failed { message, stderr_tail } => {
                    return Err(CallError::Failed(Failure { message, stderr_tail }));
                }
                State::NeedsLogin { message } => {
                    return Err(CallError::NeedsLogin(Login { server: server.into(), message }));
                }
                State::Starting | State::Ready(..) => {}
            }
            if timeout_at(deadline, changes.changed()).await.is_err() {
                return Err(CallError::Starting);
            }
        }
    }

    /// Masks stored secrets in an error. Any other reply is the tool's to give as it is.
    async fn without_secrets(&self, reply: Reply, entry: &Entry) -> Result<Reply, CallError> {
        if entry.secrets.is_empty() || reply.status.is_success() {
            return Ok(reply);
        }
        let secrets: Vec<_> = entry.secrets.values().cloned().collect();
        let body = self.supervisor.launcher.component.hide_secrets(&reply.body, &secrets).await?;
        Ok(Reply { body: body.into(), ..reply })
    }
}

/// The spec that was saved, if that will do for a server in this state.
fn saved_spec(request: &DocumentRequest, entry: &Entry, state: &State) -> Option<Reply> {
    // Whoever asks in either of these ways wants to know whether the server is ready.
    let wants_state = !request.waits || request.is_fresh;
    let state = match state {
        State::Idle if request.is_for_spec() => ServerState::Idle,
        State::Starting if request.is_for_spec() && !wants_state => ServerState::Starting,
        _ => return None,
    };
    Some(Reply { saved_while: Some(state), ..Reply::json(entry.saved_spec.spec()?) })
}
