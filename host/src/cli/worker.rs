//! The process behind the Python package. It is no part of the stable interface.
//!
//! A line `ID TOOL PARAMETERS` starts a call, and `ID` alone cancels it. Each call is answered by `ID RESULT`.

use std::collections::HashMap;

use futures::{
    FutureExt, StreamExt,
    future::{AbortHandle, abortable},
    stream::FuturesUnordered,
};
use mcpo_tools_protocol::lines::{Line, Lines};
use mcpo_tools_runtime::tool::{self, MAX_PARAMETER_BYTES, Outcome};
use mcpo_tools_shared::{Error, text};
use rmcp::transport::io::stdio_pipes;
use tokio::io::AsyncWriteExt;

use super::{exit::Result, session::Session};

/// Ends, with all calls that are under way, when stdin does.
pub async fn work(session: &Session) -> Result {
    let (stdin, mut stdout) = stdio_pipes();
    let mut lines = Lines::new(stdin, MAX_PARAMETER_BYTES + 1024);
    let mut running = FuturesUnordered::new();
    let mut cancellers = HashMap::new();
    loop {
        tokio::select! {
                    line = lines.next() => {
                        let (line, is_whole) = match line {
                            Ok(Some(Line::Whole(line))) => (line, true),
                            Ok(Some(Line::Outline(line))) => (line, false),
                            Ok(None) | Err(_) => return Ok(()),
                        };
                        let line = String::from_utf8_lossy(&line);
                        let (id, request) = line.split_once(' ').unwrap_or((&line, ""));
                        let id = id.to_owned();
        let request = request.to_owned();
                        if request.is_empty() {
                            cancellers.remove(&id).inspect(AbortHandle::abort);
                        } else {
                            let (call, canceller) = abortable(answer(session, request, is_whole));
                            cancellers.insert(id.clone(), canceller);
                            running.push(call.map(|outcome| (id, outcome)));
                        }
                    }
                    Some((id, outcome)) = running.next() => {
                        cancellers.remove(&id);
                        let result = outcome.as_ref().map_or("null", Outcome::as_json);
                        stdout.write_all(format!("{id} {}\n", text::json(result)).as_bytes()).await.map_err(Error::internal)?;
                        stdout.flush().await.map_err(Error::internal)?;
                    }
                }
    }
}

async fn answer(session: &Session, request: String, is_whole: bool) -> Outcome {
    match request.split_once(' ') {
        Some((tool, parameters)) if is_whole => session.invoker.invoke(tool, parameters, session.options).await,
        _ => tool::too_large().into(),
    }
}
