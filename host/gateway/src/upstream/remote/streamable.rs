//! Streamable HTTP: each message is a POST, and a request's answer comes in that POST's reply.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use http::{HeaderMap, HeaderValue, Method, header};
use mcpo_tools_http::mirrored;
use mcpo_tools_protocol::{
    envelope::Envelope,
    lines::Line,
    rpc::{SESSION_HEADER, STATELESS_VERSION, VERSION_HEADER},
};
use reqwest::Response;
use tokio::{
    task::JoinSet,
    time::{Instant, sleep, timeout},
};

use super::{
    endpoint::{EVENT_STREAM, Endpoint, Outbound, Refusal, accepting, is_event_stream},
    events::{Events, Resumption},
    health,
};
use crate::upstream::{
    dispatcher::Dispatcher,
    error::RequestError,
    message::{MAX_MESSAGE_BYTES, RequestId, request_id},
    outbox::Outgoing,
};

/// The wait before a stream is opened again, unless the server has named one.
const RETRY_TIME: Duration = Duration::from_secs(1);
const MAX_RETRY_TIME: Duration = Duration::from_secs(60);
/// For what need not succeed: reading a stream to its end, so that its connection is kept, and leaving.
const BEST_EFFORT_TIME: Duration = Duration::from_secs(1);

pub struct Streamable {
    endpoint: Endpoint,
    dispatcher: Arc<Dispatcher>,
    session_id: OnceLock<HeaderValue>,
}

impl Streamable {
    pub fn new(endpoint: Endpoint, dispatcher: Arc<Dispatcher>) -> Arc<Self> {
        Arc::new(Self { endpoint, dispatcher, session_id: OnceLock::new() })
    }

    pub async fn run(self: Arc<Self>) {
        let mut tasks = JoinSet::new();
        loop {
            let message = self.dispatcher.outbox.next().await;
            while tasks.try_join_next().is_some() {}
            match message.method.as_str() {
                // Nothing may overtake this.
                "notifications/initialized" => {
                    self.clone().send(message).await;
                    tasks.spawn(self.clone().listen());
                }
                // In that revision, closing the request's stream is the cancellation.
                "notifications/cancelled" if self.is_stateless() => {}
                _ => drop(tasks.spawn(self.clone().send(message))),
            }
        }
    }

    /// Tells the server that its session is not needed any more.
    pub async fn leave(&self) {
        if self.session_id.get().is_some() {
            let request = Outbound::new(Method::DELETE, &self.endpoint.url, self.headers("*/*"));
            let _ = timeout(BEST_EFFORT_TIME, self.endpoint.send(request)).await;
        }
    }

    fn is_stateless(&self) -> bool {
        self.dispatcher.state().version.as_deref() == Some(STATELESS_VERSION)
    }

    fn headers(&self, accept: &'static str) -> HeaderMap {
        let mut headers = accepting(accept);
        if let Some(id) = self.session_id.get() {
            headers.insert(SESSION_HEADER, id.clone());
        }
        if let Some(version) =
            self.dispatcher.state().version.as_ref().and_then(|version| version.as_str().try_into().ok())
        {
            headers.insert(VERSION_HEADER, version);
        }
        headers
    }

    async fn send(self: Arc<Self>, message: Outgoing) {
        let id = message.id;
        let abandoned = message.abandoned.clone();
        let exchanging = timeout(message.send_time(), self.exchange(message));
        if let Some(Ok(Err(error))) = abandoned.run_until_cancelled(exchanging).await {
            health::report(&self.dispatcher, id.as_ref(), error);
        }
    }

    async fn exchange(&self, message: Outgoing) -> Result<(), RequestError> {
        let mut headers = self.headers("application/json, text/event-stream");
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if self.is_stateless() && !message.method.is_empty() {
            let mirrored = message.mirrored.iter().map(|(name, value)| (name.as_str(), value));
            headers.extend(
                [("mcp-method", &message.method)]
                    .into_iter()
                    .chain(mirrored)
                    .filter_map(|(name, value)| mirrored::header(name, value)),
            );
        }
        if let Some(id) = &message.id {
            self.dispatcher.mark_sent(id, 0);
        }
        let id = message.id;
        let had_session = headers.contains_key(SESSION_HEADER);
        let request = Outbound::post(&self.endpoint.url, message, headers);
        let response = self.endpoint.send(request).await?;
        let Some(id) = &id else { return Ok(()) };
        if !response.status().is_success() {
            return self.refused(id, self.endpoint.read_refusal(response).await, had_session);
        }
        if let Some(session_id) = response.headers().get(SESSION_HEADER).filter(|_| !self.is_stateless()) {
            let _ = self.session_id.set(session_id.clone());
        }
        if is_event_stream(&response) { self.follow(id, response).await } else { self.read_whole(id, response).await }
    }

