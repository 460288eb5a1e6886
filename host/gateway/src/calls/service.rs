//! Takes a caller's request to the right instance of its server, and records it.

use std::{
    sync::{Arc, atomic::Ordering},
    time::{Duration, SystemTime},
};

use mcpo_tools_protocol::trace;
use mcpo_tools_runtime::{
    internal::{CallError, Failure, Login, ServerState},
    tool::request::{CallTool, Request},
};
use mcpo_tools_shared::{rules::Access, text};
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::{
    activity::{Activity, status, verdict},
    asking::Asking,
    caller_channel::CallerChannel,
    forwarding::forwarded,
    in_flight::InFlight,
    permit::{self, Needs, Permit},
    proposal::{Arguments, Proposal},
    request::{Caller, DocumentRequest, Reply, SendError, ToolCall},
};
use crate::{
    confine::refusals::{Refusals, speaks_of_refusal},
    servers::{
        connection::{Backend, PreparedCall},
        directory::Resolved,
        entry::Entry,
        instance::{Instance, State},
        supervisor::Supervisor,
    },
    users::user::Purpose,
};

/// How long a request waits for a starting server.
const START_WAIT: Duration = Duration::from_secs(30);
/// How many connections of its server a request is offered to.
const MAX_ATTEMPTS: u32 = 4;
/// A keeper reports a refusal on stderr, which is read apart from the reply.
const REPORT_TIME: Duration = Duration::from_millis(15);
/// Of a tool's error.
const MAX_LOGGED_BYTES: usize = 1000;

pub struct CallService {
    pub supervisor: Arc<Supervisor>,
    pub activity: Activity,
    pub asking: Asking,
    /// The calls that have not ended, to any server.
    pub in_flight: InFlight,
}

/// A request's way to a running server.
struct Admission {
    instance: Arc<Instance>,
    backend: Backend,
    /// Counts the request among those that its connection waits for before it ends.
    _token: TaskTrackerToken,
}

/// A call as it is offered to one connection.
struct Attempt<'a> {
    caller: &'a Caller,
    call: &'a ToolCall,
    channel: &'a Arc<CallerChannel>,
    server: &'a Resolved,
    needs: Needs,
    /// The call that a user has approved.
    approved: Option<&'a Proposal>,
}

impl Attempt<'_> {
    fn proposal(&self, permit: &Permit, prepared: &PreparedCall, backend: &Backend) -> Proposal {
        Proposal {
            user: self.caller.user.clone(),
            client: self.caller.client.id.clone(),
            project: self.caller.project.clone(),
            launch: self.server.entry.definition.launch.clone(),
            tool: self.call.tool.clone(),
            has_changed: permit.route().is_some_and(|route| route.has_changed),
            approver: self.server.access.caller.approver(),
            arguments: Arguments::new(prepared.arguments(self.call)),
            secrets: backend.masks().named.clone(),
        }
    }

    async fn send(&self, prepared: PreparedCall, instance: &Instance) -> Result<Reply, SendError> {
        let Self { call, channel, server, approved, .. } = *self;
        channel.forwarded.get_or_init(|| {
            let forwarding = server.entry.definition.launch.header_forwarding.as_ref();
            let mut headers = forwarding.map(|forwarding| forwarded(forwarding, &call.headers)).unwrap_or_default();
            headers.extend(trace::context(&call.headers, |name| call.passthrough.as_ref()?.meta.get(name)));
            headers
        });
        let turn = instance.event_router.take_turn(channel).await?;
        let outcome = prepared.send(call, channel, approved.is_some()).await;
        turn.finish();
        let reply = outcome?;
        if call.passthrough.is_none() && reply.status != 404 {
            channel.has_tool.store(true, Ordering::Relaxed);
        }
        instance.note_answer();
        // A client may show that it is connected only after this reply, however long the call has taken.
        if !call.is_for_session() {
            instance.note_client(self.caller);
        }
        Ok(reply)
    }
}

