//! Sends a call's events ahead of its reply, as `http/events.rs` describes.

use std::convert::Infallible;

use axum::{
    body::Body,
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use http_body_util::BodyExt;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    event::EventReceiver,
    http::events::{HEADER, ReplyLine},
};

pub async fn with_events(call: impl Future<Output = Response> + Send + 'static, mut events: EventReceiver) -> Response {
    let mut call = Box::pin(call);
    let first = tokio::select! {
        biased;
        Some(event) = events.recv() => event,
        response = &mut call => return response,
    };
    let (chunks, mut unsent) = mpsc::channel::<Bytes>(1);
    // Dropping the body drops the call, which cancels it.
    let task = AbortOnDropHandle::new(tokio::spawn(async move {
        let mut event = first;
        let mut response = loop {
            chunks.send(ReplyLine::Event(event).encode()).await.ok()?;
            event = tokio::select! {
                biased;
                Some(event) = events.recv() => event,
                response = &mut call => break response,
            };
        };
        let body = response.body_mut().collect().await.ok()?.to_bytes();
        chunks.send(ReplyLine::of_reply(&response, body.len()).encode()).await.ok()?;
        chunks.send(body).await.ok()
    }));
    let body = futures::stream::poll_fn(move |context| {
        let _running = &task;
        unsent.poll_recv(context).map(|chunk| chunk.map(Ok::<_, Infallible>))
    });
    ([(HEADER, "1")], Body::from_stream(body)).into_response()
}
