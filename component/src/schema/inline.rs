//! Makes a schema stand alone: references are replaced by their targets, and noise goes.

use std::{borrow::Cow, cell::Cell, collections::BTreeMap};

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::keywords::{Holds, TRUNCATED, holds};
use crate::json::Json;

/// Levels of schemas. Each takes up to two of JSON, and the result has to stay readable by parsers
/// that stop at 128.
const MAX_LEVELS: usize = 40;
/// Bytes that references may add to one schema beyond the size of the whole spec.
const SCHEMA_ALLOWANCE: usize = 256 << 10;
/// Bytes that they may add to all of a spec's schemas, beyond a few times its size.
const SPEC_ALLOWANCE: usize = 4 << 20;

/// The members of a spec's `components.schemas`.
pub type Components<'a> = BTreeMap<Cow<'a, str>, Json<'a>>;

pub struct Inliner<'a> {
    root: Json<'a>,
    components: Components<'a>,
    /// References can double at each level, so following one costs its target's bytes.
    fuel: Cell<usize>,
}

impl<'a> Inliner<'a> {
    pub fn new(root: Json<'a>, components: Components<'a>) -> Self {
        Self { root, components, fuel: Cell::new(root.as_str().len().saturating_mul(8) + SPEC_ALLOWANCE) }
    }

    /// What `value` refers to, or itself if it is no reference.
    pub fn dereference(&self, value: Json<'a>) -> Json<'a> {
        let Some(reference) = value.text_at("$ref") else { return value };
        match self.resolve(&reference) {
            Some(target) if self.spend(target.as_str().len(), 0) => target,
            _ => value,
        }
    }

    /// Takes `cost` from the fuel, unless that would leave less than `reserve`.
    fn spend(&self, cost: usize, reserve: usize) -> bool {
        match self.fuel.get().checked_sub(cost) {
            Some(left) if left >= reserve => {
                self.fuel.set(left);
                true
            }
            _ => false,
        }
    }

    /// The target of a local reference.
    fn resolve(&self, reference: &str) -> Option<Json<'a>> {
        let pointer = reference.strip_prefix('#')?;
        let within_component = pointer.strip_prefix("/components/schemas/").and_then(|rest| {
            let (name, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            Some((*self.components.get(name)?, rest))
        });
        let (start, pointer) = within_component.unwrap_or((self.root, pointer));
        // Following a pointer takes a scan, which is far cheaper than inlining as much.
        if !pointer.is_empty() && !self.spend(start.as_str().len() / 64, 0) {
            return None;
        }
        start.pointer(&percent_decode_str(pointer).decode_utf8_lossy())
    }

    pub fn inline(&self, schema: Json<'a>) -> Value {
        let share = self.root.as_str().len() + SCHEMA_ALLOWANCE;
        let reserve = self.fuel.get().saturating_sub(share);
        let mut walk = Walk { inliner: self, reserve, open: Vec::new(), truncated: false };
        let mut schema = walk.schema(schema, MAX_LEVELS);
        if walk.truncated
            && let Some(keywords) = schema.as_object_mut()
        {
            keywords.insert(TRUNCATED.into(), true.into());
        }
        schema
    }
}

struct Walk<'i, 'a> {
    inliner: &'i Inliner<'a>,
    /// The fuel that is kept for other schemas.
    reserve: usize,
    /// The references being followed.
    open: Vec<Cow<'a, str>>,
    truncated: bool,
}

impl<'a> Walk<'_, 'a> {
    fn schema(&mut self, schema: Json<'a>, levels: usize) -> Value {
        let Some(levels) = levels.checked_sub(1) else {
            return self.stub(schema).into();
        };
        if schema.is_array() {
            return schema.children().map(|item| self.schema(item.value, levels)).collect();
        }
        if !schema.is_object() {
            return data(schema);
        }
        let mut keywords = Map::new();
        let mut target = None;
        for (keyword, value) in schema.members() {
            let value = match (&*keyword, holds(&keyword)) {
                ("title" | "$defs" | "definitions", _) => continue,
                ("description", _) if value.as_str() == "\"\"" => continue,
                ("$ref", _) => {
                    target = Some(self.follow(value, levels));
                    continue;
                }
                (_, Holds::NamedSchemas) => {
                    value.members().map(|(name, schema)| (name, self.schema(schema, levels))).collect()
                }
                (_, Holds::Schemas) => self.schema(value, levels),
                (_, Holds::Data) => data(value),
            };
            keywords.insert(keyword.into_owned(), value);
        }
        match target {
            Some(target) => merge(target, keywords).into(),
            None => keywords.into(),
        }
    }

