//! The dispatcher as a transport of rmcp's.

use std::{
    future::ready,
    io,
    sync::{Arc, Mutex, PoisonError},
};

use mcpo_tools_protocol::raw_object::RawObject;
use mcpo_tools_runtime::internal::Rpc;
use rmcp::{
    RoleClient,
    model::{
        ClientJsonRpcMessage, ClientNotification, ClientRequest, CustomRequest, GetExtensions, GetMeta, JsonRpcMessage,
        RequestId, ServerJsonRpcMessage,
    },
    transport::Transport,
};
use serde_json::json;

use super::{
    dispatcher::{Dispatcher, Requester},
    outbox::Outgoing,
};

pub struct RmcpTransport(pub Arc<Dispatcher>);

/// Takes a request's text and its caller through rmcp, among the request's extensions.
#[derive(Clone)]
struct RawRequest(Arc<Mutex<Option<(Rpc, RawObject, Requester)>>>);

/// A request that rmcp gives an id and its `_meta`, and otherwise leaves as it is.
pub fn wrap(rpc: Rpc, meta: RawObject, requester: Requester) -> ClientRequest {
    let mut request = CustomRequest::new(&rpc.method, None);
    request.extensions.insert(RawRequest(Arc::new(Mutex::new(Some((rpc, meta, requester))))));
    ClientRequest::CustomRequest(request)
}

impl RmcpTransport {
    fn post(&self, message: &ClientJsonRpcMessage) -> io::Result<()> {
        let mut outgoing = Outgoing::default();
        match message {
            JsonRpcMessage::Request(sent) => {
                if let Some(version) = sent.request.get_meta().protocol_version() {
                    self.0.state().version = Some(version);
                }
                if let Some(RawRequest(contents)) = sent.request.extensions().get()
                    && let Some((rpc, meta, requester)) = contents.lock().unwrap_or_else(PoisonError::into_inner).take()
                {
                    let forwarded =
                        requester.channel.as_ref().and_then(|path| path.forwarded.get().cloned()).unwrap_or_default();
                    self.0.post(Outgoing { forwarded, ..unwrap(rpc, &meta, &sent.id, &sent.request) }, Some(requester));
                    return Ok(());
                }
                outgoing.id = Some(sent.id.clone());
                outgoing.method = sent.request.method().into();
            }
            JsonRpcMessage::Notification(sent) => {
                if let ClientNotification::CancelledNotification(cancelled) = &sent.notification
                    && let Some(id) = &cancelled.params.request_id
                    && !self.0.abandon(id)
                {
                    return Ok(());
                }
                outgoing.method = sent.notification.method().into();
            }
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => {}
        }
        self.0.post(Outgoing { text: serde_json::to_string(message)?, ..outgoing }, None);
        Ok(())
    }
}

fn unwrap(
    Rpc { method, members, mirrored }: Rpc,
    own_meta: &RawObject,
    id: &RequestId,
    request: &ClientRequest,
) -> Outgoing {
    let mut meta = RawObject::parse(&json!(request.get_meta()).to_string()).unwrap_or_default();
    meta.extend(own_meta);
    if meta.raw("progressToken") == Some("null") {
        meta.take("progressToken");
    }
    let meta = match (meta.is_empty(), members.is_empty()) {
        (true, _) => String::new(),
        (false, true) => format!(r#""_meta":{meta}"#),
        (false, false) => format!(r#","_meta":{meta}"#),
    };
    let quoted_id = json!(id);
    let quoted_method = json!(method);
    let text = format!(r#"{{"jsonrpc":"2.0","id":{quoted_id},"method":{quoted_method},"params":{{{members}{meta}}}}}"#);
    Outgoing {
        text,
        method,
        id: Some(id.clone()),
        token: request.get_meta().get_progress_token(),
        mirrored,
        ..Outgoing::default()
    }
}

impl Transport<RoleClient> for RmcpTransport {
    type Error = io::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        ready(self.post(&message))
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.0.incoming.lock().await.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
