//! Reads messages of JSON, one a line, each within a bound on its size.

use std::{io, mem};

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

const BUFFER_BYTES: usize = 64 << 10;
const MAX_OUTLINE_BYTES: usize = 4096;

#[derive(Debug, PartialEq)]
pub enum Line {
    Whole(Vec<u8>),
    /// The line was past the bound. This is its top level, with every object and array in it
    /// emptied, which is enough to find a message's `id` wherever it stands.
    Outline(Vec<u8>),
}

pub struct Lines<R> {
    reader: BufReader<R>,
    max_bytes: usize,
    line: Vec<u8>,
    outline: Option<Outline>,
    /// Whether a carriage return ends a line too, by itself or before a line feed.
    ends_at_return: bool,
    follows_return: bool,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(reader: R, max_bytes: usize) -> Self {
        Self {
            reader: BufReader::with_capacity(BUFFER_BYTES, reader),
            max_bytes,
            line: Vec::new(),
            outline: None,
            ends_at_return: false,
            follows_return: false,
        }
    }

    /// For server-sent events.
    pub fn ending_at_returns(self) -> Self {
        Self { ends_at_return: true, ..self }
    }

    /// `None` at the end of the stream. Cancelling it loses nothing.
    pub async fn next(&mut self) -> io::Result<Option<Line>> {
        loop {
            let available = self.reader.fill_buf().await?;
            if available.is_empty() {
                return Ok((!self.line.is_empty()).then(|| Line::Whole(mem::take(&mut self.line))));
            }
            if mem::take(&mut self.follows_return) && available[0] == b'\n' {
                self.reader.consume(1);
                continue;
            }
            let end = memchr::memchr2(b'\n', if self.ends_at_return { b'\r' } else { b'\n' }, available);
            self.follows_return = end.is_some_and(|end| available[end] == b'\r');
            let part = &available[..end.unwrap_or(available.len())];
            if self.outline.is_none() && self.line.len() + part.len() > self.max_bytes {
                self.outline.insert(Outline::default()).feed(&mem::take(&mut self.line));
            }
            match &mut self.outline {
                Some(outline) => outline.feed(part),
                None => self.line.extend_from_slice(part),
            }
            let taken = part.len() + usize::from(end.is_some());
            self.reader.consume(taken);
            if end.is_some() {
                return Ok(Some(match self.outline.take() {
                    Some(outline) => Line::Outline(outline.kept),
                    None => Line::Whole(mem::take(&mut self.line)),
                }));
            }
        }
    }
}

/// As [`Line::Outline`], of a text that is at hand.
pub fn outline(text: &[u8]) -> Vec<u8> {
    let mut outline = Outline::default();
    outline.feed(text);
    outline.kept
}

#[derive(Default)]
struct Outline {
    kept: Vec<u8>,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Outline {
    fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let depth_before = self.depth;
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' if self.in_string => self.escaped = true,
                b'"' => self.in_string = !self.in_string,
                b'{' | b'[' if !self.in_string => self.depth += 1,
                b'}' | b']' if !self.in_string => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if self.depth.min(depth_before) <= 1 && self.kept.len() < MAX_OUTLINE_BYTES {
                self.kept.push(byte);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_line_past_the_bound_leaves_its_outline_and_the_next_is_whole() {
        let text = concat!(r#"{"result":{"a":["}\"{"]},"id":"[7"}"#, "\n{}\nlast");
        let mut lines = Lines::new(text.as_bytes(), 10);
        assert_eq!(lines.next().await.unwrap(), Some(Line::Outline(br#"{"result":{},"id":"[7"}"#.into())));
        assert_eq!(lines.next().await.unwrap(), Some(Line::Whole(b"{}".into())));
        assert_eq!(lines.next().await.unwrap(), Some(Line::Whole(b"last".into())));
        assert_eq!(lines.next().await.unwrap(), None);
    }
}
