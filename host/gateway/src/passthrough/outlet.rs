//! The messages that go to a client in the reply to one of its HTTP requests.

use std::{future::pending, time::Duration};

use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures::{FutureExt, future::BoxFuture};
use http::{HeaderMap, StatusCode, header};
use mcpo_tools_http::server::{JSON, response, streamed};
use mcpo_tools_protocol::{
    approval::OPEN_PAGE,
    event::{self, Answer, InputRequest, Notification, Progress},
    raw_object::RawObject,
    rpc::{self, CANCELLED, LOG_MESSAGE, SUBSCRIPTION_KEY},
};
use serde_json::json;
use tokio::{
    sync::{mpsc, oneshot},
    time::sleep,
};

use crate::calls::{interactive_call::Frontend, open_input_requests::OpenInputRequests};

const QUEUE_LENGTH: usize = 16;
const HEARTBEAT: Duration = Duration::from_secs(5);
/// A reply that takes longer begins as a stream, so that no proxy takes it for dead. A quicker one can have a status.
const PLAIN_REPLY_TIME: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Outlet {
    messages: mpsc::Sender<String>,
    /// Where the answers to its requests arrive. A stateless client is sent none.
    pub input_requests: Option<OpenInputRequests>,
    /// The lowest level of log messages that it wants.
    pub log_level: Option<String>,
    /// As JSON, if it has asked for progress.
    pub progress_token: Option<String>,
    /// As JSON: the id of the `subscriptions/listen` that this answers.
    pub subscription: Option<String>,
}

impl Outlet {
    pub fn new() -> (Self, mpsc::Receiver<String>) {
        let (messages, unsent) = mpsc::channel(QUEUE_LENGTH);
        (Self { messages, input_requests: None, log_level: None, progress_token: None, subscription: None }, unsent)
    }

    pub async fn send(&self, message: String) {
        let _ = self.messages.send(message).await;
    }

    /// A request to the client. Dropping the future cancels it there.
    pub async fn request(&self, method: &str, params: &str) -> Option<Answer> {
        let (responder, answered) = oneshot::channel();
        let (id, over) = self.input_requests.as_ref()?.open(responder).ok()?;
        self.messages.send(rpc::request(&json!(id).to_string(), method, params)).await.ok()?;
        let mut open = OpenRequest(Some((&self.messages, id)));
        over.await;
        open.0 = None;
        answered.await.ok()
    }

    /// A server's notification has the id of the gateway's own subscription, if any.
    fn readdress(&self, params: Option<String>) -> Option<String> {
        if self.subscription.is_none() && !params.as_ref().is_some_and(|params| params.contains(SUBSCRIPTION_KEY)) {
            return params;
        }
        let mut params = params.as_deref().and_then(RawObject::parse).unwrap_or_default();
        let mut meta = params.take("_meta").as_deref().and_then(RawObject::parse).unwrap_or_default();
        meta.take(SUBSCRIPTION_KEY);
        self.subscription.iter().for_each(|id| meta.set_raw(SUBSCRIPTION_KEY, id.clone()));
        if !meta.is_empty() {
            params.set_raw("_meta", meta.to_string());
        }
        Some(params.to_string())
    }
}

struct OpenRequest<'a>(Option<(&'a mpsc::Sender<String>, String)>);

impl Drop for OpenRequest<'_> {
    fn drop(&mut self) {
        if let Some((messages, id)) = self.0.take() {
            let _ = messages.try_send(rpc::notification(CANCELLED, Some(&json!({ "requestId": id }).to_string())));
        }
    }
}

impl Frontend for Outlet {
    fn ask(&self, input_request: &InputRequest) -> Option<BoxFuture<'_, Answer>> {
        if input_request.method == OPEN_PAGE {
            // `serve --server` takes this out of the stream, whatever its client's protocol version.
            let sending = self.send(rpc::notification(OPEN_PAGE, Some(&input_request.params)));
            return Some(sending.then(|()| pending()).boxed());
        }
        let input_request = self.input_requests.as_ref().map(|_| input_request.clone())?;
        let asking = async move {
            self.request(&input_request.method, &input_request.params_for_client())
                .await
                .unwrap_or_else(|| input_request.unanswered())
        };
        Some(asking.boxed())
    }

    /// Only a task that the gateway waits for reports in this form. A server's own progress is a notification.
    async fn progress(&self, Progress { progress, message, .. }: Progress) {
        let Some(token) = &self.progress_token else { return };
        let params = format!(r#"{{"progressToken":{token},"progress":{progress},"message":{}}}"#, json!(message));
        self.send(rpc::notification("notifications/progress", Some(&params))).await;
    }

    async fn notify(&self, Notification { method, mut params, .. }: Notification) {
        if method == "notifications/progress" {
            let Some((mut report, token)) =
                params.as_deref().and_then(RawObject::parse).zip(self.progress_token.clone())
            else {
                return;
            };
            report.set_raw("progressToken", token);
            params = Some(report.to_string());
        }
        let is_wanted = method != LOG_MESSAGE || rpc::wants_log(self.log_level.as_deref(), params.as_deref());
        if is_wanted && method != OPEN_PAGE {
            self.send(rpc::notification(&method, self.readdress(params).as_deref())).await;
        }
    }
}

/// The last message of a reply, and the status that the reply has if that is its only one.
pub type Ending = Option<(StatusCode, String)>;

pub fn takes_stream(headers: &HeaderMap) -> bool {
    headers
        .get_all(header::ACCEPT)
        .iter()
        .any(|accepted| accepted.to_str().is_ok_and(|text| text.contains("text/event-stream")))
}

/// One JSON message if `work` ends soon and sends nothing before, and otherwise an event stream.
pub async fn reply(
    mut work: BoxFuture<'static, Ending>,
    mut unsent: mpsc::Receiver<String>,
    takes_stream: bool,
) -> Response {
    tokio::select! {
        biased;
        Some(first) = unsent.recv() => stream(Some(first), unsent, work),
        ending = &mut work => match (unsent.try_recv(), ending) {
            (Ok(first), ending) => stream(Some(first), unsent, async { ending }.boxed()),
            (Err(_), Some((status, message))) => response(status, JSON, message),
            (Err(_), None) => StatusCode::ACCEPTED.into_response(),
        },
        () = sleep(PLAIN_REPLY_TIME), if takes_stream => stream(None, unsent, work),
    }
}

/// Dropping the body drops `work`.
pub fn stream(
    first: Option<String>,
    mut unsent: mpsc::Receiver<String>,
    mut work: BoxFuture<'static, Ending>,
) -> Response {
    let event = |message: String| Bytes::from(format!("data: {message}\n\n"));
    let body = streamed(async move |chunks| {
        // A comment makes the head go out at once.
        chunks.send(first.map_or(":\n\n".into(), event)).await.ok()?;
        let ending = loop {
            let chunk = tokio::select! {
                biased;
                Some(message) = unsent.recv() => event(message),
                ending = &mut work => break ending,
                () = sleep(HEARTBEAT) => ":\n\n".into(),
            };
            chunks.send(chunk).await.ok()?;
        };
        while let Ok(message) = unsent.try_recv() {
            chunks.send(event(message)).await.ok()?;
        }
        chunks.send(event(ending?.1)).await.ok()
    });
    ([(header::CONTENT_TYPE, "text/event-stream"), (header::CACHE_CONTROL, "no-cache")], body).into_response()
}

/// `id` is JSON.
pub fn refusal(status: StatusCode, id: Option<&str>, code: i32, reason: &str) -> Response {
    response(status, JSON, rpc::response(id.unwrap_or("null"), &Err(event::error(code, reason))))
}