    fn follow(&mut self, reference: Json<'a>, levels: usize) -> Map<String, Value> {
        let reference = reference.text().unwrap_or_default();
        let Some(target) = self.inliner.resolve(&reference) else {
            return self.stub(Json::NULL);
        };
        if self.open.contains(&reference) || !self.inliner.spend(target.as_str().len(), self.reserve) {
            return self.stub(target);
        }
        self.open.push(reference);
        let inlined = self.schema(target, levels);
        self.open.pop();
        match inlined {
            Value::Object(keywords) => keywords,
            _ => Map::new(),
        }
    }

    /// Stands for a schema that is recursive, remote, too deep or too large.
    fn stub(&mut self, schema: Json<'a>) -> Map<String, Value> {
        self.truncated = true;
        let mut stub = Map::new();
        // Looking into a large schema for each of many references to it would be quadratic.
        if schema.as_str().len() < 4096
            && let Some(kind) = schema.text_at("type")
        {
            stub.insert("type".into(), kind.into());
        }
        stub.insert(TRUNCATED.into(), true.into());
        stub
    }
}

/// Keywords beside a reference are the more specific, but lists of names add up.
fn merge(mut target: Map<String, Value>, beside: Map<String, Value>) -> Map<String, Value> {
    for (keyword, value) in beside {
        match (keyword.as_str(), target.get_mut(&keyword), value) {
            ("properties", Some(Value::Object(names)), Value::Object(more)) => names.extend(more),
            ("required", Some(Value::Array(names)), Value::Array(more)) => names.extend(more),
            (_, _, value) => drop(target.insert(keyword, value)),
        }
    }
    target
}

fn data(value: Json) -> Value {
    match value.text() {
        Some(text) => text.into(),
        None => serde_json::from_str(value.as_str()).unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::request_schema;

    fn reference(name: &str) -> Value {
        json!({ "$ref": format!("#/components/schemas/{name}") })
    }

    #[test]
    fn only_the_title_keyword_goes() {
        let title = json!({ "title": "Title", "description": "", "default": { "title": "kept" } });
        let schema = request_schema(&json!({ "A": { "title": "A", "properties": { "title": title } } }));
        assert_eq!(schema, json!({ "properties": { "title": { "default": { "title": "kept" } } } }));
    }

    #[test]
    fn cycles_and_remote_references_become_stubs() {
        let properties = json!({ "next": reference("A"), "far": { "$ref": "https://schemas.example/x" } });
        let schema = request_schema(&json!({ "A": { "type": "object", "properties": properties } }));
        assert_eq!(schema["properties"]["next"], json!({ "type": "object", "_truncated": true }));
        assert_eq!(schema["properties"]["far"], json!({ "_truncated": true }));
    }

    #[test]
    fn references_that_double_at_each_level_stay_bounded() {
        let level = |next: usize| {
            let next = reference(&next.to_string());
            json!({ "properties": { "left": next, "right": next } })
        };
        let mut components: Value = (0..60).map(|index| (index.to_string(), level(index + 1))).collect();
        components["A"] = level(0);
        let schema = request_schema(&components);
        assert!(schema.to_string().len() < 1 << 20);
        assert_eq!(schema["_truncated"], true);
        assert!(schema["properties"]["right"].is_object());
    }
}
