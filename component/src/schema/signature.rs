//! A tool on one line: `git_log(repo_path: string, max_count?: integer = 10)`.

use serde_json::Value;

use super::keywords::{alternatives, required, types};
use crate::text::shorten;

/// Past this, nested objects are summed up as `object`, and then optional arguments as `…`.
const PREFERRED_CHARS: usize = 320;
const MAX_CHARS: usize = 800;
const MAX_LITERAL_CHARS: usize = 24;
const MAX_ENUM_VALUES: usize = 8;

pub fn signature(name: &str, schema: Option<&Value>) -> String {
    let schema = schema.unwrap_or(&Value::Null);
    let arguments = most_detailed(schema);
    let mut excess = length(&arguments).saturating_sub(MAX_CHARS);
    let cut = excess > 0;
    let mut kept = Vec::new();
    for field in arguments.into_iter().rev() {
        if excess > 0 && field.optional {
            excess = excess.saturating_sub(length(std::slice::from_ref(&field)));
        } else {
            kept.push(field);
        }
    }
    kept.reverse();
    if cut {
        kept.push(Field { text: "…".into(), optional: true });
    }
    format!("{}({})", shorten(name, 256), shorten(&join(&kept), MAX_CHARS + 3))
}

fn most_detailed(schema: &Value) -> Vec<Field> {
    for levels in [2, 1] {
        let detailed = fields(schema, levels);
        if length(&detailed) <= PREFERRED_CHARS {
            return detailed;
        }
    }
    fields(schema, 0)
}

struct Field {
    text: String,
    optional: bool,
}

fn length(fields: &[Field]) -> usize {
    fields.iter().map(|field| field.text.chars().count() + 2).sum()
}

fn join(fields: &[Field]) -> String {
    fields.iter().map(|field| field.text.as_str()).collect::<Vec<_>>().join(", ")
}

fn fields(schema: &Value, levels: usize) -> Vec<Field> {
    let required = required(schema);
    let field = |(name, schema): (&String, &Value)| {
        let optional = !required.contains(name.as_str());
        let plain = name.chars().all(|c| c.is_alphanumeric() || "_-.$@".contains(c));
        let name = if plain { name.clone() } else { Value::from(name.as_str()).to_string() };
        let mut kinds = kinds(schema, levels);
        // Leaving an optional argument out does all that null would.
        if optional && kinds.len() > 1 {
            kinds.retain(|kind| kind != "null");
        }
        let default = match literal(&schema["default"]) {
            Some(text) if text != "null" => format!(" = {text}"),
            _ => String::new(),
        };
        let mark = if optional { "?" } else { "" };
        Field { text: format!("{name}{mark}: {}{default}", kinds.join(" | ")), optional }
    };
    schema["properties"].as_object().into_iter().flatten().map(field).collect()
}

fn literal(value: &Value) -> Option<String> {
    Some(value.to_string()).filter(|text| text.chars().count() <= MAX_LITERAL_CHARS)
}

/// The types that a value may have, as TypeScript would write them.
fn kinds(schema: &Value, levels: usize) -> Vec<String> {
    let mut all = Vec::new();
    for schema in alternatives(schema) {
        let values = schema["enum"].as_array().filter(|values| values.len() <= MAX_ENUM_VALUES);
        match values.and_then(|values| values.iter().map(literal).collect::<Option<Vec<_>>>()) {
            Some(values) => all.extend(values),
            None if types(schema).is_empty() => all.push("any".into()),
            None => all.extend(types(schema).into_iter().map(|name| kind(name, schema, levels))),
        }
    }
    all.dedup();
    all
}

fn kind(name: &str, schema: &Value, levels: usize) -> String {
    match name {
        "array" => match kinds(&schema["items"], levels).as_slice() {
            [item] => format!("{item}[]"),
            items => format!("({})[]", items.join(" | ")),
        },
        "object" if levels > 0 => match fields(schema, levels - 1).as_slice() {
            [] => name.into(),
            fields => format!("{{{}}}", join(fields)),
        },
        "object" | "string" | "integer" | "number" | "boolean" | "null" => name.into(),
        _ => "any".into(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing;

    #[test]
    fn a_signature_shows_types_defaults_and_nested_objects() {
        let edit = json!({ "type": "object", "properties": { "old": { "type": "string" } }, "required": ["old"] });
        let schema = json!({ "required": ["edits"], "properties": {
            "edits": { "type": "array", "items": edit },
            "count": { "type": "integer", "default": 10 },
            "since": { "anyOf": [{ "type": "string" }, { "type": "null" }] },
            "two words": {},
        } });
        assert_eq!(
            signature("edit", Some(&schema)),
            r#"edit(edits: {old: string}[], count?: integer = 10, since?: string, "two words"?: any)"#
        );
        assert_eq!(signature("ping", None), "ping()");
    }

    #[test]
    fn a_long_signature_keeps_the_required_arguments() {
        let properties: Value = (0..200).map(|index| (format!("p{index}"), json!({ "type": "string" }))).collect();
        let line = signature("t", Some(&json!({ "properties": properties, "required": ["p199"] })));
        assert!(line.starts_with("t(p0?: string") && line.ends_with("p199: string, …)"), "{line}");
    }

    proptest! {
        #![proptest_config(testing::config())]

        #[test]
        fn any_schema_gives_one_bounded_line(schema in testing::schemas()) {
            let line = signature("t", Some(&schema));
            prop_assert!(!line.contains('\n') && line.chars().count() <= MAX_CHARS + 6);
        }
    }
}
