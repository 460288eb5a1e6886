//! Passes a call's events on to the MCP client of `serve`.

use std::{
    future::{pending, ready},
    sync::{Arc, Mutex, PoisonError},
    time::Instant,
};

use futures::{FutureExt, future::BoxFuture};
use mcpo_tools_gateway::interactive_call::Frontend;
use mcpo_tools_protocol::{
    approval::OPEN_PAGE,
    event::{self, Answer, ELICIT, INTERNAL_ERROR, InputRequest, Notification, Progress},
    raw_object::RawObject,
    rpc::{CANCELLED, LOG_MESSAGE, wants_log},
};
use mcpo_tools_runtime::invoke::Invoker;
use mcpo_tools_shared::text;
use rmcp::{
    Peer, RoleServer,
    model::{
        ClientResult, CustomNotification, CustomRequest, ProgressNotificationParam, ProgressToken, RequestId,
        ServerNotification, ServerRequest,
    },
    service::{PeerRequestOptions, ServiceError},
};
use serde_json::{Value, json};
use tokio::runtime::Handle;

use super::page;

/// MCP wants each value of progress to be above the last. This is too little to move a bar.
const STEP: f64 = 1e-3;

pub struct McpFrontend {
    pub invoker: Arc<Invoker>,
    pub peer: Peer<RoleServer>,
    pub is_stateless: bool,
    /// The lowest that the client wants. `None` if it wants no log messages.
    pub log_level: Option<String>,
    pub progress: Option<ProgressState>,
}

pub struct ProgressState {
    token: ProgressToken,
    started: Instant,
    last: Mutex<Option<Progress>>,
}

impl ProgressState {
    pub fn new(token: ProgressToken) -> Self {
        Self { token, started: Instant::now(), last: Mutex::default() }
    }

    fn next(&self, mut report: Progress) -> ProgressNotificationParam {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        report.total = report.total.or(last.as_ref().and_then(|last| last.total));
        if let Some(last) = last.as_ref().filter(|last| report.progress <= last.progress) {
            report.progress = (last.progress + STEP).max(last.progress.next_up());
        }
        let mut notification = ProgressNotificationParam::new(self.token.clone(), report.progress);
        notification.total = report.total;
        notification.message = report.message.clone();
        *last = Some(report);
        notification
    }
}

impl Frontend for McpFrontend {
    fn ask(&self, input_request: &InputRequest) -> Option<BoxFuture<'_, Answer>> {
        if input_request.method == OPEN_PAGE {
            let params = RawObject::parse(&input_request.params).unwrap_or_default();
            return Some(match page::open(&self.invoker.target().base_url.unwrap_or_default(), &params) {
                Ok(()) => pending().boxed(),
                Err(_) => ready(input_request.unanswered()).boxed(),
            });
        }
        (!self.is_stateless)
            .then(|| request(&self.peer, input_request.method.clone(), params_of(input_request)).boxed())
    }

    async fn progress(&self, report: Progress) {
        if let Some(state) = &self.progress {
            let _ = self.peer.notify_progress(state.next(report)).await;
        }
    }

    async fn notify(&self, Notification { server, method, params }: Notification) {
        let is_log = method == LOG_MESSAGE;
        let is_wanted =
            if is_log { wants_log(self.log_level.as_deref(), params.as_deref()) } else { !self.is_stateless };
        if !is_wanted {
            return;
        }
        let mut params: Option<Value> = params.and_then(|params| serde_json::from_str(&params).ok());
        if let Some(Value::Object(message)) = params.as_mut().filter(|_| is_log) {
            message.entry("logger").or_insert(server.into());
        }
        send(&self.peer, method, params).await;
    }

    /// Many clients give up on a call that is silent for a minute.
    async fn after_silence(&self) {
        let Some(state) = &self.progress else { return };
        let message = Some(format!("Still running after {} s", state.started.elapsed().as_secs()));
        self.progress(Progress { progress: 0.0, total: None, message }).await;
    }
}

/// The client sees only one server, so a question has to say which one asks.
pub fn params_of(input_request: &InputRequest) -> Value {
    let mut params: Value = serde_json::from_str(&input_request.params_for_client()).unwrap_or_default();
    if input_request.method == ELICIT && input_request.approves.is_none() && params.is_object() {
        let message = params["message"].as_str().unwrap_or_default();
        params["message"] = format!("The server {} asks: {message}", text::revealed(&input_request.server)).into();
    }
    params
}

async fn send(peer: &Peer<RoleServer>, method: String, params: Option<Value>) {
    let _ =
        peer.send_notification(ServerNotification::CustomNotification(CustomNotification::new(method, params))).await;
}

/// Dropping the future cancels the request at the client.
pub async fn request(peer: &Peer<RoleServer>, method: String, params: Value) -> Answer {
    let failed = |error| match error {
        ServiceError::McpError(error) => json!(error).to_string(),
        other => event::error(INTERNAL_ERROR, &other.to_string()),
    };
    let request = ServerRequest::CustomRequest(CustomRequest::new(method, Some(params)));
    let handle = peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await.map_err(failed)?;
    let mut open = OpenRequest(Some((peer.clone(), handle.id.clone())));
    let result: Result<ClientResult, _> = handle.await_response().await;
    open.0 = None;
    result.map(|result| json!(result).to_string()).map_err(failed)
}

struct OpenRequest(Option<(Peer<RoleServer>, RequestId)>);

impl Drop for OpenRequest {
    fn drop(&mut self) {
        if let (Some((peer, id)), Ok(runtime)) = (self.0.take(), Handle::try_current()) {
            let params = json!({ "requestId": id });
            runtime.spawn(async move { send(&peer, CANCELLED.into(), Some(params)).await });
        }
    }
}
