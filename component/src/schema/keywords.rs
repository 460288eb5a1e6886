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
        "properties" | "patternProperties" | "dependentSchemas" | "dependencies" | "$defs" | "definitions" => {
            Holds::NamedSchemas
        }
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

pub fn required(schema: &Value) -> BTreeSet<&str> {
    schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}
