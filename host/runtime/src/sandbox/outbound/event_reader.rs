//! Reads the events that the built-in gateway sends within a reply, so that the guest gets only the real reply.

use std::{
    collections::HashMap,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use bytes::{Bytes, BytesMut};
use http::{HeaderMap, Request, Response, header::AUTHORIZATION};
use http_body_util::BodyExt;
use hyper::body::{Body, Frame};
use mcpo_tools_http::events::{HEADER, ReplyLine};
use mcpo_tools_protocol::event::{Event, InputRequest, Listener};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;
use wasmtime_wasi_http::{Error, WasiBody};

use super::client::GuestClient;

/// Room for the largest event that the gateway passes on, with its escapes.
const MAX_LINE_BYTES: usize = 16 << 20;
const ANSWER_TIME: Duration = Duration::from_secs(30);

/// Takes the events of one reply to a listener, and its answers back to the gateway.
#[derive(Clone)]
pub struct EventReader {
    pub client: Arc<GuestClient>,
    pub base_url: String,
    /// The request's headers, which include the key.
    pub headers: HeaderMap,
    pub listener: Listener,
}

impl EventReader {
    /// Hands the events on as they come, and returns the real reply.
    pub async fn read(self, response: Response<WasiBody>) -> Result<Response<WasiBody>, Error> {
        if !response.headers().contains_key(HEADER) {
            return Ok(response);
        }
        let mut body = response.into_body();
        let mut unread = BytesMut::new();
        let mut asking = HashMap::new();
        loop {
            while let Some(end) = memchr::memchr(b'\n', &unread) {
                let Listener { events, wants_progress, .. } = &self.listener;
                match serde_json::from_slice(&unread.split_to(end + 1)).map_err(|_| Error::HttpResponseIncomplete)? {
                    ReplyLine::Progress(progress) if *wants_progress => {
                        drop(events.try_send(Event::Progress(progress)))
                    }
                    ReplyLine::Progress(_) | ReplyLine::Heartbeat => {}
                    ReplyLine::Notification(notification) => drop(events.try_send(Event::Notification(notification))),
                    ReplyLine::InputRequest { id, input_request } => {
                        let task = tokio::spawn(self.clone().relay(id.clone(), input_request));
                        asking.retain(|_, task: &mut AbortOnDropHandle<_>| !task.is_finished());
                        asking.insert(id, AbortOnDropHandle::new(task));
                    }
                    ReplyLine::Withdrawn { id } => drop(asking.remove(&id)),
                    ReplyLine::Reply { status, headers } => {
                        return real_reply(status, headers, RemainingBody { first: Some(unread.freeze()), body });
                    }
                }
            }
            match body.frame().await {
                Some(frame) if unread.len() <= MAX_LINE_BYTES => {
                    unread.extend_from_slice(&frame?.into_data().unwrap_or_default())
                }
                _ => return Err(Error::HttpResponseIncomplete),
            }
        }
    }

    /// `None` if the answer has not reached the gateway, which then gives the question up in time.
    async fn relay(self, id: String, input_request: InputRequest) -> Option<()> {
        let pause = self.listener.clock.pause();
        let unanswered = input_request.unanswered();
        let answer = input_request.put_to(&self.listener.events).await.unwrap_or(unanswered);
        drop(pause);
        let request = Request::post(format!("{}/@answers/{id}", self.base_url));
        let mut request = request.body(Bytes::from(serde_json::to_vec(&answer).ok()?)).ok()?;
        request.headers_mut().extend(self.headers.get(AUTHORIZATION).map(|key| (AUTHORIZATION, key.clone())));
        timeout(ANSWER_TIME, self.client.send(request, ANSWER_TIME)).await.ok()?.ok().map(drop)
    }
}

fn real_reply(status: u16, headers: Vec<(String, String)>, body: RemainingBody) -> Result<Response<WasiBody>, Error> {
    let mut response = Response::new(body.boxed_unsync());
    *response.status_mut() = status.try_into().map_err(|_| Error::HttpResponseIncomplete)?;
    let valid = headers.into_iter().filter_map(|(name, value)| Some((name.try_into().ok()?, value.try_into().ok()?)));
    *response.headers_mut() = HeaderMap::from_iter(valid);
    Ok(response)
}

/// A body of which some has been read already.
struct RemainingBody {
    first: Option<Bytes>,
    body: WasiBody,
}

impl Body for RemainingBody {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        match self.first.take().filter(|first| !first.is_empty()) {
            Some(first) => Poll::Ready(Some(Ok(Frame::data(first)))),
            None => Pin::new(&mut self.body).poll_frame(context),
        }
    }
}
