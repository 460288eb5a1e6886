//! Takes a caller's request to the right instance of its server, and records it.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, timeout_at};
use tokio_util::task::{TaskTracker, task_tracker::TaskTrackerToken};

use super::activity::Activity;
use crate::{
    daemon::{
        connection::Backend,
        directory::Resolved,
        entry::Entry,
        instance::{Instance, State},
        request::{Caller, DocumentRequest, Reply, SendError, ToolCall},
        supervisor::Supervisor,
    },
    seam::{CallError, Failure, Login, ServerState, ToolRule},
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
    instance: Arc<Instance>,
    backend: Backend,
    /// Counts the request among those that its connection waits for before it ends.
    _token: TaskTrackerToken,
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
        let (mut attempts, mut deadline) = (0, start_deadline(call.waits));
        while attempts < MAX_ATTEMPTS {
            let server = self.supervisor.resolve(caller, &call.server).await?;
            self.authorize(&server, call).await?;
            let instance = server.entry.instance_for(caller)?;
            let _in_use = instance.begin_use();
            let Some(admission) = admit(instance.clone(), deadline).await? else { continue };
            match admission.backend.call(call).await {
                Ok(reply) => {
                    admission.instance.note_answer();
                    return self.without_secrets(reply, &server.entry).await;
                }
                Err(SendError::Failed(error)) => return Err(error),
                Err(SendError::Unsent) => (attempts, deadline) = (attempts + 1, start_deadline(call.waits)),
            }
        }
        Err(CallError::Restarted(MAX_ATTEMPTS))
    }

    /// Holds a call against the rules of its entry and of the caller's projects.
    async fn authorize(&self, server: &Resolved, call: &ToolCall) -> Result<(), CallError> {
        if !server.allows(&call.tool) {
            return Err(CallError::NotFound);
        }
        let globs = server.ask_tools();
        if !globs.is_empty() && self.supervisor.launcher.component.asks(&globs, &call.tool).await? {
            return Err(CallError::ApprovalRequired);
        }
        Ok(())
    }

    pub async fn document(&self, caller: &Caller, request: &DocumentRequest) -> Result<Reply, CallError> {
        let (mut attempts, mut deadline) = (0, start_deadline(request.waits));
        while attempts < MAX_ATTEMPTS {
            let Resolved { entry, project_rules, .. } = self.supervisor.resolve(caller, &request.server).await?;
            let rules = project_rules.iter().map(|rule| ToolRule::clone(rule)).collect();
            let own = entry.existing_for(caller);
            if let Some(spec) = saved_spec(request, &entry, own.as_deref()) {
                return Ok(Reply { rules, ..spec });
            }
            // Any instance can give the first list of tools, so this starts no further one.
            let starting =
                || entry.instances().into_iter().find(|other| matches!(*other.state.borrow(), State::Starting));
            let instance = match own.or_else(starting) {
                Some(instance) => instance,
                None => entry.instance_for(caller)?,
            };
            let Some(admission) = admit(instance, deadline).await? else { continue };
            match admission.backend.document(request).await {
                Ok(reply) => return Ok(Reply { rules, ..reply }),
                Err(SendError::Failed(error)) => return Err(error),
                Err(SendError::Unsent) => (attempts, deadline) = (attempts + 1, start_deadline(request.waits)),
            }
        }
        Err(CallError::Restarted(MAX_ATTEMPTS))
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

fn start_deadline(waits: bool) -> Instant {
    Instant::now() + if waits { START_WAIT } else { Duration::ZERO }
}

/// `None` once an instance that was not ready has changed its state. The name may then mean another entry.
async fn admit(instance: Arc<Instance>, deadline: Instant) -> Result<Option<Admission>, CallError> {
    let mut changes = instance.state.subscribe();
    // Nothing is awaited between this and the admission, so a drain cannot miss the request.
    let state = changes.borrow_and_update().clone();
    match state {
        State::Ready(backend, calls) if !backend.is_dead() => {
            return Ok(Some(Admission { instance, backend, _token: calls.token() }));
        }
        State::Idle => instance.touch(),
        State::Stopped => return Ok(None),
        State::Failed { message, stderr_tail } => return Err(CallError::Failed(Failure { message, stderr_tail })),
        State::NeedsLogin { message } => {
            return Err(CallError::NeedsLogin(Login { server: instance.definition.launch.name.clone(), message }));
        }
        State::Starting | State::Ready(..) => {}
    }
    match timeout_at(deadline, changes.changed()).await {
        Ok(_) => Ok(None),
        Err(_) => Err(CallError::Starting),
    }
}

/// The spec that was saved, if that will do while the caller's `own` instance is not running.
fn saved_spec(request: &DocumentRequest, entry: &Entry, own: Option<&Instance>) -> Option<Reply> {
    // Whoever asks in either of these ways wants to know whether the server is ready.
    let wants_state = !request.waits || request.is_fresh;
    let state = match own.map(|instance| instance.state.borrow()).as_deref() {
        _ if !request.is_for_spec() => return None,
        None | Some(State::Idle) => ServerState::Idle,
        Some(State::Starting) if !wants_state => ServerState::Starting,
        Some(_) => return None,
    };
    Some(Reply { saved_while: Some(state), ..Reply::json(entry.definition.saved_spec.spec()?) })
}
