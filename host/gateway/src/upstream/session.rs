//! An MCP session with one server, over any transport and protocol version.

use std::sync::Arc;

use mcpo_tools_protocol::{event::Answer, raw_object::RawObject, rpc::STATELESS_VERSION, trace};
use mcpo_tools_runtime::internal::Rpc;
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use super::{
    dispatcher::Dispatcher,
    error::RequestError,
    handshake::{self, Handshake, HandshakeError, Peer},
    message::RequestId,
    outbox::Outgoing,
};
use crate::calls::caller_channel::CallerChannel;

pub struct Session {
    pub dispatcher: Arc<Dispatcher>,
    pub peer: Peer,
    /// The handshake's result, as the server wrote it.
    pub introduction: String,
    /// The task that carries a remote server's messages, which lasts while any call has the session.
    pub transport_task: Option<AbortOnDropHandle<()>>,
    /// What every request has in its `_meta`.
    meta: RawObject,
}

impl Session {
    /// Tries `initialize` first, since older local servers fill their logs with errors at `server/discover`.
    pub async fn open(dispatcher: Arc<Dispatcher>, version: &str) -> Result<Self, HandshakeError> {
        match handshake::initialize(&dispatcher, version).await {
            Ok(handshake) => Ok(Self::new(dispatcher, handshake)),
            Err(refusal) if refusal.is_mismatch => Self::discover(&dispatcher).await?.ok_or(refusal),
            Err(error) => Err(error),
        }
    }

    /// `None` unless the server speaks the stateless protocol version.
    pub async fn discover(dispatcher: &Arc<Dispatcher>) -> Result<Option<Self>, HandshakeError> {
        Ok(handshake::discover(dispatcher).await?.map(|handshake| Self::new(dispatcher.clone(), handshake)))
    }

    fn new(dispatcher: Arc<Dispatcher>, Handshake { peer, introduction, meta }: Handshake) -> Self {
        Self { dispatcher, peer, introduction, transport_task: None, meta }
    }

    /// Whether the session uses the stateless protocol version, 2026-07-28, which has no `initialize`.
    pub fn is_stateless(&self) -> bool {
        self.peer.protocol_version == STATELESS_VERSION
    }

    /// Dropping the future cancels the request at the server.
    pub async fn request(&self, rpc: Rpc, channel: Option<Arc<CallerChannel>>) -> Result<Answer, RequestError> {
        self.request_with(rpc, RawObject::default(), channel).await
    }

    /// `meta` wins over the session's own `_meta`. A null `progressToken` in `meta` asks for no progress.
    pub async fn request_with(
        &self,
        rpc: Rpc,
        meta: RawObject,
        channel: Option<Arc<CallerChannel>>,
    ) -> Result<Answer, RequestError> {
        let id = self.dispatcher.next_id();
        let Rpc { method, members, mirrored } = rpc;
        let forwarded = channel.as_ref().and_then(|channel| channel.forwarded.get().cloned()).unwrap_or_default();
        let mut meta = self.meta_for(id, &meta);
        for (name, value) in trace::context(&forwarded, |_| None).iter() {
            meta.set(name.as_str(), value.to_str().unwrap_or_default());
        }
        let text = request_text(id, &method, members, &meta);
        let message = Outgoing { text, method, mirrored, forwarded, ..Outgoing::default() };
        let _cancel = CancelOnDrop { dispatcher: &self.dispatcher, id };
        self.dispatcher.request(id, message, channel).await
    }

    /// A request of our own. `members` are those of its `params`.
    pub async fn ask(&self, method: &str, members: &str) -> Result<Answer, RequestError> {
        self.request(Rpc { method: method.into(), members: members.into(), mirrored: Vec::new() }, None).await
    }

    /// A request's id is also its progress token.
    fn meta_for(&self, id: RequestId, own: &RawObject) -> RawObject {
        let mut meta = self.meta.clone();
        meta.set("progressToken", id);
        meta.extend(own);
        if meta.raw("progressToken") == Some("null") {
            meta.take("progressToken");
        }
        meta
    }
}

/// Takes `members` by value, so that large arguments are freed before the wait for the answer.
fn request_text(id: RequestId, method: &str, members: String, meta: &RawObject) -> String {
    let meta = match (meta.is_empty(), members.is_empty()) {
        (true, _) => String::new(),
        (false, true) => format!(r#""_meta":{meta}"#),
        (false, false) => format!(r#","_meta":{meta}"#),
    };
    format!(r#"{{"jsonrpc":"2.0","id":{id},"method":{},"params":{{{members}{meta}}}}}"#, json!(method))
}

/// Cancels a request that is still waiting for its answer.
struct CancelOnDrop<'a> {
    dispatcher: &'a Dispatcher,
    id: RequestId,
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        self.dispatcher.cancel(self.id);
    }
}
