//! Reads server-sent events, each within the bound on a message's size.

use std::{io, pin::Pin, time::Duration};

use futures::TryStreamExt;
use mcpo_tools_protocol::lines::{Line, Lines, outline};
use mcpo_tools_shared::encoding::decode;
use reqwest::Response;
use tokio::io::AsyncRead;
use tokio_util::io::StreamReader;

use crate::upstream::message::MAX_MESSAGE_BYTES;

pub struct Event {
    /// Empty if it has none, which means `message`.
    pub name: String,
    pub data: Line,
}

impl Event {
    pub fn is_message(&self) -> bool {
        ["", "message"].contains(&self.name.as_str())
    }
}

/// What it takes to go on with a stream that has broken off.
#[derive(Default)]
pub struct Resumption {
    pub last_id: Option<String>,
    pub retry: Option<Duration>,
}

pub struct Events(Lines<Pin<Box<dyn AsyncRead + Send>>>);

impl Events {
    pub fn new(response: Response) -> Self {
        let reader = StreamReader::new(response.bytes_stream().map_err(io::Error::other));
        let reader: Pin<Box<dyn AsyncRead + Send>> = Box::pin(reader);
        Self(Lines::new(reader, MAX_MESSAGE_BYTES).ending_at_returns())
    }

    /// The next event that has data. `None` once the stream has ended or broken off.
    pub async fn next(&mut self, resumption: &mut Resumption) -> Option<Event> {
        let mut name = String::new();
        let mut data = Line::Whole(Vec::new());
        let mut id = None;
        loop {
            let mut line = match self.0.next().await.ok()?? {
                Line::Whole(line) => line,
                too_long => {
                    data = too_long;
                    continue;
                }
            };
            let colon = line.iter().position(|byte| *byte == b':').unwrap_or(line.len());
            let value_start = if line.get(colon + 1) == Some(&b' ') { colon + 2 } else { line.len().min(colon + 1) };
            let value = || String::from_utf8_lossy(&line[value_start..]).into_owned();
            // Going on after an event that broke off would skip it.
            if line.is_empty() && id.is_some() {
                resumption.last_id = id.take();
            }
            let field = decode(&line[..colon]).unwrap_or_default();
            match &*field {
                _ if line.is_empty() && data == Line::Whole(Vec::new()) => name.clear(),
                _ if line.is_empty() => return Some(Event { name, data }),
                "event" => name = value(),
                "id" => id = Some(value()),
                "retry" => resumption.retry = value().parse().ok().map(Duration::from_millis),
                "data" => {
                    line.drain(..value_start);
                    data = extended(data, line);
                }
                _ => {}
            }
        }
    }
}

fn extended(data: Line, more: Vec<u8>) -> Line {
    match data {
        Line::Whole(so_far) if so_far.is_empty() => Line::Whole(more),
        Line::Whole(so_far) if so_far.len() + more.len() > MAX_MESSAGE_BYTES => Line::Outline(outline(&so_far)),
        Line::Whole(mut so_far) => {
            so_far.push(b'\n');
            so_far.extend(more);
            Line::Whole(so_far)
        }
        Line::Outline(_) => data,
    }
}
