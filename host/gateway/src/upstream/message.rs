//! Reads the envelope of a server's JSON-RPC message, and leaves what is in it as text.

use mcpo_tools_protocol::{
    event::Answer,
    lines::{self, Line},
};
use rmcp::model::RequestId;
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::value::RawValue;

/// Room for the largest reply that our tools take, with its escapes and its structured copy.
pub const MAX_MESSAGE_BYTES: usize = 160 << 20;
/// How many places in a line of junk are tried as the start of a message.
const MAX_STARTS: usize = 4;
const MAX_JUNK_CHARS: usize = 2000;

#[derive(Debug, PartialEq)]
pub enum Message {
    Answer(RequestId, Answer),
    /// An answer that is past the size limit, or is not JSON.
    Malformed {
        id: RequestId,
        is_too_large: bool,
    },
    Request {
        id: RequestId,
        method: String,
        text: String,
    },
    Notification {
        method: String,
        text: String,
    },
    Junk(String),
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(rename = "jsonrpc")]
    _version: IgnoredAny,
    id: Option<RequestId>,
    method: Option<String>,
    #[serde(borrow, default, deserialize_with = "even_null")]
    result: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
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
    Some(match serde_json::from_str(text).ok()? {
        Envelope { id: Some(id), method: Some(method), .. } => Message::Request { id, method, text: text.into() },
        Envelope { method: Some(method), .. } => Message::Notification { method, text: text.into() },
        Envelope { id: Some(id), error: Some(error), .. } => Message::Answer(ours(id), Err(error.get().into())),
        Envelope { id: Some(id), result: Some(result), .. } => Message::Answer(ours(id), Ok(result.get().into())),
        Envelope { id: Some(id), .. } => Message::Malformed { id: ours(id), is_too_large: false },
        Envelope { id: None, .. } => return None,
    })
}

fn malformed(outline: &[u8], is_too_large: bool) -> Option<Message> {
    let outline = String::from_utf8_lossy(outline);
    match whole(&outline[outline.find('{')?..])? {
        Message::Answer(id, _) | Message::Malformed { id, .. } => Some(Message::Malformed { id, is_too_large }),
        Message::Request { id, method, .. } => Some(Message::Request { id, method, text: String::new() }),
        Message::Notification { .. } | Message::Junk(_) => None,
    }
}

/// Our ids are numbers, and some servers send them back as strings.
fn ours(id: RequestId) -> RequestId {
    match &id {
        RequestId::String(text) => text.parse().map_or(id.clone(), RequestId::Number),
        RequestId::Number(_) => id,
    }
}

/// Without its NULs, text in UTF-16 is mostly readable.
fn junk(text: &str) -> Message {
    Message::Junk(text.trim().chars().filter(|c| !['\0', '\u{feff}'].contains(c)).take(MAX_JUNK_CHARS).collect())
}

/// Parses a message for rmcp, whose strings cannot hold half of a surrogate pair.
pub fn parse<T: DeserializeOwned>(text: &str) -> Option<T> {
    serde_json::from_str(text).ok().or_else(|| serde_json::from_str(&without_surrogates(text)).ok())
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
            assert_eq!(last(&line), Message::Answer(RequestId::Number(7), Ok(r#"{"n":1.10,"s":"\ud800"}"#.into())));
        }
    }

    #[test]
    fn an_answer_that_is_not_json_fails_its_call_and_a_log_line_fails_none() {
        let malformed = Message::Malformed { id: RequestId::Number(7), is_too_large: false };
        assert_eq!(last(br#"{"jsonrpc":"2.0","result":{"n":NaN},"id":7}"#), malformed);
        assert_eq!(last(br#"{"id":7,"result":"logged"}"#), Message::Junk(r#"{"id":7,"result":"logged"}"#.into()));
    }

    #[test]
    fn half_of_a_surrogate_pair_is_replaced() {
        assert_eq!(parse::<String>(r#""\\ud800 \ud800""#).unwrap(), "\\ud800 \u{fffd}");
    }
}
