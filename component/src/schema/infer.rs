//! A JSON Schema for values that have been seen. It has only types, and the keys that are names and not data.

use std::borrow::Cow;

use serde_json::{Map, Value, json};

use super::branch::Kind;
use crate::json::Json;

/// Stands for all the keys of an object that is a map.
pub const ANY_KEY: &str = "[key]";

const LEVELS: usize = 4;
const MAX_SAMPLES: usize = 8;
const MAX_KEYS: usize = 40;
const MAX_NAME_BYTES: usize = 40;

/// A key that is also one of the strings in `arguments` is data.
pub fn infer(value: Json, arguments: Json) -> Value {
    let mut given = Vec::new();
    collect_strings(arguments, LEVELS, &mut given);
    Inference { given }.schema(&[value], LEVELS)
}

fn collect_strings<'a>(value: Json<'a>, levels: usize, strings: &mut Vec<Cow<'a, str>>) {
    if value.as_str().len() <= MAX_NAME_BYTES + 2 {
        strings.extend(value.text());
    }
    for child in value.children().take(if levels > 0 { MAX_KEYS } else { 0 }) {
        collect_strings(child.value, levels - 1, strings);
    }
}

struct Inference<'a> {
    given: Vec<Cow<'a, str>>,
}

/// A key, and its value in each object that has it.
type Member<'j> = (Cow<'j, str>, Vec<Json<'j>>);

fn kind_of(value: Json) -> Kind {
    match Kind::of(value) {
        Kind::Integer => Kind::Number,
        kind => kind,
    }
}

impl Inference<'_> {
    /// Of all the values that stand at one place.
    fn schema(&self, samples: &[Json], levels: usize) -> Value {
        let of_kind = |kind| {
            let values: Vec<_> = samples.iter().copied().filter(|value| kind_of(*value) == kind).collect();
            Some(match kind {
                _ if values.is_empty() => return None,
                Kind::Array if levels > 0 => {
                    let items = values.iter().flat_map(|array| array.children()).map(|item| item.value);
                    json!({ "type": "array", "items": self.schema(&Vec::from_iter(items.take(MAX_SAMPLES)), levels - 1) })
                }
                Kind::Object if levels > 0 => self.object(&values, levels - 1),
                kind => json!({ "type": kind.name() }),
            })
        };
        let mut branches: Vec<_> = Kind::ALL.into_iter().filter_map(of_kind).collect();
        match branches.len() {
            0 => json!({}),
            1 => branches.remove(0),
            _ => json!({ "anyOf": branches }),
        }
    }

    fn object(&self, objects: &[Json], levels: usize) -> Value {
        let mut members: Vec<Member> = Vec::new();
        for (key, value) in objects.iter().flat_map(|object| object.members().take(MAX_KEYS)) {
            match members.iter_mut().find(|(known, _)| *known == key) {
                Some((_, values)) => values.push(value),
                None => members.push((key, vec![value])),
            }
        }
        if self.is_map(&members, objects.len()) {
            let values = Vec::from_iter(members.into_iter().flat_map(|(_, values)| values).take(MAX_SAMPLES));
            members = vec![(ANY_KEY.into(), values)];
        } else {
            members.retain(|(key, _)| self.is_name(key));
        }
        let required = members.iter().filter(|(key, values)| key == ANY_KEY || values.len() >= objects.len());
        let required = Value::from_iter(required.map(|(key, _)| &**key));
        let properties =
            Map::from_iter(members.iter().map(|(key, values)| (key.to_string(), self.schema(values, levels))));
        json!({ "type": "object", "properties": properties, "required": required })
    }

    /// A record's fields mostly differ in type, and come again in the next record. A map's keys do neither.
    fn is_map(&self, members: &[Member], objects: usize) -> bool {
        let Some((_, [first, ..])) = members.first().map(|(key, values)| (key, values.as_slice())) else {
            return false;
        };
        let data = members.iter().filter(|(key, _)| !self.is_name(key)).count();
        let repeated = members.iter().filter(|(_, values)| values.len() > 1).count();
        let is_like_first = |value: &Json| match kind_of(*value) {
            Kind::Object => first.is_object() && keys(*value).any(|key| keys(*first).any(|other| key == other)),
            kind => kind == kind_of(*first) || kind == Kind::Null,
        };
        let is_uniform = members.iter().all(|(_, values)| is_like_first(&values[0]));
        let is_capitalised = members.iter().all(|(key, _)| key.starts_with(char::is_uppercase));
        let enough = match kind_of(*first) {
            _ if data > 0 || objects > 1 || is_capitalised => 2,
            Kind::Object => 2,
            Kind::Array => 3,
            Kind::String => 8,
            _ => 5,
        };
        2 * data > members.len()
            || (is_uniform && members.len() >= enough && (data > 0 || 2 * repeated < members.len()))
    }

    /// An identifier as a programmer writes one, unlike an id, a date, a path, an address or a variable.
    fn is_name(&self, key: &str) -> bool {
        let word = key.trim_start_matches(['_', '$', '@']);
        key.len() <= MAX_NAME_BYTES
            && word.starts_with(|c: char| c.is_ascii_alphabetic())
            && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && (word.len() <= 3 || word.contains(|c: char| c.is_ascii_lowercase()))
            && word.bytes().filter(u8::is_ascii_digit).count() <= usize::from(word.len() > 3) * 2
            && !self.given.iter().any(|given| given == key)
    }
}

fn keys(object: Json<'_>) -> impl Iterator<Item = Cow<'_, str>> {
    object.members().take(MAX_SAMPLES).map(|(key, _)| key)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::signature::shape;

    #[test]
    fn a_shape_has_names_and_types_and_no_data() {
        let rows = [
            (
                r#"[{"id":1,"tags":["a"]},{"id":2.5,"tags":[],"note":null}]"#,
                "{id: number, tags: string[], note?: null}[]",
            ),
            (r#"{"name":"a","email":"b"}"#, "{name: string, email: string}"),
            (r#"{"a@example.com":1}"#, "{[key]: number}"),
            (r#"{"total":2,"days":{"2026-01-01":1,"2026-01-02":1}}"#, "{total: number, days: {[key]: number}}"),
            (r#"{"alice":{"age":1},"bob":{"age":2}}"#, "{[key]: {age: number}}"),
            (r#"{"Alice":1,"Bob":2}"#, "{[key]: number}"),
            (r#"[{"alice":1},{"bob":2}]"#, "{[key]: number}[]"),
            (r#"{"HOME":"/","API_KEY":"k"}"#, "{[key]: string}"),
            (r#"{"asked":true}"#, "{[key]: boolean}"),
            (r#"{"ok":true,"count":1,"u1":"x"}"#, "{ok: boolean, count: number}"),
        ];
        for (value, expected) in rows {
            let schema = infer(Json::parse(value).unwrap(), Json::parse(r#"{"for":["asked"]}"#).unwrap());
            assert_eq!(shape(&schema).unwrap(), expected, "{value}");
        }
    }
}
