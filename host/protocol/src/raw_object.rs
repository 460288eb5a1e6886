//! A JSON object whose values stay as they were written. It is for changing one member of a message that is passed on.

use std::fmt;

use mcpo_tools_shared::text::on_one_line;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{DeserializeOwned, Error, MapAccess, Visitor},
};
use serde_json::{json, value::RawValue};

/// More than any envelope of MCP has. It bounds the search for a repeated key.
const MAX_MEMBERS: usize = 1000;

#[derive(Clone, Default)]
pub struct RawObject(Vec<(String, String)>);

impl RawObject {
    /// `None` unless the text is an object. One with a key twice is refused, since two readers could differ on it.
    pub fn parse(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok()
    }

    /// A member's value, as JSON.
    pub fn raw(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.raw(key)?).ok()
    }

    pub fn set_raw(&mut self, key: &str, json: String) {
        match self.0.iter_mut().find(|(name, _)| name == key) {
            Some((_, value)) => *value = json,
            None => self.0.push((key.into(), json)),
        }
    }

    pub fn set(&mut self, key: &str, value: impl Serialize) {
        self.set_raw(key, json!(value).to_string());
    }

    /// Removes a member, and gives its value as JSON.
    pub fn take(&mut self, key: &str) -> Option<String> {
        Some(self.0.remove(self.0.iter().position(|(name, _)| name == key)?).1)
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(key, _)| key.as_str())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn extend(&mut self, other: &Self) {
        other.0.iter().for_each(|(key, value)| self.set_raw(key, value.clone()));
    }

    /// The members, as JSON without the braces.
    pub fn members(&self) -> String {
        self.0.iter().map(|(name, value)| format!("{}:{value}", json!(name))).collect::<Vec<_>>().join(",")
    }
}

/// The same JSON with each object's members in order. What is nested deeper than `levels`, or has a key twice, stays.
pub fn with_sorted_keys(json: &str, levels: usize) -> String {
    let Some(inner) = levels.checked_sub(1) else { return json.into() };
    if let Some(RawObject(mut members)) = RawObject::parse(json) {
        members.sort();
        members.iter_mut().for_each(|(_, value)| *value = with_sorted_keys(value, inner));
        return RawObject(members).to_string();
    }
    match serde_json::from_str::<Vec<&RawValue>>(json) {
        Ok(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(|item| with_sorted_keys(item.get(), inner))).join(","))
        }
        Err(_) => json.into(),
    }
}

impl fmt::Display for RawObject {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{{{}}}", self.members())
    }
}

impl<'de> Deserialize<'de> for RawObject {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for RawObject {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = members.next_entry::<String, &RawValue>()? {
            if self.0.len() == MAX_MEMBERS || self.raw(&key).is_some() {
                return Err(A::Error::custom("it has a key twice, or too many keys"));
            }
            self.0.push((key, on_one_line(value.get().into())));
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_members_stay_as_written_and_a_repeated_key_is_refused() {
        let mut object = RawObject::parse("{\"z\": [1.10,\n\"\\ud800\"], \"a\": 1}").unwrap();
        object.set("a", "x");
        assert_eq!(object.to_string(), r#"{"z":[1.10, "\ud800"],"a":"x"}"#);
        assert!(RawObject::parse(r#"{"name":"a","n\u0061me":"b"}"#).is_none());
    }
}