enum Attempted {
    Answered(Reply),
    NeedsApproval(Arc<Proposal>),
}

impl CallService {
    pub fn new(supervisor: Arc<Supervisor>) -> Self {
        Self {
            asking: Asking::new(supervisor.context.clone()),
            activity: Activity::new(supervisor.context.clone()),
            supervisor,
            in_flight: InFlight::default(),
        }
    }

    /// Dropping the future cancels the call at its server.
    pub async fn call(&self, caller: &Caller, call: &ToolCall) -> Result<Reply, CallError> {
        let in_flight = self.in_flight.enter(call.subject());
        let context = &self.supervisor.context;
        let channel = CallerChannel::new(caller, call, context.clone(), &in_flight);
        if !call.is_recorded() {
            return self.send_within_limit(caller, call, &channel).await;
        }
        let is_audited = caller.client.audit_log.as_ref().is_some_and(|identity| context.has_audit_log(identity));
        let audit = if is_audited {
            None
        } else {
            context.audit(CallTool::tool().name, &call.subject(), caller.user.person_name())?
        };
        let record = self.activity.begin(caller, call, &channel);
        let outcome = self.send_within_limit(caller, call, &channel).await;
        record.end(&outcome);
        if let Some(audit) = audit {
            audit.end(verdict(&outcome), Some(status(&outcome)));
        }
        outcome.map(|reply| Reply { unanswered: channel.unanswered.get().copied(), ..reply })
    }

    /// One person's calls must not crowd out the others'.
    async fn send_within_limit(
        &self,
        caller: &Caller,
        call: &ToolCall,
        channel: &Arc<CallerChannel>,
    ) -> Result<Reply, CallError> {
        let Some(member) = caller.user.member() else { return self.send(caller, call, channel).await };
        if member.credential.purpose != Purpose::Calls && !call.is_for_session() {
            return Err(CallError::Forbidden(
                "this key calls tools only for a person, and no statement names one".into(),
            ));
        }
        let _place = member.begin_call().ok_or(CallError::TooManyCalls(member.credential.max_calls))?;
        tokio::select! {
            biased;
            () = caller.user.removed() => Err(CallError::Forbidden("the key was removed, so the call was cancelled".into())),
            outcome = self.send(caller, call, channel) => outcome,
        }
    }

    /// A call that one connection has not taken waits for the next.
    async fn send(&self, caller: &Caller, call: &ToolCall, channel: &Arc<CallerChannel>) -> Result<Reply, CallError> {
        let mut attempts = 0;
        let mut deadline = start_deadline(call.waits);
        let mut approved = None;
        while attempts < MAX_ATTEMPTS {
            let server = self.supervisor.resolve(caller, &call.server).await?;
            channel.has_server.store(true, Ordering::Relaxed);
            let needs = permit::screen(&server.access, call)?;
            let instance = server.entry.instance_for(caller)?;
            let _in_use = instance.begin_use();
            if !call.is_for_session() {
                instance.note_client(caller);
            }
            let started = Instant::now();
            let Some(admission) = admit(instance.clone(), caller, deadline).await? else { continue };
            match self
                .attempt(
                    Attempt { caller, call, channel, server: &server, needs, approved: approved.as_deref() },
                    admission,
                )
                .await
            {
                Ok(Attempted::Answered(reply)) if !call.is_for_tool() && call.tool == "tools/list" => {
                    return self.filtered(reply, server.filter()).await;
                }
                Ok(Attempted::Answered(reply)) => {
                    log_failure(&server.entry, caller, call, &reply);
                    let refusals = match caller.user.person() {
                        // Another person's call may have met the refusal.
                        Some(_) => Refusals::default(),
                        None => refusals(&server.entry, &reply, started).await,
                    };
                    return Ok(Reply { refusals, ..reply });
                }
                // The server may be replaced while a person thinks, so the call is then prepared afresh.
                Ok(Attempted::NeedsApproval(proposal)) => {
                    self.asking.obtain(caller, &proposal, channel).await?;
                    approved = Some(proposal);
                }
                Err(SendError::Refused(reply)) => return Ok(reply),
                Err(SendError::Failed(error)) => return Err(error),
                Err(SendError::Unsent) => attempts += 1,
            }
            self.supervisor.refresh().await;
            deadline = start_deadline(call.waits);
        }
        Err(CallError::Restarted(MAX_ATTEMPTS))
    }

