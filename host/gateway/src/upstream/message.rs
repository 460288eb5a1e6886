//! Finds the JSON-RPC messages in what a server has sent, and leaves their contents as text.

use std::ops::Range;

use mcpo_tools_protocol::{
    envelope::Envelope,
    event::Answer,
    lines::{self, Line},
};
use mcpo_tools_shared::{encoding::decode, text::on_one_line};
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
    /// An answer that cannot be read.
    Malformed {
        id: RequestId,
        defect: Defect,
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
    /// An error with no id, from a server that could not read a request.
    Unaddressed(String),
    /// An answer with an id that the gateway cannot have sent.
    Stray,
    Junk(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Defect {
    TooLarge,
    NotText,
    NotJson,
}

/// The messages in a line: several if it is a batch, or has junk before its message.
pub fn read(line: Line) -> Vec<Message> {
    let mut bytes = match line {
        Line::Whole(bytes) => bytes,
        Line::Outline(outline) => {
            return vec![
                malformed(&outline, Defect::TooLarge).unwrap_or_else(|| junk(b"a line that is over the size limit")),
            ];
        }
    };
    // The usual line is one result. That may be large, so it is cut out where it lies.
    if let Some((id, span)) = only_result(&bytes) {
        bytes.truncate(span.end);
        bytes.drain(..span.start);
        let not_text = Message::Malformed { id, defect: Defect::NotText };
        return vec![String::from_utf8(bytes).map_or(not_text, |result| Message::Answer(id, Ok(result)))];
    }
    if bytes.trim_ascii_start().starts_with(b"[")
        && let Ok(batch) = serde_json::from_slice::<Vec<&RawValue>>(&bytes)
    {
        return batch
            .into_iter()
            .map(|item| whole(item.get()).unwrap_or_else(|| junk(item.get().as_bytes())))
            .collect();
    }
    // Output with no line break of its own ends up before the next message.
    for start in memchr::memchr_iter(b'{', &bytes).take(MAX_STARTS) {
        if let Some(message) = decode(&bytes[start..]).ok().and_then(|text| whole(&text)) {
            return if start == 0 { vec![message] } else { vec![junk(&bytes[..start]), message] };
        }
    }
    let defect = if decode(&bytes).is_ok() { Defect::NotJson } else { Defect::NotText };
    vec![malformed(&lines::outline(&bytes), defect).unwrap_or_else(|| junk(&bytes))]
}

/// The id and the place of the result, if the line is a successful answer and nothing else.
fn only_result(line: &[u8]) -> Option<(RequestId, Range<usize>)> {
    let envelope = Envelope::from_bytes(line).filter(|envelope| envelope.is_json_rpc() && envelope.is_response())?;
    let result = envelope.answer()?.ok()?;
    let start = result.as_ptr().addr() - line.as_ptr().addr();
    Some((request_id(envelope.id()?)?, start..start + result.len()))
}

fn whole(text: &str) -> Option<Message> {
    let envelope = Envelope::parse(text).ok().filter(Envelope::is_json_rpc)?;
    if let (None | Some("null"), None, Some(Err(error))) = (envelope.id(), envelope.method(), envelope.answer()) {
        return Some(Message::Unaddressed(on_one_line(error.into())));
    }
    if envelope.is_response() {
        let Some(id) = request_id(envelope.id()?) else { return Some(Message::Stray) };
        return Some(match envelope.answer() {
            Some(answer) => Message::Answer(id, answer.map(String::from).map_err(String::from)),
            None => Message::Malformed { id, defect: Defect::NotJson },
        });
    }
    let method = envelope.method()?;
    let params = envelope.params.map(|params| on_one_line(params.get().into()));
    Some(match envelope.id() {
        Some(id) => Message::Request { id: on_one_line(id.into()), method, params },
        None => Message::Notification { method, params },
    })
}

fn malformed(outline: &[u8], defect: Defect) -> Option<Message> {
    // Only the id and the method are taken from the outline.
    let outline = String::from_utf8_lossy(outline);
    match whole(&outline[outline.find('{')?..])? {
        Message::Answer(id, _) | Message::Malformed { id, .. } => Some(Message::Malformed { id, defect }),
        Message::Request { id, method, .. } => Some(Message::Request { id, method, params: None }),
        Message::Notification { .. } | Message::Unaddressed(_) | Message::Stray | Message::Junk(_) => None,
    }
}

/// Our ids are numbers, and some servers send them back as strings.
pub fn request_id(json: &str) -> Option<RequestId> {
    json.trim_matches('"').parse().ok()
}

fn junk(bytes: &[u8]) -> Message {
    let text = decode(bytes).unwrap_or_else(|not_text| format!("({not_text}) {}", not_text.preview).into());
    Message::Junk(text.trim().chars().take(MAX_JUNK_CHARS).collect())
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
        let malformed = Message::Malformed { id: 7, defect: Defect::NotJson };
        assert_eq!(last(br#"{"jsonrpc":"2.0","result":{"n":NaN},"id":7}"#), malformed);
        assert_eq!(last(br#"{"id":7,"result":"logged"}"#), Message::Junk(r#"{"id":7,"result":"logged"}"#.into()));
    }

    #[test]
    fn bytes_that_are_not_text_fail_their_call_or_are_logged_with_that_cause() {
        let malformed = Message::Malformed { id: 7, defect: Defect::NotText };
        assert_eq!(last(b"{\"jsonrpc\":\"2.0\",\"result\":{\"s\":\"caf\xe9\"},\"id\":7}"), malformed);
        let logged = "(neither UTF-8 nor UTF-16 with a byte order mark) caf\u{fffd}";
        assert_eq!(last(b"caf\xe9"), Message::Junk(logged.into()));
        assert_eq!(last(b"\xff\xfeh\0i\0"), Message::Junk("hi".into()));
    }

    #[test]
    fn half_of_a_surrogate_pair_is_replaced() {
        assert_eq!(parse::<String>(r#""\\ud800 \ud800""#).unwrap(), "\\ud800 \u{fffd}");
    }
}
