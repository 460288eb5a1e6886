//! Reads one JSON value from its text.

use std::borrow::Cow;

use serde::{Deserialize, Serialize, Serializer, de::IgnoredAny};
use serde_json::{Value, value::RawValue};

use crate::limits::NESTING;

/// The text of exactly one valid JSON value.
#[derive(Clone, Copy, Debug)]
pub struct Json<'a>(&'a str);

/// An array's item, or an object's member.
#[derive(Clone, Copy)]
pub struct Child<'a> {
    pub key: Option<Json<'a>>,
    pub value: Json<'a>,
}

/// Where a value stands within another, for an owner of the text that cannot also borrow it.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: usize,
    pub(super) end: usize,
}

impl<'a> Json<'a> {
    pub const NULL: Self = Self("null");

    pub fn parse(text: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str::<IgnoredAny>(text).map(|_| Self(text.trim_ascii()))
    }

    /// The value that `text` starts with, whatever follows it.
    pub fn first_in(text: &'a [u8]) -> Option<Self> {
        let raw = <&RawValue>::deserialize(&mut serde_json::Deserializer::from_slice(text));
        raw.ok().map(|raw| Self(raw.get()))
    }

    pub fn as_str(self) -> &'a str {
        self.0
    }

    pub fn chars(self) -> usize {
        self.0.chars().count()
    }

    /// Whether the text has at most `budget` characters, without counting all of a long text.
    pub fn fits(self, budget: usize) -> bool {
        self.0.len() <= budget || (self.0.len() / 4 <= budget && self.chars() <= budget)
    }

    pub fn is_object(self) -> bool {
        self.0.starts_with('{')
    }

    pub fn is_array(self) -> bool {
        self.0.starts_with('[')
    }

    pub fn is_string(self) -> bool {
        self.0.starts_with('"')
    }

    /// `part` must have been read from this value.
    pub fn span_of(self, part: Self) -> Span {
        let start = part.0.as_ptr().addr() - self.0.as_ptr().addr();
        Span { start, end: start + part.0.len() }
    }

    /// `span` must come from [`Self::span_of`] on this value.
    pub fn at(self, span: Span) -> Self {
        Self(&self.0[span.start..span.end])
    }

    /// The first escape, such as `\ud800`, that is half of a character.
    pub fn lone_surrogate(self) -> Option<&'a str> {
        let mut rest = self.0;
        while let Some(at) = rest.find('\\') {
            rest = &rest[at..];
            let length = match escaped_unit(rest) {
                Some(0xD800..=0xDBFF) if matches!(escaped_unit(&rest[6..]), Some(0xDC00..=0xDFFF)) => 12,
                Some(0xD800..=0xDFFF) => return Some(&rest[..6]),
                _ => 2,
            };
            rest = &rest[length..];
        }
        None
    }

    /// Builds the tree. This fails on a lone surrogate. The value must be nested within the limit.
    pub fn to_value(self) -> serde_json::Result<Value> {
        let mut parser = serde_json::Deserializer::from_str(self.0);
        // serde_json's own limit is one level lower than ours.
        parser.disable_recursion_limit();
        Value::deserialize(&mut parser)
    }

    /// A string's content. One with a lone surrogate, which no `str` can hold, keeps its escapes.
    pub fn text(self) -> Option<Cow<'a, str>> {
        let inner = self.0.strip_prefix('"')?.strip_suffix('"')?;
        if !inner.contains('\\') {
            return Some(inner.into());
        }
        Some(serde_json::from_str(self.0).map_or(inner.into(), Cow::Owned))
    }

    /// The items or members; none of any other value.
    pub fn children(self) -> impl Iterator<Item = Child<'a>> {
        let mut rest = self.0.strip_prefix(['[', '{']).unwrap_or_default();
        let mut next = move || {
            let (value, after) = split_value(rest)?;
            rest = after;
            Some(value)
        };
        std::iter::from_fn(move || {
            let key = if self.is_object() { Some(next()?) } else { None };
            Some(Child { key, value: next()? })
        })
    }

    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Json<'a>)> {
        self.children().map_while(|child| Some((child.key?.text()?, child.value)))
    }

    pub fn get(self, key: &str) -> Option<Self> {
        self.members().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// The last value of a repeated key, which is the one that Python reads.
    pub fn get_last(self, key: &str) -> Option<Self> {
        self.members().filter(|(name, _)| name == key).last().map(|(_, value)| value)
    }

    pub fn text_at(self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.text()
    }

    /// Follows a JSON Pointer.
    pub fn pointer(self, pointer: &str) -> Option<Self> {
        let mut steps = pointer.split('/');
        if steps.next() != Some("") {
            return None;
        }
        steps.try_fold(self, |value, step| {
            if value.is_object() {
                return value.get(&step.replace("~1", "/").replace("~0", "~"));
            }
            let index = step.parse().ok().filter(|index: &usize| index.to_string() == step)?;
            value.children().nth(index).map(|child| child.value)
        })
    }

    /// The same value with no white space; `None` if it is nested past the limit.
    pub fn compact(self) -> Option<Compact<'a>> {
        let bytes = self.0.as_bytes();
        let mut kept = String::new();
        // The start of the run that has not been copied yet.
        let mut start = 0;
        let mut at = 0;
        let mut depth = 0;
        while let Some(byte) = bytes.get(at) {
            match byte {
                b'"' => at += string_len(&bytes[at..]) - 1,
                b'[' | b'{' if depth == NESTING => return None,
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth -= 1,
                b' ' | b'\t' | b'\r' | b'\n' => {
                    kept.push_str(&self.0[start..at]);
                    start = at + 1;
                }
                _ => {}
            }
            at += 1;
        }
        if start == 0 {
            return Some(Compact(self.0.into()));
        }
        kept.push_str(&self.0[start..]);
        Some(Compact(kept.into()))
    }
}

