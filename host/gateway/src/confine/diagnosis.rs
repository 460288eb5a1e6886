//! Runs one server by itself, still confined, and finds what it is refused.

use std::{
    collections::BTreeSet,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use http::HeaderMap;
use mcpo_tools_os::confinement::Denial;
use mcpo_tools_runtime::internal::{CallError, Confinement, Form, Program, Runner};
use mcpo_tools_shared::{Code, Error, defaults};
use mcpo_tools_store::Log;
use tokio::time::timeout;

use crate::{
    calls::{
        CallService,
        request::{Caller, DocumentRequest, ToolCall},
    },
    context::GatewayContext,
    servers::{placement::Placement, supervisor::Supervisor},
};

const TIME: Duration = Duration::from_secs(defaults::TIMEOUT_SECONDS as u64);

pub struct Diagnosis {
    /// Why the server did not start, or why its tool failed.
    pub failure: Option<String>,
    pub confinement: Confinement,
    /// The denied accesses that an entry could allow, including hosts from the server's earlier log.
    pub denials: BTreeSet<Denial>,
}

/// `call` is a tool to try, with its arguments.
pub async fn diagnose(
    mut context: GatewayContext,
    caller: &Caller,
    server: &str,
    call: Option<(String, String)>,
) -> Result<Diagnosis, Error> {
    context.diagnosis = Some(server.into());
    let started = Instant::now();
    let calls = CallService::new(Arc::new(Supervisor::new(context)));
    let examining = async {
        let resolved = calls.supervisor.resolve(caller, server).await;
        let missing = |_| Code::ServerNotFound.because("the config has no such server, or disables it");
        let definition = resolved.map_err(missing)?.entry.definition.clone();
        let placement = definition.sharing().place(caller).unwrap_or_else(|_| Placement::default());
        let setup = definition.context.prepare(&definition.launch, &placement).await;
        let setup = setup.map_err(|reason| Code::InvalidServerConfig.because(reason))?;
        let Runner::Program(Program { confinement: Some(confinement), .. }) = setup.runner else {
            let error = Code::BadRequest.because("that server is not confined, so it is refused nothing");
            return Err(error.hint("Add it again with --confine, or give its entry \"confine\": true."));
        };
        let failure = timeout(TIME, exercise(&calls, caller, server, call)).await;
        Ok((definition, confinement, failure.unwrap_or_else(|_| Some(format!("it gave no answer within {TIME:?}")))))
    };
    let examined = examining.await;
    calls.supervisor.stop().await;
    let (definition, confinement, failure) = examined?;

    let context = &definition.context;
    let mut denials = definition.log.denials_within(started.elapsed());
    let log = Log::new(&context.home, &definition.store_name).read().unwrap_or_default();
    denials.extend(Denial::all_in(&log).filter(|denial| denial.key == Denial::NETWORK));
    denials.retain(|Denial { key, target }| {
        let path = Path::new(target);
        *key == Denial::NETWORK
            || (!path.starts_with("/proc") && context.protected.admit(path, path.into(), *key == Denial::WRITE).is_ok())
    });
    Ok(Diagnosis { failure, confinement, denials })
}

/// Gives the reason if it fails.
async fn exercise(
    calls: &CallService,
    caller: &Caller,
    server: &str,
    call: Option<(String, String)>,
) -> Option<String> {
    let listing = DocumentRequest { server: server.into(), name: "openapi.json".into(), waits: true, is_fresh: true };
    let entry = calls.supervisor.resolve(caller, server).await.ok()?.entry;
    let mut outcome = Err(CallError::Starting);
    while matches!(outcome, Err(CallError::Starting)) {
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
        Err(error) => calls.supervisor.context.component.describe(&error).await.ok(),
    }
}
