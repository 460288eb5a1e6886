//! Records each call: among those in flight, and then in the history and the metrics.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    time::{Instant, SystemTime},
};

use mcpo_tools_runtime::internal::CallError;
use mcpo_tools_shared::{Error, text};
use mcpo_tools_store::{History, PastCall};
use tokio::task::spawn_blocking;

use super::{
    caller_channel::CallerChannel,
    request::{Caller, Reply, ToolCall},
    status::status_of,
};
use crate::{context::GatewayContext, users::user::User};

pub struct Activity {
    context: Arc<GatewayContext>,
    history: Mutex<History>,
    running: Mutex<BTreeMap<u64, (Instant, PastCall)>>,
    numbers: AtomicU64,
}

/// A call in flight. One that is dropped before its end counts as cancelled.
pub struct OpenRecord<'a> {
    activity: &'a Activity,
    channel: &'a CallerChannel,
    number: u64,
    ending: (&'static str, Option<u16>, Option<String>),
}

/// One word for a log, as our tools would give it.
pub fn verdict(outcome: &Result<Reply, CallError>) -> &'static str {
    match outcome {
        Ok(reply) if !reply.is_failure() => "ok",
        Err(CallError::ApprovalRequired(_)) => "approval_required",
        Err(CallError::Declined(_)) => "declined",
        Err(CallError::NoProject(_) | CallError::AwaitsRoots) => "no_project",
        Ok(_) | Err(_) => "tool_error",
    }
}

pub fn status(outcome: &Result<Reply, CallError>) -> u16 {
    outcome.as_ref().map_or_else(status_of, |reply| reply.status.as_u16())
}

/// A server's own words about a call may repeat its arguments, so none of those are kept.
fn cause(outcome: &Result<Reply, CallError>) -> Option<String> {
    Some(match outcome {
        Ok(reply) if reply.status == 422 => "the arguments do not fit the tool".into(),
        Ok(reply) => reply.is_failure().then_some("the tool reported an error")?.into(),
        Err(CallError::NotFound) => "there is no such server or tool".into(),
        Err(CallError::Failed(failure)) => format!("the server failed: {}", text::clip(&failure.message)),
        Err(CallError::Lost(reason)) => format!("the server ended: {}", text::clip(reason)),
        Err(CallError::NeedsLogin(_) | CallError::NeedsScope(_)) => "the server needs a sign-in".into(),
        Err(CallError::Remote(refusal)) => format!("the remote server answered {}", refusal.status),
        Err(CallError::Withdrawn) => "the gateway stopped while the call waited for approval".into(),
        Err(CallError::Forbidden(reason)) => reason.clone(),
        Err(CallError::TooManyCalls(_)) => "the key had too many calls in flight".into(),
        Err(_) => return None,
    })
}

impl Activity {
    pub fn new(context: Arc<GatewayContext>) -> Self {
        let history = History::new(&context.home).into();
        Self { context, history, running: Mutex::default(), numbers: AtomicU64::new(0) }
    }

    fn running(&self) -> MutexGuard<'_, BTreeMap<u64, (Instant, PastCall)>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin<'a>(&'a self, caller: &Caller, call: &ToolCall, channel: &'a CallerChannel) -> OpenRecord<'a> {
        let record = PastCall {
            time: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            user: caller.user.name().into(),
            client: caller.client.name.as_deref().map(text::clip),
            project: self.context.project_of(caller).map(|project| text::clip(&project.to_string_lossy())),
            server: text::clip(&call.server),
            tool: text::clip(&call.tool),
            outcome: "running".into(),
            status: None,
            duration_ms: 0.0,
            message: None,
        };
        let number = self.numbers.fetch_add(1, Ordering::Relaxed);
        self.running().insert(number, (Instant::now(), record));
        OpenRecord { activity: self, channel, number, ending: ("cancelled", None, None) }
    }

    /// The running calls that `user` may see, and up to `limit` past ones, the newest first.
    pub async fn calls(&self, user: &User, limit: usize) -> Result<Vec<PastCall>, Error> {
        let history = History::new(&self.context.home);
        let only = user.person_name().map(String::from);
        let past = spawn_blocking(move || history.read(only.as_deref(), limit)).await;
        let past = past.map_err(Error::internal)??;
        let since = user
            .person()
            .and_then(|person| person.since)
            .map(|since| humantime::format_rfc3339_millis(since).to_string());
        let past = past.into_iter().filter(|call| since.as_ref().is_none_or(|since| call.time > *since));
        let running = self.running();
        let visible =
            running.values().rev().filter(|(_, call)| user.person_name().is_none_or(|name| call.user == name));
        let so_far = visible.map(|(started, call)| PastCall { duration_ms: milliseconds(*started), ..call.clone() });
        Ok(so_far.chain(past).collect())
    }
}

fn milliseconds(since: Instant) -> f64 {
    since.elapsed().as_micros() as f64 / 1000.0
}

impl OpenRecord<'_> {
    pub fn end(mut self, outcome: &Result<Reply, CallError>) {
        self.ending = (verdict(outcome), Some(status(outcome)), cause(outcome));
    }
}

impl Drop for OpenRecord<'_> {
    fn drop(&mut self) {
        let Some((started, call)) = self.activity.running().remove(&self.number) else { return };
        let outcome = self.ending.0;
        let status = self.ending.1;
        let message = self.ending.2.take();
        let server = self.channel.has_server.load(Ordering::Relaxed).then_some(&*call.server);
        let tool = self.channel.has_tool.load(Ordering::Relaxed).then_some(&*call.tool);
        self.activity.context.metrics.count_call(server, tool, outcome, started.elapsed());
        let call = PastCall { outcome: outcome.into(), status, message, duration_ms: milliseconds(started), ..call };
        // Unlike the audit log, the history never stops a call.
        let _ = self.activity.history.lock().unwrap_or_else(PoisonError::into_inner).append(&call);
    }
}
