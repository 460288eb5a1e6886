//! Finds the JSON-RPC messages in what a server has sent, and leaves their contents as text.

use mcpo_tools_protocol::{
    envelope::Envelope,
    event::Answer,
    lines::{self, Line},
};
use mcpo_tools_shared::text::on_one_line;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

/// Room for the largest reply that our tools take, with its escapes and its structured copy.
pub const MAX_MESSAGE_BYTES: usize = 160 << 20;
/// How many places in a line of junk are tried as the start of a message.
const MAX_STARTS: usize = 4;
const MAX_JUNK_CHARS: usize = 2000;

/// The id of a request that the gateway sends.
pub type RequestId = u64;

#[derive(Debug, PartialEq)]
pub enum Message {
    Answer(RequestId, Answer),
    /// An answer that is past the size limit, or is not JSON.
    Malformed {
        id: RequestId,
        is_too_large: bool,
    },
    Request {
        /// As JSON.
        id: String,
        method: String,
        params: Option<String>,
    },
    Notification {
        method: String,
        params: Option<String>,
    },
    /// An answer with an id that the gateway cannot have sent.
    Stray,
    Junk(String),
}

/// The messages in a line: several if it is a batch, or has junk before its message.
pub fn read(line: Line) -> Vec<Message> {
    let bytes = match line {
        Line::Whole(bytes) => bytes,
        Line::Outline(outline) => {
            return vec![malformed(&outline, true).unwrap_or_else(|| junk("a line that is over the size limit"))];
        }
    };
    let text = String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    if text.trim_start().starts_with('[')
        && let Ok(batch) = serde_json::from_str::<Vec<&RawValue>>(&text)
    {
        return batch.into_iter().map(|item| whole(item.get()).unwrap_or_else(|| junk(item.get()))).collect();
    }
    // Output with no line break of its own ends up before the next message.
    for (start, _) in text.match_indices('{').take(MAX_STARTS) {
        if let Some(message) = whole(&text[start..]) {
            return if start == 0 { vec![message] } else { vec![junk(&text[..start]), message] };
        }
    }
    vec![malformed(&lines::outline(text.as_bytes()), false).unwrap_or_else(|| junk(&text))]
}

fn whole(text: &str) -> Option<Message> {
    let envelope = Envelope::parse(text).ok().filter(Envelope::is_json_rpc)?;
    if envelope.is_response() {
        let Some(id) = request_id(envelope.id()?) else { return Some(Message::Stray) };
        return Some(match envelope.answer() {
            Some(answer) => Message::Answer(id, answer.map(String::from).map_err(String::from)),
            None => Message::Malformed { id, is_too_large: false },
        });
    }
    let method = envelope.method()?;
    let params = envelope.params.map(|params| on_one_line(params.get().into()));
    Some(match envelope.id() {
        Some(id) => Message::Request { id: on_one_line(id.into()), method, params },
        None => Message::Notification { method, params },
    })
}

fn malformed(outline: &[u8], is_too_large: bool) -> Option<Message> {
    let outline = String::from_utf8_lossy(outline);
    match whole(&outline[outline.find('{')?..])? {
        Message::Answer(id, _) | Message::Malformed { id, .. } => Some(Message::Malformed { id, is_too_large }),
        Message::Request { id, method, .. } => Some(Message::Request { id, method, params: None }),
        Message::Notification { .. } | Message::Stray | Message::Junk(_) => None,
    }
}

/// Our ids are numbers, and some servers send them back as strings.
pub fn request_id(json: &str) -> Option<RequestId> {
    json.trim_matches('"').parse().ok()
}

/// Without its NULs, text in UTF-16 is mostly readable.
fn junk(text: &str) -> Message {
    Message::Junk(text.trim().chars().filter(|c| !['\0', '\u{feff}'].contains(c)).take(MAX_JUNK_CHARS).collect())
}

/// Parses JSON into Rust's strings, which cannot hold half of a surrogate pair.
pub fn parse<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&without_surrogates(text)))
}

fn without_surrogates(json: &str) -> String {
    let mut mended = String::new();
    let mut rest = json;
    while let Some((before, escape)) = rest.split_once('\\') {
        let unit = escape.strip_prefix('u').and_then(|digits| u16::from_str_radix(digits.get(..4)?, 16).ok());
        let (kept, length) = match unit {
            Some(0xD800..=0xDFFF) => ("ufffd", 5),
            _ => escape.get(..1).map_or(("", 0), |next| (next, 1)),
        };
        mended.extend([before, "\\", kept]);
        rest = &escape[length..];
    }
    mended + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last(line: &[u8]) -> Message {
        read(Line::Whole(line.into())).pop().unwrap()
    }

    #[test]
    fn an_answer_is_found_as_written_whatever_is_before_it() {
        for junk in [&b""[..], b"Loading {x}... ", b"\0", b"\xff\xfe", b"\xef\xbb\xbf"] {
            let line = [junk, br#"{"result":{"n":1.10,"s":"\ud800"},"jsonrpc":"2.0","id":"7"}"#, b"\r"].concat();
            assert_eq!(last(&line), Message::Answer(7, Ok(r#"{"n":1.10,"s":"\ud800"}"#.into())));
        }
    }

    #[test]
    fn an_answer_that_is_not_json_fails_its_call_and_a_log_line_fails_none() {
        let malformed = Message::Malformed { id: 7, is_too_large: false };
        assert_eq!(last(br#"{"jsonrpc":"2.0","result":{"n":NaN},"id":7}"#), malformed);
        assert_eq!(last(br#"{"id":7,"result":"logged"}"#), Message::Junk(r#"{"id":7,"result":"logged"}"#.into()));
    }

    #[test]
    fn half_of_a_surrogate_pair_is_replaced() {
        assert_eq!(parse::<String>(r#""\\ud800 \ud800""#).unwrap(), "\\ud800 \u{fffd}");
    }
}