    /// Takes a call through the decision and any approval, to one connection of its server.
    async fn attempt(&self, attempt: Attempt<'_>, admission: Admission) -> Result<Attempted, SendError> {
        let Attempt { call, channel, server, needs, approved, .. } = attempt;
        // The decision comes before the arguments are fitted, since a refusal of the arguments would describe the tool.
        let permit = Permit::obtain(server.access.clone(), call, needs, &admission.backend).await?;
        channel.has_tool.store(permit.route().is_some(), Ordering::Relaxed);
        admission.backend.masks().check_arguments(call).await?;
        let prepared = admission.backend.prepare(call, &permit, channel).await?;
        if permit.needs_approval() {
            let proposal = attempt.proposal(&permit, &prepared, &admission.backend);
            if approved != Some(&proposal) {
                return Ok(Attempted::NeedsApproval(proposal.into()));
            }
        }
        attempt.send(prepared, &admission.instance).await.map(Attempted::Answered)
    }

    pub async fn document(&self, caller: &Caller, request: &DocumentRequest) -> Result<Reply, CallError> {
        let mut attempts = 0;
        let mut deadline = start_deadline(request.waits);
        while attempts < MAX_ATTEMPTS {
            let server = self.supervisor.resolve(caller, &request.server).await?;
            let entry = &server.entry;
            let filter = server.filter();
            let own = entry.existing_for(caller);
            if let Some(spec) = saved_spec(caller, request, entry, own.as_deref()) {
                return Ok(Reply { filter, ..spec });
            }
            let is_running = own.as_ref().is_some_and(|own| matches!(*own.state.borrow(), State::Ready(..)));
            let is_personal = entry.definition.has_own_tools(caller);
            let last_tools = entry.definition.last_tools.borrow().clone().filter(|_| !is_personal);
            if let Some(tools) = last_tools.filter(|_| request.is_for_own_tools() && !is_running) {
                return self.filtered(Reply::json(tools), filter).await;
            }
            // Any instance can give the first list of tools, so this starts no further one.
            let starting =
                || entry.instances().into_iter().find(|other| matches!(*other.state.borrow(), State::Starting));
            let instance = match own.or_else(|| starting().filter(|other| other.lists_alike(caller))) {
                Some(instance) => instance,
                None => entry.instance_for(caller)?,
            };
            let Some(admission) = admit(instance, caller, deadline).await? else { continue };
            match admission.backend.document(request).await {
                Ok(reply) if request.is_for_own_tools() && reply.status.is_success() => {
                    if !is_personal {
                        entry.definition.last_tools.send_replace(Some(reply.body.clone()));
                    }
                    return self.filtered(reply, filter).await;
                }
                // A 405 would let the caller tell a hidden tool from one that does not exist.
                Err(SendError::Failed(CallError::MethodNotAllowed)) if filter.is_some() => {
                    return Err(CallError::NotFound);
                }
                Ok(reply) | Err(SendError::Refused(reply)) => return Ok(Reply { filter, ..reply }),
                Err(SendError::Failed(error)) => return Err(error),
                Err(SendError::Unsent) => (attempts, deadline) = (attempts + 1, start_deadline(request.waits)),
            }
        }
        Err(CallError::Restarted(MAX_ATTEMPTS))
    }

