//! Reads nested objects in one pass. [`Json::members`] finds a value's end before it gives the value,
//! so going down through it scans the same text again at each level.

use std::borrow::Cow;

use super::value::{Json, split_value};

/// A place before a value, within valid JSON.
pub struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    pub fn new(json: Json<'a>) -> Self {
        Self(json.as_str())
    }

    pub fn is_at_object(&self) -> bool {
        self.0.starts_with('{')
    }

    /// Moves past the value, and gives it.
    pub fn value(&mut self) -> Json<'a> {
        let (value, rest) = split_value(self.0).unwrap_or((Json::NULL, self.0));
        self.0 = rest;
        value
    }

    /// Moves past the value. If it is an object, `visit` may read each member's value, once.
    pub fn members(&mut self, mut visit: impl FnMut(Cow<'a, str>, &mut Self)) {
        let Some(mut rest) = self.0.strip_prefix('{') else {
            self.value();
            return;
        };
        while let Some((key, after)) = split_value(rest) {
            let start = after.trim_start_matches([':', ' ', '\t', '\r', '\n']);
            let mut member = Self(start);
            visit(key.text().unwrap_or_default(), &mut member);
            if member.0.len() == start.len() {
                member.value();
            }
            rest = member.0;
        }
        self.0 = rest.trim_ascii_start().strip_prefix('}').unwrap_or_default();
    }

    /// Moves past the value. If it is an object, `visit` may read each member that has this key.
    pub fn member(&mut self, key: &str, mut visit: impl FnMut(&mut Self)) {
        self.members(|name, value| {
            if name == key {
                visit(value);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Map, Value};

    use super::*;
    use crate::testing;

    /// Members whose key has an odd length are left unread.
    fn is_read(key: &str) -> bool {
        key.len().is_multiple_of(2)
    }

    fn rebuild(cursor: &mut Cursor) -> Value {
        if !cursor.is_at_object() {
            return cursor.value().to_value().unwrap();
        }
        let mut object = Map::new();
        cursor.members(|key, value| {
            if is_read(&key) {
                object.insert(key.into(), rebuild(value));
            }
        });
        object.into()
    }

    fn expected(value: Value) -> Value {
        let Value::Object(object) = value else { return value };
        object.into_iter().filter(|(key, _)| is_read(key)).map(|(key, value)| (key, expected(value))).collect()
    }

    #[test]
    fn a_value_that_is_no_object_has_no_members_and_is_passed() {
        let mut keys = Vec::new();
        Cursor::new(Json::parse(r#"{"a": [{"b": 1}], "c": "{", "d": {"e": 2}}"#).unwrap()).members(|key, value| {
            keys.push(key);
            value.members(|key, _| keys.push(key));
        });
        assert_eq!(keys, ["a", "c", "d", "e"]);
    }

    proptest! {
        #![proptest_config(testing::config())]

        #[test]
        fn what_is_read_agrees_with_serde(value in testing::json()) {
            for text in [value.to_string(), format!("{value:#}")] {
                prop_assert_eq!(rebuild(&mut Cursor::new(Json::parse(&text).unwrap())), expected(value.clone()));
            }
        }
    }
}
