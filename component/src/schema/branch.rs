//! Multiplies out `allOf`, `anyOf` and `oneOf`. A value fits a schema if it fits one of its branches.

use std::collections::BTreeSet;

use serde_json::Value;

use super::keywords::{TRUNCATED, required};
use crate::json::Json;

/// Unions within an `allOf` multiply. Past this, the server is left to judge.
const MAX_PRODUCT: usize = 256;
/// Keywords that limit nothing by themselves.
const NEUTRAL: [&str; 8] = ["description", "default", "examples", "$schema", "allOf", "anyOf", "oneOf", TRUNCATED];

/// JSON Schema's types.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Null,
    Boolean,
    Integer,
    Number,
    String,
    Array,
    Object,
}

impl Kind {
    pub const ALL: [Self; 7] =
        [Self::Null, Self::Boolean, Self::Integer, Self::Number, Self::String, Self::Array, Self::Object];

    pub fn of(value: Json) -> Self {
        let text = value.as_str();
        match text.as_bytes().first() {
            Some(b'n') => Self::Null,
            Some(b't' | b'f') => Self::Boolean,
            Some(b'"') => Self::String,
            Some(b'[') => Self::Array,
            Some(b'{') => Self::Object,
            // To JSON Schema, 3.0 is an integer.
            _ if !text.contains(['.', 'e', 'E']) || text.parse().is_ok_and(|n: f64| n.fract() == 0.0) => Self::Integer,
            _ => Self::Number,
        }
    }

    pub fn name(self) -> &'static str {
        ["null", "boolean", "integer", "number", "string", "array", "object"][self as usize]
    }
}

/// Schemas that a value must all match. With none, anything does.
#[derive(Clone, Default)]
pub struct Branch<'s> {
    parts: Vec<&'s Value>,
    /// Some of its schemas are unknown, so it may have any member.
    is_partial: bool,
}

/// The branches of the schemas taken together.
pub fn branches<'s>(schemas: impl IntoIterator<Item = &'s Value>) -> Vec<Branch<'s>> {
    let mut all = vec![Branch::default()];
    for schema in schemas.into_iter().filter(|schema| schema.is_object()) {
        let is_stub = schema.get(TRUNCATED).is_some() && schema.get("properties").is_none();
        all = product(all, vec![Branch { parts: vec![schema], is_partial: is_stub }]);
        if let Some(Value::Array(parts)) = schema.get("allOf") {
            all = product(all, branches(parts));
        }
        for keyword in ["anyOf", "oneOf"] {
            if let Some(options) = schema[keyword].as_array().filter(|options| !options.is_empty()) {
                all = product(all, options.iter().flat_map(|option| branches([option])).collect());
            }
        }
    }
    all
}

fn product<'s>(left: Vec<Branch<'s>>, mut right: Vec<Branch<'s>>) -> Vec<Branch<'s>> {
    if left.len() > 1 && right.len() > 1 && left.len() * right.len() > MAX_PRODUCT {
        right = vec![Branch { parts: Vec::new(), is_partial: true }];
    }
    let mut all = Vec::new();
    for one in &left {
        for other in &right {
            let parts = [&one.parts[..], &other.parts].concat();
            all.push(Branch { parts, is_partial: one.is_partial || other.is_partial });
        }
    }
    all
}

/// The types that one schema names. A name that JSON Schema lacks, such as `any`, stands for them all.
fn named_kinds(schema: &Value) -> Option<Vec<Kind>> {
    let names = match &schema["type"] {
        Value::Array(names) if !names.is_empty() => names.as_slice(),
        name => std::slice::from_ref(name),
    };
    let kind = |name: &Value| Kind::ALL.into_iter().find(|kind| name == kind.name());
    let mut kinds: Vec<_> = names.iter().map(kind).collect::<Option<_>>()?;
    // Schemas that began in OpenAPI 3.0 say this.
    if schema["nullable"] == true {
        kinds.push(Kind::Null);
    }
    Some(kinds)
}