    /// For a result of `tools/list`.
    async fn filtered(&self, reply: Reply, filter: Option<Box<Access>>) -> Result<Reply, CallError> {
        let Some(filter) = filter.filter(|_| reply.status.is_success()) else { return Ok(reply) };
        let listed =
            self.supervisor.context.component.filter_tools(&String::from_utf8_lossy(&reply.body), &filter).await?;
        Ok(Reply { body: listed.into(), ..reply })
    }
}

/// The history has none of a server's words, so the owner finds the cause in the server's log.
fn log_failure(entry: &Entry, caller: &Caller, call: &ToolCall, reply: &Reply) {
    if call.is_for_tool() && reply.is_failure() {
        let time = humantime::format_rfc3339_seconds(SystemTime::now());
        let words = String::from_utf8_lossy(&reply.body[..reply.body.len().min(MAX_LOGGED_BYTES)]);
        let line = format!("[{time} {} failed for {}: {words}]", text::clip(&call.tool), caller.user.name());
        entry.definition.log.write(&text::line(&line));
    }
}

async fn refusals(entry: &Entry, reply: &Reply, started: Instant) -> Refusals {
    if entry.definition.launch.confined_writes.is_none() {
        return Refusals::default();
    }
    let complains = speaks_of_refusal(&reply.body);
    let has_failed = complains || reply.is_failure();
    if has_failed {
        sleep(REPORT_TIME).await;
    }
    let refusals = Refusals::within(&entry.definition, started.elapsed(), has_failed);
    if complains && reply.is_failure() { refusals.or_general_hint() } else { refusals }
}

fn start_deadline(waits: bool) -> Instant {
    Instant::now() + if waits { START_WAIT } else { Duration::ZERO }
}

/// `None` once an instance that was not ready has changed its state. The name may then mean another entry.
async fn admit(instance: Arc<Instance>, caller: &Caller, deadline: Instant) -> Result<Option<Admission>, CallError> {
    let mut changes = instance.state.subscribe();
    // Nothing is awaited between this and the admission, so a drain cannot miss the request.
    let state = changes.borrow_and_update().clone();
    match state {
        State::Ready(backend, calls) if !backend.is_dead() => {
            return Ok(Some(Admission { instance, backend, _token: calls.token() }));
        }
        State::Idle => instance.touch(),
        State::Stopped => return Ok(None),
        State::Failed { message, stderr_tail, refusal_hint } => {
            // A log is for the owner.
            let is_owner = caller.user.person().is_none();
            let stderr_tail = if is_owner { stderr_tail } else { String::new() };
            let refusal_hint = refusal_hint.filter(|_| is_owner);
            let lacks_variables = instance.definition.variables.withholds_some();
            let wanted = &instance.definition.launch.personal_secret_names;
            let lacks_secret = instance.placement.person.is_some()
                && wanted.iter().any(|name| !instance.own_secrets.contains_key(name));
            return Err(CallError::Failed(Failure {
                message,
                stderr_tail,
                lacks_variables,
                refusal_hint,
                lacks_secret,
            }));
        }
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
fn saved_spec(caller: &Caller, request: &DocumentRequest, entry: &Entry, own: Option<&Instance>) -> Option<Reply> {
    // Whoever asks in either of these ways wants to know whether the server is ready.
    let wants_state = !request.waits || request.is_fresh;
    let state = match own.map(|instance| instance.state.borrow()).as_deref() {
        _ if !request.is_for_spec() => return None,
        _ if !entry.definition.was_listed_with_values_of(caller) => return None,
        None if !entry.definition.has_spec_for(caller) => return None,
        None | Some(State::Idle) => ServerState::Idle,
        Some(State::Starting) if !wants_state => ServerState::Starting,
        Some(_) => return None,
    };
    let saved = entry.definition.saved_spec(entry.definition.sharing().person(caller));
    Some(Reply { saved_while: Some(state), ..Reply::json(saved.spec()?) })
}
