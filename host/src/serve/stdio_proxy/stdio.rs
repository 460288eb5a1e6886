//! The stdio proxy's side towards its client.

use std::{collections::HashMap, sync::Arc, time::Duration};

use bytes::Bytes;
use mcpo_tools_gateway::shared::Membership;
use mcpo_tools_protocol::{
    approval::OPEN_PAGE,
    batch::{Incoming, OpenBatches, Unbatcher},
    client_info::ClientInfo,
    envelope::Envelope,
    event::{self, INTERNAL_ERROR},
    lines::{Line, Lines},
    raw_object::RawObject,
    rpc::{self, CALL_TOOL, CANCELLED, INVALID_REQUEST, Message},
};
use mcpo_tools_runtime::{
    settings::Settings,
    target::Target,
    tool::{
        MAX_PARAMETER_BYTES,
        request::{CallTool, Request},
    },
};
use mcpo_tools_shared::{Error, rules::methods};
use mcpo_tools_store::{Audit, Home, keys::new_key};
use rmcp::transport::io::{StdioReader, StdioWriter, stdio_pipes};
use tokio::{
    io::AsyncWriteExt,
    sync::mpsc,
    task::{AbortHandle, JoinSet},
    time::timeout,
};

use super::link::{Link, LinkState, Served};
use crate::serve::page;

const QUEUE_LENGTH: usize = 16;
/// A longer line is not parsed a second time.
const MAX_PAGE_REQUEST_BYTES: usize = 256;
const MAX_IN_FLIGHT: usize = 1024;
/// What requests in flight get once the client has closed stdin.
const DRAIN_TIME: Duration = Duration::from_secs(2);

/// Serves until the client closes stdin.
pub async fn serve(
    settings: Settings,
    home: Home,
    membership: Option<Membership>,
    served: Served,
) -> Result<(), Error> {
    let id = Some(new_key().map_err(Error::internal)?);
    let mut client = ClientInfo { id, opens_page: page::can_open(&settings), ..settings.client() };
    if let Some(path) = &settings.audit_log {
        mcpo_tools_os::files::append(path).map_err(Error::io("open the audit log", path))?;
        client.audit_log = Audit::identity(path);
    }
    let (stdin, stdout) = stdio_pipes();
    let (output, unwritten) = mpsc::channel(QUEUE_LENGTH);
    let link = Arc::new(Link {
        settings,
        home,
        membership,
        served,
        client,
        output,
        http: <_>::default(),
        state: LinkState::default(),
    });
    let batches = OpenBatches::default();
    let incoming = Unbatcher::new(Lines::new(stdin, MAX_PARAMETER_BYTES), batches.clone());
    tokio::select! {
        biased;
        () = write(stdout, unwritten, &batches, &link) => {}
        () = read(incoming, &link) => {}
    }
    link.leave().await;
    Ok(())
}

/// Returns once the client has closed its end.
async fn write(mut stdout: StdioWriter, mut unwritten: mpsc::Receiver<Vec<u8>>, batches: &OpenBatches, link: &Link) {
    while let Some(line) = unwritten.recv().await {
        if let Some(params) = page_request(&line) {
            let base_url = Target::find(&link.settings, &link.home).base_url.unwrap_or_default();
            page::open(&base_url, &params).unwrap_or_else(|error| tracing::warn!("no browser opens: {error}"));
            continue;
        }
        let Some(mut line) = batches.outgoing(line) else { continue };
        line.push(b'\n');
        if stdout.write_all(&line).await.is_err() || stdout.flush().await.is_err() {
            return;
        }
    }
}

/// The `params` of the gateway's request to open its page, which is not for the client.
fn page_request(line: &[u8]) -> Option<RawObject> {
    let message = Message::parse(Some(line).filter(|line| line.len() <= MAX_PAGE_REQUEST_BYTES)?).ok()?;
    (message.method == OPEN_PAGE && message.id.is_none()).then_some(message.params)
}

