//! Sends a call's progress ahead of its reply, as `http/progress.rs` describes.

use bytes::Bytes;
use http::{HeaderValue, Response};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    http::{
        progress::{HEADER, Line},
        server::Body,
    },
    progress::Reports,
};

pub async fn with_progress(
    call: impl Future<Output = Response<Body>> + Send + 'static,
    mut reports: Reports,
) -> Response<Body> {
    let mut call = Box::pin(call);
    let first = tokio::select! {
        biased;
        Some(report) = reports.recv() => report,
        response = &mut call => return response,
    };
    let (chunks, mut unsent) = mpsc::channel::<Bytes>(1);
    // Dropping the body drops the call, which cancels it.
    let task = AbortOnDropHandle::new(tokio::spawn(async move {
        let mut report = first;
        let mut response = loop {
            chunks.send(Line::Progress(report).encode()).await.ok()?;
            report = tokio::select! {
                biased;
                Some(report) = reports.recv() => report,
                response = &mut call => break response,
            };
        };
        let body = response.body_mut().collect().await.ok()?.to_bytes();
        chunks.send(Line::of_reply(&response, body.len()).encode()).await.ok()?;
        chunks.send(body).await.ok()
    }));
    let frames = futures::stream::poll_fn(move |context| {
        let _running = &task;
        unsent.poll_recv(context).map(|chunk| chunk.map(|chunk| Ok(Frame::data(chunk))))
    });
    let mut response = Response::new(StreamBody::new(frames).boxed());
    response.headers_mut().insert(HEADER, HeaderValue::from_static("1"));
    response
}