/// The UTF-16 unit of the `\uXXXX` that `text` starts with.
fn escaped_unit(text: &str) -> Option<u16> {
    let digits = text.strip_prefix("\\u")?.get(..4)?;
    u16::from_str_radix(digits, 16).ok()
}

/// The next value of some valid JSON, and the text after it. `None` at a closing bracket.
pub(super) fn split_value(text: &str) -> Option<(Json<'_>, &str)> {
    let text = text.trim_start_matches([',', ':', ' ', '\t', '\r', '\n']);
    let (value, after) = text.split_at(value_len(text.as_bytes()));
    (!value.is_empty()).then_some((Json(value), after))
}

/// The length of the valid value that `bytes` starts with; 0 at a closing bracket.
fn value_len(bytes: &[u8]) -> usize {
    let mut at = 0;
    let mut depth = 0_usize;
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => at += string_len(&bytes[at..]) - 1,
            b'[' | b'{' => depth += 1,
            b']' | b'}' | b',' | b':' | b' ' | b'\t' | b'\r' | b'\n' if depth == 0 => break,
            b']' | b'}' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    at
}

/// The length of the string that `bytes` starts with, both quotes included.
fn string_len(bytes: &[u8]) -> usize {
    let mut at = 1;
    while let Some(step) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if bytes[at + step] == b'"' {
            return at + step + 1;
        }
        at += step + 2;
    }
    bytes.len()
}

/// Valid JSON with no white space, nested within the limit. It serialises as it stands.
#[derive(Debug)]
pub struct Compact<'a>(pub(super) Cow<'a, str>);

impl Compact<'_> {
    pub fn of(value: &(impl Serialize + ?Sized)) -> Compact<'static> {
        Compact(to_string(value).into())
    }

    /// Takes the text over without a copy if it is compact. `None` if it is not valid, or too deep.
    pub fn from_string(text: String) -> Option<Compact<'static>> {
        let compact = Json::parse(&text).ok()?.compact()?;
        if compact.0.len() < text.len() {
            return Some(compact.into_owned());
        }
        Some(Compact(text.into()))
    }

    pub fn json(&self) -> Json<'_> {
        Json(&self.0)
    }

    pub fn into_string(self) -> String {
        self.0.into_owned()
    }

    pub fn into_owned(self) -> Compact<'static> {
        Compact(self.0.into_owned().into())
    }

    #[cfg(test)]
    pub fn to_value(&self) -> serde_json::Result<Value> {
        self.json().to_value()
    }
}

impl Serialize for Compact<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let raw: &RawValue = serde_json::from_str(&self.0).map_err(serde::ser::Error::custom)?;
        raw.serialize(serializer)
    }
}

pub fn to_string(value: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(value).expect("results have string keys and hold valid JSON")
}

/// As [`to_string`], for a value whose text is expected to fit in `bytes`.
pub fn to_string_of_about(bytes: usize, value: &impl Serialize) -> String {
    let mut text = Vec::with_capacity(bytes);
    serde_json::to_writer(&mut text, value).expect("results have string keys and hold valid JSON");
    text.shrink_to_fit();
    String::from_utf8(text).expect("serde_json writes UTF-8")
}

/// The characters of a value's compact JSON.
pub fn size(value: &(impl Serialize + ?Sized)) -> usize {
    to_string(value).chars().count()
}

/// The longest start of `text` that takes at most `budget` characters between JSON's quotes.
pub fn fitting(text: &str, budget: usize) -> &str {
    let mut used = 0;
    for (at, c) in text.char_indices() {
        used += match c {
            '"' | '\\' | '\n' | '\r' | '\t' | '\u{8}' | '\u{c}' => 2,
            '\0'..='\u{1f}' => 6,
            _ => 1,
        };
        if used > budget {
            return &text[..at];
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing;

    fn rebuild(json: Json) -> Value {
        if json.is_object() {
            json.members().map(|(key, value)| (key, rebuild(value))).collect()
        } else if json.is_array() {
            json.children().map(|child| rebuild(child.value)).collect()
        } else {
            serde_json::from_str(json.as_str()).unwrap()
        }
    }

    #[test]
    fn only_half_a_character_is_a_lone_surrogate() {
        let found = |text| Json::parse(text).unwrap().lone_surrogate();
        assert_eq!(found(r#"["\ud83d\ude00", "\\ud800", "\u00e9\n"]"#), None);
        assert_eq!(found(r#"{"\udc00": 1}"#), Some(r"\udc00"));
        assert_eq!(found(r#"["\ud800", "\udc00"]"#), Some(r"\ud800"));
        assert_eq!(found(r#""\uD800\uD800\uDC00""#), Some(r"\uD800"));
    }

    #[test]
    fn nesting_is_allowed_up_to_the_limit() {
        let nested = |levels| "[".repeat(levels) + &"]".repeat(levels);
        assert!(Json::parse(&nested(128)).unwrap().compact().unwrap().to_value().is_ok());
        assert!(Json::parse(&nested(129)).unwrap().compact().is_none());
    }

    proptest! {
        #![proptest_config(testing::config())]

        #[test]
        fn reading_text_agrees_with_serde(value in testing::json()) {
            let pretty = format!(" {value:#}\n");
            let json = Json::parse(&pretty).unwrap();
            prop_assert_eq!(json.compact().unwrap().0, value.to_string());
            prop_assert_eq!(rebuild(json), value);
        }
    }
}