    fn refused(&self, id: &RequestId, refusal: Refusal, had_session: bool) -> Result<(), RequestError> {
        if had_session && refusal.ends_session() {
            return Err(health::expired(&self.dispatcher));
        }
        // Since 2026-07-28, a JSON-RPC error comes with one of these statuses.
        let response = Envelope::from_bytes(&refusal.body).filter(|body| body.id().and_then(request_id) == Some(*id));
        match response.and_then(|response| response.answer()) {
            Some(Err(error)) if [400, 404].contains(&refusal.status.as_u16()) => {
                self.dispatcher.settle(id, Ok(Err(error.into())));
                Ok(())
            }
            _ => Err(refusal.into()),
        }
    }

    async fn read_whole(&self, id: &RequestId, mut response: Response) -> Result<(), RequestError> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|_| broke_off())? {
            if body.len() + chunk.len() > MAX_MESSAGE_BYTES {
                return Err(RequestError::TooLarge);
            }
            body.extend_from_slice(&chunk);
        }
        let start = body[..body.len().min(4096)].to_vec();
        self.dispatcher.deliver(Line::Whole(body)).await;
        if self.dispatcher.is_waiting(id) { Err(self.endpoint.refusal(&response, start).await.into()) } else { Ok(()) }
    }

    /// Reads a request's stream until its answer. A server may close one whose events have ids, for the
    /// client to go on from there.
    async fn follow(&self, id: &RequestId, mut response: Response) -> Result<(), RequestError> {
        let mut resumption = Resumption::default();
        loop {
            let mut events = Events::new(response);
            while let Some(event) = events.next(&mut resumption).await {
                let is_too_large = matches!(event.data, Line::Outline(_));
                if event.is_message() {
                    self.dispatcher.deliver_for(event.data, Some(id)).await;
                }
                if !self.dispatcher.is_waiting(id) {
                    let _ = timeout(BEST_EFFORT_TIME, events.next(&mut resumption)).await;
                    return Ok(());
                } else if is_too_large {
                    return Err(RequestError::TooLarge);
                }
            }
            if resumption.last_id.is_none() {
                return Err(broke_off());
            }
            sleep(resumption.retry.unwrap_or(RETRY_TIME).min(MAX_RETRY_TIME)).await;
            response = self.open_stream(&resumption).await.ok_or_else(broke_off)?;
        }
    }

    async fn open_stream(&self, resumption: &Resumption) -> Option<Response> {
        let mut headers = self.headers(EVENT_STREAM);
        if let Some(id) = resumption.last_id.as_ref().and_then(|id| id.try_into().ok()) {
            headers.insert("last-event-id", id);
        }
        let request = Outbound::new(Method::GET, &self.endpoint.url, headers);
        self.endpoint.send(request).await.ok().filter(is_event_stream)
    }

    /// Takes what the server says unasked, if it has a stream for that.
    async fn listen(self: Arc<Self>) {
        let mut resumption = Resumption::default();
        let mut delay = RETRY_TIME;
        let Some(first) = self.open_stream(&resumption).await else { return };
        let mut response = Some(first);
        loop {
            let since = Instant::now();
            if let Some(mut events) = response.map(Events::new) {
                while let Some(event) = events.next(&mut resumption).await {
                    if event.is_message() {
                        self.dispatcher.deliver(event.data).await;
                    }
                }
                self.dispatcher.suspect.notify_one();
            }
            delay = if since.elapsed() > MAX_RETRY_TIME { RETRY_TIME } else { delay };
            sleep(resumption.retry.unwrap_or_default().max(delay).min(MAX_RETRY_TIME)).await;
            delay = MAX_RETRY_TIME.min(delay * 2);
            response = self.open_stream(&resumption).await;
            // Without a place to go on from, a change may have been missed.
            if response.is_some() && resumption.last_id.is_none() {
                self.dispatcher.note_list_change();
            }
        }
    }
}

fn broke_off() -> RequestError {
    RequestError::Lost("its reply broke off".into())
}
