//! Sends events within a reply, and takes the answers to its questions, as `http/events.rs` describes.

use std::{sync::Arc, time::Duration};

use axum::{
    body::Body,
    extract::{Path, State},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures::{
    FutureExt, StreamExt,
    future::{BoxFuture, maybe_done},
    stream::FuturesUnordered,
};
use http::StatusCode;
use http_body_util::BodyExt;
use mcpo_tools_http::{
    events::{HEADER, ReplyLine},
    server::{read_body, streamed},
};
use mcpo_tools_protocol::event::{Event, EventReceiver};
use tokio::{sync::mpsc, time::sleep};

use super::state::GatewayState;

const HEARTBEAT: Duration = Duration::from_secs(15);
const MAX_ANSWER_BYTES: usize = 16 << 20;

/// The reply of `call`, with its events before it if there are any.
pub async fn with_events(
    state: Arc<GatewayState>,
    mut call: BoxFuture<'static, Response>,
    mut events: EventReceiver,
) -> Response {
    tokio::select! {
        biased;
        Some(first) = events.recv() => stream(state, Some(first), events, call),
        response = &mut call => match events.try_recv() {
            Ok(first) => stream(state, Some(first), events, async { response }.boxed()),
            Err(_) => response,
        },
    }
}

/// Dropping the body drops `call`, which cancels it.
pub fn stream(
    state: Arc<GatewayState>,
    first: Option<Event>,
    events: EventReceiver,
    call: BoxFuture<'static, Response>,
) -> Response {
    ([(HEADER, "1")], streamed(|chunks| write(state, first, events, call, chunks))).into_response()
}

/// `None` once the caller has left.
async fn write(
    state: Arc<GatewayState>,
    mut next: Option<Event>,
    mut events: EventReceiver,
    call: BoxFuture<'static, Response>,
    chunks: mpsc::Sender<Bytes>,
) -> Option<()> {
    let mut call = Box::pin(maybe_done(call));
    let mut open = FuturesUnordered::new();
    loop {
        let line = match next.take() {
            Some(Event::Progress(progress)) => ReplyLine::Progress(progress),
            Some(Event::Notification(notification)) => ReplyLine::Notification(notification),
            Some(Event::InputRequest(input_request, responder)) => {
                let (id, over) = state.open_input_requests.open(responder).ok()?;
                open.push(over);
                ReplyLine::InputRequest { id, input_request }
            }
            None => tokio::select! {
                biased;
                Some(event) = events.recv() => {
                    next = Some(event);
                    continue;
                }
                Some(id) = open.next() => ReplyLine::Withdrawn { id },
                () = &mut call => if events.is_empty() { break } else { continue },
                () = sleep(HEARTBEAT) => ReplyLine::Heartbeat,
            },
        };
        chunks.send(line.encode()).await.ok()?;
    }
    let mut response = call.as_mut().take_output()?;
    let body = response.body_mut().collect().await.ok()?.to_bytes();
    chunks.send(ReplyLine::of_reply(&response, body.len()).encode()).await.ok()?;
    chunks.send(body).await.ok()
}

/// `POST /@answers/ID`
pub async fn answer(State(state): State<Arc<GatewayState>>, Path(id): Path<String>, body: Body) -> StatusCode {
    match read_body(body, MAX_ANSWER_BYTES).await.ok().and_then(|body| serde_json::from_slice(&body).ok()) {
        Some(answer) => match state.open_input_requests.answer(&id, answer) {
            true => StatusCode::NO_CONTENT,
            false => StatusCode::NOT_FOUND,
        },
        None => StatusCode::BAD_REQUEST,
    }
}
