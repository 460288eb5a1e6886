//! Carries a call's events within its HTTP reply, between the built-in gateway and this host.
//!
//! A request offers this with a header. If there is an event before the answer, the reply has that header too, and
//! its body is a line of JSON for each event, a line for the real status and headers, and then the real body.
//! Otherwise the reply is the usual one. No guest sees any of it.

use std::{
    pin::Pin,
    task::{Context, Poll},
};

use bytes::{Bytes, BytesMut};
use http::{HeaderMap, Response};
use http_body_util::BodyExt;
use hyper::body::{Body, Frame};
use serde::{Deserialize, Serialize};
use wasmtime_wasi_http::{Error, WasiBody};

use crate::event::{Event, EventSender};

pub const HEADER: &str = "x-mcpo-tools-progress";
const MAX_LINE_BYTES: usize = 1 << 20;

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplyLine {
    Reply {
        status: u16,
        headers: Vec<(String, String)>,
    },
    #[serde(untagged)]
    Event(Event),
}

impl ReplyLine {
    pub fn of_reply<B>(response: &Response<B>, length: usize) -> Self {
        let headers =
            response.headers().iter().filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.into())));
        let length = ("content-length".into(), length.to_string());
        Self::Reply { status: response.status().as_u16(), headers: headers.chain([length]).collect() }
    }

    pub fn encode(&self) -> Bytes {
        (serde_json::to_string(self).unwrap_or_default() + "\n").into()
    }
}

/// Hands the events to `sink` as they come, and returns the real reply.
pub async fn unwrap(response: Response<WasiBody>, sink: &EventSender) -> Result<Response<WasiBody>, Error> {
    if !response.headers().contains_key(HEADER) {
        return Ok(response);
    }
    let (mut body, mut unread) = (response.into_body(), BytesMut::new());
    loop {
        while let Some(end) = memchr::memchr(b'\n', &unread) {
            match serde_json::from_slice(&unread.split_to(end + 1)).map_err(|_| Error::HttpResponseIncomplete)? {
                ReplyLine::Event(event) => drop(sink.try_send(event)),
                ReplyLine::Reply { status, headers } => {
                    let mut response =
                        Response::new(RemainingBody { first: Some(unread.freeze()), body }.boxed_unsync());
                    *response.status_mut() = status.try_into().map_err(|_| Error::HttpResponseIncomplete)?;
                    let valid = headers
                        .into_iter()
                        .filter_map(|(name, value)| Some((name.try_into().ok()?, value.try_into().ok()?)));
                    *response.headers_mut() = HeaderMap::from_iter(valid);
                    return Ok(response);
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
