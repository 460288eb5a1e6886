//! Masks the API key in a reply before the guest sees it. Servers inherit plain mcpo's environment,
//! so a tool can print the key, and the guest would store it and cut it into pages.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::{Bytes, BytesMut};
use hyper::body::{Body, Frame, SizeHint};
use memchr::memmem;

/// A body with each byte of the secret replaced by `*`, so that its length holds.
pub struct Redacted<B> {
    body: B,
    secret: Vec<u8>,
    /// The end of what has arrived, while it could be the start of the secret.
    held: BytesMut,
    ended: bool,
}

impl<B> Redacted<B> {
    pub fn new(body: B, secret: Vec<u8>) -> Self {
        Self { body, secret, held: BytesMut::new(), ended: false }
    }

    fn release(&mut self, chunk: &[u8]) -> Bytes {
        self.held.extend_from_slice(chunk);
        for at in memmem::find_iter(&self.held, &self.secret).collect::<Vec<_>>() {
            self.held[at..at + self.secret.len()].fill(b'*');
        }
        let doubtful = (1..self.secret.len()).rfind(|length| self.held.ends_with(&self.secret[..*length]));
        self.held.split_to(self.held.len() - doubtful.unwrap_or(0)).freeze()
    }
}

impl<B: Body<Data = Bytes> + Unpin> Body for Redacted<B> {
    type Data = Bytes;
    type Error = B::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Result<Frame<Bytes>, B::Error>>> {
        while !self.ended {
            let released = match ready!(Pin::new(&mut self.body).poll_frame(context)).transpose()? {
                Some(frame) => frame.data_ref().map(|chunk| self.release(chunk)).unwrap_or_default(),
                None => {
                    self.ended = true;
                    self.held.split().freeze()
                }
            };
            if !released.is_empty() {
                return Poll::Ready(Some(Ok(Frame::data(released))));
            }
        }
        Poll::Ready(None)
    }

    fn size_hint(&self) -> SizeHint {
        let rest = self.body.size_hint().exact();
        rest.map_or_else(SizeHint::default, |rest| SizeHint::with_exact(rest.saturating_add(self.held.len() as u64)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_secret_is_masked_wherever_the_chunks_split_it() {
        let text = b"a secsecret, secret sec";
        for size in 1..text.len() {
            let mut redacted = Redacted::new((), b"secret".into());
            let released: Vec<_> = text.chunks(size).flat_map(|chunk| redacted.release(chunk)).collect();
            assert_eq!([&released[..], &redacted.held].concat(), b"a sec******, ****** sec");
        }
    }
}