impl<'s> Branch<'s> {
    /// The keyword's value in the first schema that has it.
    pub fn get(&self, keyword: &str) -> Option<&'s Value> {
        self.parts.iter().find_map(|part| part.get(keyword))
    }

    pub fn is_free(&self) -> bool {
        let mut keywords = self.parts.iter().filter_map(|part| part.as_object()).flat_map(|part| part.keys());
        keywords.all(|keyword| NEUTRAL.contains(&keyword.as_str()))
    }

    /// Whether a `type` rules out this kind of value.
    pub fn refuses(&self, kind: Kind) -> bool {
        let admits =
            |kinds: Vec<Kind>| kinds.contains(&kind) || (kind == Kind::Integer && kinds.contains(&Kind::Number));
        !self.parts.iter().filter_map(|part| named_kinds(part)).all(admits)
    }

    /// The kinds that it is meant for, which `properties` also tell. None means any.
    pub fn kinds(&self) -> Vec<Kind> {
        match self.parts.iter().find_map(|part| named_kinds(part)) {
            Some(kinds) => kinds.into_iter().filter(|kind| !self.refuses(*kind)).collect(),
            None if self.get("properties").is_some() => vec![Kind::Object],
            None => Vec::new(),
        }
    }

    /// The names that a caller has to give. Some SDKs also list those that have a default, and then fill them in.
    pub fn required(&self) -> BTreeSet<&'s str> {
        let has_default =
            |name: &str| self.member(Some(name), &[]).iter().any(|schema| schema.get("default").is_some());
        self.parts.iter().flat_map(|part| required(part)).filter(|name| !has_default(name)).collect()
    }

    /// The names of its `properties`, in order. One that several schemas have comes several times.
    pub fn names(&self) -> impl Iterator<Item = &'s str> {
        self.parts.iter().flat_map(|part| keys(&part["properties"]))
    }

    pub fn patterns(&self) -> impl Iterator<Item = &'s str> {
        self.parts.iter().flat_map(|part| keys(&part["patternProperties"]))
    }

    /// Names that are only required, or that count only under a condition.
    pub fn mentioned_names(&self) -> Vec<&'s str> {
        let mut names = Vec::from_iter(self.required());
        for part in &self.parts {
            let dependent = ["dependentSchemas", "dependencies"].iter().filter_map(|keyword| part[keyword].as_object());
            let conditional = [&part["then"], &part["else"]].into_iter().chain(dependent.flat_map(|all| all.values()));
            for branch in conditional.flat_map(|schema| branches([schema])) {
                names.extend(branch.names().chain(branch.mentioned_names()));
            }
        }
        names
    }

    /// The schemas that list a name, or that have one of the `patterns` which it matches.
    pub fn member(&self, name: Option<&str>, patterns: &[&str]) -> Vec<&'s Value> {
        let mut schemas = Vec::new();
        for part in &self.parts {
            schemas.extend(name.and_then(|name| part["properties"].get(name)));
            schemas.extend(patterns.iter().filter_map(|pattern| part["patternProperties"].get(pattern)));
        }
        schemas
    }

    /// What the schema says about properties that it does not list, if anything.
    pub fn additional(&self) -> Option<&'s Value> {
        self.get("additionalProperties").or_else(|| self.get("unevaluatedProperties"))
    }

    /// Whether the schema allows properties that it does not list. JSON Schema allows them by default, but servers
    /// ignore them, so only an object that lists nothing counts as free-form.
    pub fn is_open(&self) -> bool {
        match self.additional() {
            _ if self.is_partial => true,
            Some(additional) => additional != false,
            None => self.get("propertyNames").is_some() || self.names().chain(self.patterns()).next().is_none(),
        }
    }

    /// The schemas of a tuple's first items.
    pub fn tuple(&self) -> &'s [Value] {
        let listed = self.get("prefixItems").or_else(|| self.get("items"));
        listed.and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    pub fn item(&self, index: usize) -> Vec<&'s Value> {
        if let Some(schema) = self.tuple().get(index) {
            return vec![schema];
        }
        let rest = |part: &&'s Value| if part["items"].is_array() { &part["additionalItems"] } else { &part["items"] };
        self.parts.iter().map(rest).collect()
    }
}

fn keys(object: &Value) -> impl Iterator<Item = &str> {
    object.as_object().into_iter().flat_map(|members| members.keys().map(String::as_str))
}
