//! Runs one server by itself, beside any gateway: to find what it is refused, or whether a new version of it starts.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use http::HeaderMap;
use mcpo_tools_os::confinement::Denial;
use mcpo_tools_runtime::internal::{CallError, Form, Launch};
use mcpo_tools_shared::{Code, Error};
use serde_json::Value;
use tokio::time::{sleep, timeout};

use crate::{
    calls::{
        CallService,
        request::{Caller, DocumentRequest, Reply, ToolCall},
    },
    context::GatewayContext,
    servers::{entry::Entry, supervisor::Supervisor},
};

/// A start may include a download.
const TIME: Duration = Duration::from_mins(12);
const POLL: Duration = Duration::from_millis(20);

#[derive(Clone, Default)]
pub struct Trial {
    pub server: String,
    /// One of its arguments, and what is to take that one's place.
    pub new_argument: Option<(String, String)>,
    /// A tool to call, with its arguments.
    pub call: Option<(String, String)>,
}

pub struct Findings {
    /// Why the server did not start, or why its tool failed.
    pub failure: Option<String>,
    pub denials: Vec<Denial>,
}

impl Trial {
    pub async fn run(self, mut context: GatewayContext, caller: &Caller) -> Result<Findings, Error> {
        context.trial = Some(self.clone());
        let started = Instant::now();
        let calls = CallService::new(Arc::new(Supervisor::new(context)));
        let trying = async {
            let missing = |_| Code::ServerNotFound.because("the config has no such server, or disables it");
            let entry = calls.supervisor.resolve(caller, &self.server).await.map_err(missing)?.entry;
            let failure = timeout(TIME, exercise(&calls, caller, &entry, self.call)).await;
            Ok::<_, Error>((entry, failure.unwrap_or_else(|_| Some(format!("it gave no answer within {TIME:?}")))))
        };
        let tried = trying.await;
        calls.supervisor.stop().await;
        let (entry, failure) = tried?;
        Ok(Findings { failure, denials: entry.definition.log.denials_within(started.elapsed()) })
    }

    /// `None` for any other server.
    pub(crate) fn adapt(&self, mut launch: Launch) -> Option<Launch> {
        if let Some(((old, new), Ok(text))) = self.new_argument.as_ref().zip(Some(&mut launch.entry)) {
            let mut entry: Value = serde_json::from_str(text).ok()?;
            let argument = entry["args"].as_array_mut().and_then(|args| args.iter_mut().find(|arg| *arg == old));
            argument.into_iter().for_each(|argument| *argument = new.as_str().into());
            *text = entry.to_string();
        }
        (launch.name == self.server).then_some(launch)
    }
}

/// The gateway calls a silent server failed while it still waits for it.
fn is_starting(outcome: &Result<Reply, CallError>) -> bool {
    match outcome {
        Err(CallError::Failed(failure)) => failure.message.contains("still being waited for"),
        outcome => matches!(outcome, Err(CallError::Starting)),
    }
}

/// Gives the reason if it fails.
async fn exercise(
    calls: &CallService,
    caller: &Caller,
    entry: &Arc<Entry>,
    call: Option<(String, String)>,
) -> Option<String> {
    let server = &entry.definition.launch.name;
    let listing = DocumentRequest { server: server.into(), name: "openapi.json".into(), waits: true, is_fresh: true };
    let mut outcome = Err(CallError::Starting);
    while is_starting(&outcome) {
        sleep(POLL).await;
        outcome = match entry.instance_for(caller).inspect(|instance| instance.touch()) {
            Ok(_) => calls.document(caller, &listing).await,
            Err(error) => Err(error),
        };
    }
    if let (Ok(_), Some((tool, arguments))) = (&outcome, call) {
        let server = server.into();
        let arguments = arguments.into();
        let headers = HeaderMap::new();
        let call = ToolCall {
            server,
            tool,
            arguments,
            form: Form::Body,
            waits: true,
            headers,
            events: None,
            passthrough: None,
        };
        outcome = calls.call(caller, &call).await;
    }
    match outcome {
        Ok(reply) => reply.is_failure().then(|| String::from_utf8_lossy(&reply.body).into()),
        Err(error) => calls.supervisor.context.component.describe(&error, None).await.ok(),
    }
}
