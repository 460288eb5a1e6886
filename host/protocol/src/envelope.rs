//! The one reader of a JSON-RPC message's envelope. It borrows from the message, and leaves every value as text.

use serde::{Deserialize, Deserializer, de::Error as _};
use serde_json::value::RawValue;

/// The members of a message. A member that is null counts as absent, except for `result`.
///
/// A caller that wants a part of large `params` names a type for `P`, so that the message is scanned only once.
#[derive(Deserialize)]
pub struct Envelope<'a, P = &'a RawValue> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    method: Option<&'a RawValue>,
    pub params: Option<P>,
    #[serde(borrow, default, deserialize_with = "even_null")]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

impl<'a> Envelope<'a> {
    /// Fails unless the text is one object. A member that comes twice is refused, since two readers could differ on it.
    pub fn parse(text: &'a str) -> serde_json::Result<Self> {
        Self::parse_with_params(text)
    }

    pub fn from_bytes(bytes: &'a [u8]) -> Option<Self> {
        Self::parse(str::from_utf8(bytes).ok()?).ok()
    }
}

impl<'a, P: Deserialize<'a>> Envelope<'a, P> {
    pub fn parse_with_params(text: &'a str) -> serde_json::Result<Self> {
        // serde would take the items of an array for the fields.
        if text.trim_start().starts_with('[') {
            return Err(serde_json::Error::custom("a message must be an object"));
        }
        serde_json::from_str(text)
    }

    /// Whether the message has `jsonrpc`, which tells it from other JSON, such as a line of a log.
    pub fn is_json_rpc(&self) -> bool {
        self.jsonrpc.is_some()
    }

    /// The id, as JSON.
    pub fn id(&self) -> Option<&'a str> {
        self.id.map(RawValue::get)
    }

    /// `None` unless the method is a string.
    pub fn method(&self) -> Option<String> {
        serde_json::from_str(self.method?.get()).ok()
    }

    pub fn is_response(&self) -> bool {
        self.method.is_none()
    }

    /// The `error`, or else the `result`, as JSON.
    pub fn answer(&self) -> Option<Result<&'a str, &'a str>> {
        self.error.map(|error| Err(error.get())).or(self.result.map(|result| Ok(result.get())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_borrowed_as_written_in_any_order() {
        let text = r#" { "result": {"n":1.10,"s":"\ud800"}, "error": null, "id": 1e2, "jsonrpc": "2.0" }"#;
        let envelope = Envelope::parse(text).unwrap();
        let result = envelope.answer().unwrap().unwrap();
        assert_eq!(result, r#"{"n":1.10,"s":"\ud800"}"#);
        assert!(text.as_bytes().as_ptr_range().contains(&result.as_ptr()));
        assert_eq!(envelope.id(), Some("1e2"));
        assert!(envelope.is_json_rpc() && envelope.is_response());
    }

    #[test]
    fn a_null_result_is_an_answer_and_a_null_id_is_no_id() {
        let envelope = Envelope::parse(r#"{"id":null,"result":null}"#).unwrap();
        assert_eq!(envelope.answer(), Some(Ok("null")));
        assert_eq!(envelope.id(), None);
    }

    #[test]
    fn an_array_and_a_repeated_member_are_refused() {
        for text in [r#"["2.0",1,"ping",{},null,null]"#, r#"{"method":"a","m\u0065thod":"b"}"#, "1"] {
            assert!(Envelope::parse(text).is_err_and(|error| error.is_data()), "{text}");
        }
    }
}
