//! Writes a tool's input schema in JSON Schema 2020-12, which stands alone, from the schemas of any OpenAPI version.

use std::{borrow::Cow, collections::BTreeMap};

use super::document::{Document, is_true, items};
use crate::{
    json::{Json, to_string},
    schema::keywords::{Holds, holds},
};

/// The keywords with data that are kept. The others are examples, notes for generators, or a parameter's own keys.
const KEPT: [&str; 21] = [
    "type",
    "format",
    "description",
    "default",
    "enum",
    "const",
    "required",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
    "minItems",
    "maxItems",
    "uniqueItems",
    "minProperties",
    "maxProperties",
    "deprecated",
];
pub const FILE_HINT: &str = "Give a file's text, or its bytes as data:TYPE;name=NAME;base64,DATA";

/// The members of a JSON object, each value as text.
#[derive(Default)]
pub struct Members(Vec<(String, String)>);

impl Members {
    pub fn set(&mut self, key: &str, json: impl Into<String>) {
        self.take(key);
        self.push(key, json);
    }

    /// For a key that is known to be new.
    pub fn push(&mut self, key: &str, json: impl Into<String>) {
        self.0.push((key.into(), json.into()));
    }

    fn take(&mut self, key: &str) -> Option<String> {
        Some(self.0.remove(self.0.iter().position(|(name, _)| name == key)?).1)
    }

    pub fn finish(self) -> String {
        let members = Vec::from_iter(self.0.into_iter().map(|(key, json)| format!("{}:{json}", to_string(&key))));
        format!("{{{}}}", members.join(","))
    }
}

/// Converts the schemas of one tool, and collects those that they refer to.
pub struct Converter<'d, 'a> {
    document: &'d Document<'a>,
    /// Each reference that has been met, and the name of its definition.
    names: BTreeMap<Cow<'a, str>, String>,
    targets: Vec<(String, Json<'a>)>,
}

impl<'d, 'a> Converter<'d, 'a> {
    pub fn new(document: &'d Document<'a>) -> Self {
        Self { document, names: BTreeMap::new(), targets: Vec::new() }
    }

    /// The `$defs` of all that has been converted, the nearest first. Past `room` bytes they allow anything, since in
    /// some documents nearly every schema leads to every other.
    pub fn definitions(mut self, mut room: usize) -> Option<String> {
        let mut definitions = Members::default();
        let mut next = 0;
        while let Some((name, target)) = self.targets.get(next).cloned() {
            let left = room.checked_sub(target.as_str().len());
            room = left.unwrap_or(room);
            definitions.push(&name, left.map(|_| self.keywords(target)).unwrap_or_default().finish());
            next += 1;
        }
        (next > 0).then(|| definitions.finish())
    }

    pub fn keywords(&mut self, schema: Json<'a>) -> Members {
        let mut keywords = Members::default();
        for (keyword, value) in schema.members() {
            let converted = match (&*keyword, holds(&keyword)) {
                ("$ref", _) => self.reference(value),
                ("$defs" | "definitions", _) => None,
                ("required", _) => self.required(schema, value),
                (_, Holds::Schemas) => Some(self.schema(value)),
                (_, Holds::NamedSchemas) => {
                    let mut named = Members::default();
                    value.members().for_each(|(name, schema)| named.push(&name, self.schema(schema)));
                    Some(named.finish())
                }
                (_, Holds::Data) => KEPT.contains(&&*keyword).then(|| value.as_str().into()),
            };
            converted.into_iter().for_each(|json| keywords.set(&keyword, json));
        }
        modernise(schema, keywords)
    }

    fn schema(&mut self, schema: Json<'a>) -> String {
        if schema.is_array() {
            return format!("[{}]", Vec::from_iter(schema.children().map(|item| self.schema(item.value))).join(","));
        }
        if schema.is_object() { self.keywords(schema).finish() } else { schema.as_str().into() }
    }

    /// `None` for one that cannot be followed, so that its schema allows anything.
    fn reference(&mut self, reference: Json<'a>) -> Option<String> {
        let reference = reference.text()?;
        if !self.names.contains_key(&reference) {
            let target = self.document.target(&reference)?;
            let last = reference.rsplit('/').next().unwrap_or_default();
            let name = format!("{}{}", last.replace(|c: char| !c.is_ascii_alphanumeric(), "_"), self.targets.len() + 1);
            self.targets.push((name.clone(), target));
            self.names.insert(reference.clone(), name);
        }
        Some(format!(r##""#/$defs/{}""##, self.names[&reference]))
    }

    /// A property that is `readOnly` is required only in replies. A parameter's `required` is a flag, and no list.
    fn required(&self, schema: Json<'a>, names: Json) -> Option<String> {
        let properties = schema.get("properties").filter(|all| all.as_str().contains("readOnly")).unwrap_or(Json::NULL);
        let read_only = Vec::from_iter(properties.members().filter(|(_, schema)| is_true(*schema, "readOnly")));
        let is_sent = |name: &Cow<str>| read_only.iter().all(|(other, _)| other != name);
        names
            .is_array()
            .then(|| to_string(&Vec::from_iter(items(schema, "required").filter_map(Json::text).filter(is_sent))))
    }
}

/// Replaces what only OpenAPI 3.0 and Swagger have.
fn modernise(schema: Json, mut keywords: Members) -> Members {
    for (flag, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        match keywords.take(flag).as_deref() {
            Some("true") => keywords.take(bound).into_iter().for_each(|number| keywords.set(flag, number)),
            None | Some("false") => {}
            Some(number) => keywords.set(flag, number),
        }
    }
    if is_file(schema) {
        let description = format!("{} {FILE_HINT}", schema.text_at("description").unwrap_or_default());
        keywords.set("type", r#""string""#);
        keywords.set("description", to_string(description.trim_start()));
    }
    if !is_true(schema, "nullable") && !is_true(schema, "x-nullable") {
        return keywords;
    }
    let mut either = Members::default();
    keywords.take("description").into_iter().for_each(|description| either.set("description", description));
    either.set("anyOf", format!(r#"[{},{{"type":"null"}}]"#, keywords.finish()));
    either
}

pub fn is_file(schema: Json) -> bool {
    let says = |key, word: &str| schema.text_at(key).is_some_and(|text| text == word);
    says("type", "file") || says("format", "binary") || says("contentMediaType", "application/octet-stream")
}
