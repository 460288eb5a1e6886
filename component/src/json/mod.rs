//! JSON handled as text. A large reply is never built into a tree, and its numbers, escapes and
//! key order pass through as they came.

pub mod page;
pub mod shrink;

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

    /// Whether it has at most `budget` characters, without counting all of a long text.
    pub fn fits(self, budget: usize) -> bool {
        self.0.len() <= budget || (self.0.len() / 4 <= budget && self.chars() <= budget)
    }

    pub fn is_object(self) -> bool {
        self.0.starts_with('{')
    }

    pub fn is_array(self) -> bool {
        self.0.starts_with('[')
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
            rest = rest.trim_start_matches([',', ':', ' ', '\t', '\r', '\n']);
            let (value, after) = rest.split_at(value_len(rest.as_bytes()));
            rest = after;
            (!value.is_empty()).then_some(Json(value))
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

    pub fn text_at(self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.text()
    }

    /// Follows a JSON Pointer.
    pub fn pointer(self, pointer: &str) -> Option<Self> {
        let mut steps = pointer.split('/');
        steps.next().filter(|first| first.is_empty())?;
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
        let (mut kept, mut start, mut at, mut depth) = (String::new(), 0, 0, 0);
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
        Some(Compact(if start == 0 { self.0.into() } else { (kept + &self.0[start..]).into() }))
    }
}

/// The length of the valid value that `bytes` starts with; 0 at a closing bracket.
fn value_len(bytes: &[u8]) -> usize {
    let (mut at, mut depth) = (0, 0_usize);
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
pub struct Compact<'a>(Cow<'a, str>);

impl Compact<'_> {
    pub fn of(value: &(impl Serialize + ?Sized)) -> Compact<'static> {
        Compact(to_string(value).into())
    }

    pub fn json(&self) -> Json<'_> {
        Json(&self.0)
    }

    pub fn into_owned(self) -> Compact<'static> {
        Compact(self.0.into_owned().into())
    }

    /// Builds the tree. This fails on a lone surrogate.
    pub fn to_value(&self) -> serde_json::Result<Value> {
        let mut parser = serde_json::Deserializer::from_str(&self.0);
        // serde_json's own limit is one level lower than ours.
        parser.disable_recursion_limit();
        Value::deserialize(&mut parser)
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

/// The characters of a value's compact JSON.
pub fn size(value: &(impl Serialize + ?Sized)) -> usize {
    to_string(value).chars().count()
}

/// The longest start of `text` that takes at most `budget` characters between JSON's quotes.
pub fn fitting(text: &str, budget: usize) -> &str {
    let mut used = 0;
    let over = text.char_indices().find(|(_, c)| {
        used += match c {
            '"' | '\\' | '\n' | '\r' | '\t' | '\u{8}' | '\u{c}' => 2,
            '\0'..='\u{1f}' => 6,
            _ => 1,
        };
        used > budget
    });
    over.map_or(text, |(end, _)| &text[..end])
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