async fn read(mut incoming: Unbatcher<StdioReader>, link: &Arc<Link>) {
    let mut tasks = JoinSet::new();
    let mut in_flight: HashMap<String, AbortHandle> = HashMap::new();
    while let Ok(Some(next)) = incoming.next().await {
        let line = match next {
            Incoming::Message(line) => line,
            Incoming::Responses(responses) => {
                let _ = link.output.send(responses.into()).await;
                continue;
            }
        };
        let is_whole = matches!(line, Line::Whole(_));
        let (Line::Whole(text) | Line::Outline(text)) = line;
        while tasks.try_join_next().is_some() {}
        in_flight.retain(|_, task| !task.is_finished());
        let message = match Message::parse(&text) {
            Ok(message) => message,
            // Only a request is answered. An answer to noise could start a storm of errors.
            Err(invalid) if invalid.id.is_none() => continue,
            Err(invalid) => {
                let _ = link.output.send(invalid.response().into()).await;
                continue;
            }
        };
        match message.id.clone().filter(|_| message.answer.is_none()) {
            Some(id) if !is_whole || in_flight.len() >= MAX_IN_FLIGHT => {
                let reason = if is_whole { "Too many requests are in flight" } else { "The message is too large" };
                let _ = link.output.send(rpc::response(&id, &Err(event::error(INVALID_REQUEST, reason))).into()).await;
            }
            Some(id) if message.method != "initialize" => {
                in_flight.insert(id, tasks.spawn(pass_on(link.clone(), message, text.into())));
            }
            // Closing a request's connection cancels it, and cannot overtake it.
            None if message.method == CANCELLED => {
                message.params.raw("requestId").and_then(|id| in_flight.remove(id)).inspect(AbortHandle::abort);
            }
            // What follows these must not overtake them.
            _ if message.method == "initialize" || message.method == "notifications/initialized" => {
                pass_on(link.clone(), message, text.into()).await;
            }
            _ => drop(tasks.spawn(pass_on(link.clone(), message, text.into()))),
        }
    }
    let _ = timeout(DRAIN_TIME, tasks.join_all()).await;
    // Lets the last lines be written.
    let _ = timeout(DRAIN_TIME, link.output.reserve_many(QUEUE_LENGTH)).await;
    tokio::task::yield_now().await;
}

async fn pass_on(link: Arc<Link>, message: Message, text: Bytes) {
    let outcome = async {
        let subject = recorded_name(&message).map(|name| link.served.subject(&name));
        let begin = |(path, subject): (&std::path::Path, _)| {
            Audit::begin(path, CallTool::tool().name, Some(subject), link.settings.api_key.clone())
        };
        let audit = link.settings.audit_log.as_deref().zip(subject).map(begin).transpose()?;
        let outcome = link.exchange(&message, text).await;
        if let Some(audit) = audit {
            audit.end(verdict(&outcome), None);
        }
        outcome
    };
    let line = match (outcome.await, message.id.as_deref().filter(|_| message.answer.is_none())) {
        (Ok(Some(response)), _) => response,
        (Err(error), Some(id)) => rpc::response(id, &Err(event::error(INTERNAL_ERROR, &error.message))).into(),
        (Ok(None) | Err(_), _) => return,
    };
    let _ = link.output.send(line).await;
}

/// The tool or the method that the audit log names. `None` for a message that gets no line there.
fn recorded_name(message: &Message) -> Option<String> {
    match message.method.as_str() {
        CALL_TOOL => message.name(),
        method if method.is_empty() || method.starts_with("notifications/") => None,
        method => methods::is_recorded(method).then(|| method.into()),
    }
}

fn verdict(outcome: &Result<Option<Vec<u8>>, Error>) -> &'static str {
    let Ok(Some(response)) = outcome else { return "http_error" };
    let result = Envelope::from_bytes(response).and_then(|response| RawObject::parse(response.answer()?.ok()?));
    if result.is_some_and(|result| result.get("isError") != Some(true)) { "ok" } else { "tool_error" }
}
