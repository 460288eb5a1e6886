//! Masks the API key in a reply before the guest sees it. Servers inherit plain mcpo's environment,
//! so a tool can print the key, and the guest would store it and cut it into pages.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use hyper::body::{Body, Frame, SizeHint};
use mcpo_tools_shared::mask::{MaskStream, Masker};

/// A body with its secrets masked.
pub struct MaskedBody<B> {
    body: B,
    stream: MaskStream,
    ended: bool,
}

impl<B> MaskedBody<B> {
    /// `masker` must keep the length, which the reply's headers have stated.
    pub fn new(body: B, masker: Masker) -> Self {
        Self { body, stream: masker.into_stream(), ended: false }
    }
}

impl<B: Body<Data = Bytes> + Unpin> Body for MaskedBody<B> {
    type Data = Bytes;
    type Error = B::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Result<Frame<Bytes>, B::Error>>> {
        while !self.ended {
            let released = match ready!(Pin::new(&mut self.body).poll_frame(context)).transpose()? {
                Some(frame) => frame.data_ref().map(|chunk| self.stream.push(chunk)).unwrap_or_default(),
                None => {
                    self.ended = true;
                    self.stream.finish()
                }
            };
            if !released.is_empty() {
                return Poll::Ready(Some(Ok(Frame::data(released.into()))));
            }
        }
        Poll::Ready(None)
    }

    fn size_hint(&self) -> SizeHint {
        let pending = self.stream.pending_bytes() as u64;
        let rest = self.body.size_hint().exact();
        rest.map_or_else(SizeHint::default, |rest| SizeHint::with_exact(rest.saturating_add(pending)))
    }
}
