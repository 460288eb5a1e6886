//! MCP over stdin and stdout.

use std::{io, sync::Arc};

use mcpo_tools_protocol::{
    batch::{Incoming, OpenBatches, Unbatcher},
    envelope::Envelope,
    lines::{Line, Lines},
    rpc::CALL_TOOL,
};
use mcpo_tools_runtime::tool::MAX_PARAMETER_BYTES;
use mcpo_tools_shared::{Code, Error, encoding::decode};
use rmcp::{
    ErrorData, RoleServer, ServiceExt,
    model::{
        ClientJsonRpcMessage, ClientResult, CustomResult, GetExtensions, JsonRpcMessage, RequestId,
        ServerJsonRpcMessage,
    },
    service::ServerInitializeError,
    transport::{
        Transport,
        io::{StdioReader, StdioWriter, stdio_pipes},
    },
};
use serde_json::json;
use tokio::{io::AsyncWriteExt, sync::Mutex};

use super::{
    arguments::{self, Arguments},
    listed_tools::with_own_result,
    server::Server,
};

/// Serves until the client closes stdin.
pub async fn serve(server: Server) -> Result<(), Error> {
    let (stdin, stdout) = stdio_pipes();
    let batches = OpenBatches::default();
    let incoming = Unbatcher::new(Lines::new(stdin, MAX_PARAMETER_BYTES), batches.clone());
    let transport = Stdio { incoming, batches, outgoing: Arc::new(Mutex::new(stdout)) };
    match server.serve(transport).await {
        Ok(running) => running.waiting().await.map(drop).map_err(Error::internal),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(Code::IoError.because(format!("the MCP client did not start properly: {error}"))),
    }
}

struct Stdio {
    incoming: Unbatcher<StdioReader>,
    batches: OpenBatches,
    outgoing: Arc<Mutex<StdioWriter>>,
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let stdout = self.outgoing.clone();
        let batches = self.batches.clone();
        async move {
            let line = serde_json::to_string(&message)?;
            match batches.outgoing(with_own_result(&line).unwrap_or(line).into()) {
                Some(line) => write_line(stdout, line).await,
                None => Ok(()),
            }
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let read = match self.incoming.next().await.ok()?? {
                Incoming::Message(Line::Whole(line)) => read_whole(line),
                Incoming::Message(Line::Outline(outline)) => read_outline(&outline),
                Incoming::Responses(line) => {
                    tokio::spawn(write_line(self.outgoing.clone(), line.into()));
                    continue;
                }
            };
            match read {
                Ok(message) => return Some(message),
                // In a task of its own, since rmcp may cancel this function at any wait.
                Err(Some(refusal)) => drop(tokio::spawn(self.send(*refusal))),
                Err(None) => {}
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.outgoing.lock().await.flush().await
    }
}

async fn write_line(stdout: Arc<Mutex<StdioWriter>>, mut line: Vec<u8>) -> io::Result<()> {
    line.push(b'\n');
    let mut stdout = stdout.lock().await;
    stdout.write_all(&line).await?;
    stdout.flush().await
}

/// The error is the answer to a line that is no usable message, if it is owed one.
type Read = Result<ClientJsonRpcMessage, Option<Box<ServerJsonRpcMessage>>>;

fn read_whole(mut line: Vec<u8>) -> Read {
    line = match decode(&line) {
        Ok(text) => text.into_owned().into_bytes(),
        Err(not_text) => return Err(refusal(not_text.preview.as_bytes(), "The message is not valid UTF-8")),
    };
    let arguments = arguments::take(&mut line);
    match serde_json::from_slice(&line) {
        Ok(JsonRpcMessage::Response(response)) => {
            // rmcp's own types would drop what they do not know of an answer that is meant for a server.
            let result = Envelope::from_bytes(&line).and_then(|envelope| envelope.answer()?.ok()).ok_or(None)?;
            let result = serde_json::from_str(result).map_err(|_| None)?;
            Ok(JsonRpcMessage::response(ClientResult::CustomResult(CustomResult(result)), response.id))
        }
        Ok(message) => Ok(with_arguments(message, arguments)),
        Err(_) => Err(refusal(&line, "Invalid request")),
    }
}

/// A call gets a tool's own `too_large`, which its model can read.
fn read_outline(outline: &[u8]) -> Read {
    match Envelope::from_bytes(outline).and_then(|envelope| request_id(&envelope).zip(envelope.method())) {
        Some((id, method)) if method == CALL_TOOL => {
            let call = json!({ "jsonrpc": "2.0", "id": id, "method": CALL_TOOL, "params": { "name": "" } });
            let message = serde_json::from_value(call).map_err(|_| None)?;
            Ok(with_arguments(message, Some(Arguments::TooLarge)))
        }
        _ => Err(refusal(outline, "The message is too large")),
    }
}

fn with_arguments(mut message: ClientJsonRpcMessage, arguments: Option<Arguments>) -> ClientJsonRpcMessage {
    if let (JsonRpcMessage::Request(request), Some(arguments)) = (&mut message, arguments) {
        request.request.extensions_mut().insert(arguments);
    }
    message
}

/// Only a request is answered. An answer to a notification or to noise could start a storm of errors.
fn refusal(line: &[u8], reason: &'static str) -> Option<Box<ServerJsonRpcMessage>> {
    let id = request_id(&Envelope::from_bytes(line)?)?;
    Some(Box::new(JsonRpcMessage::error(ErrorData::invalid_request(reason, None), Some(id))))
}

fn request_id(envelope: &Envelope) -> Option<RequestId> {
    serde_json::from_str(envelope.id()?).ok()
}
