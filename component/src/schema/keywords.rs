//! What the keywords of a schema mean.

use std::collections::BTreeSet;

use serde_json::Value;

/// Marks a schema that is not whole.
pub const TRUNCATED: &str = "_truncated";

/// Where a keyword holds schemas, as opposed to data such as a `default`.
#[derive(PartialEq)]
pub enum Holds {
    /// A schema or a list of them.
    Schemas,
    /// An object of schemas, whose keys are names and not keywords.
    NamedSchemas,
    Data,
}

pub fn holds(keyword: &str) -> Holds {
    match keyword {
        "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => Holds::NamedSchemas,
        "items"
        | "prefixItems"
        | "additionalItems"
        | "contains"
        | "additionalProperties"
        | "propertyNames"
        | "unevaluatedItems"
        | "unevaluatedProperties"
        | "anyOf"
        | "oneOf"
        | "allOf"
        | "not"
        | "if"
        | "then"
        | "else" => Holds::Schemas,
        _ => Holds::Data,
    }
}

/// The schemas of which a value must match one: the branches of a union, or the schema itself.
pub fn alternatives(schema: &Value) -> Vec<&Value> {
    let union = ["anyOf", "oneOf"].iter().find_map(|keyword| schema[keyword].as_array());
    match union.filter(|_| schema.get("properties").is_none()) {
        Some(branches) => branches.iter().flat_map(alternatives).collect(),
        None => vec![schema],
    }
}

pub fn required(schema: &Value) -> BTreeSet<&str> {
    schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

/// The JSON types that a schema names. None means any.
pub fn types(schema: &Value) -> Vec<&str> {
    match &schema["type"] {
        Value::String(name) => vec![name],
        Value::Array(names) => names.iter().filter_map(Value::as_str).collect(),
        _ if schema.get("properties").is_some() => vec!["object"],
        _ => vec![],
    }
}
