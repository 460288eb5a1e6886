//! A tool on one line: `git_log(repo_path: string, max_count?: integer = 10)`.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    branch::{Branch, Kind, branches},
    infer::ANY_KEY,
};
use crate::text::shorten;

/// Past this, nested objects are summed up as `object`, and then optional arguments as `…`.
const PREFERRED_CHARS: usize = 320;
const MAX_CHARS: usize = 800;
const MAX_SHAPE_CHARS: usize = 240;
const MAX_DEFAULT_CHARS: usize = 24;
const MAX_CHOICE_CHARS: usize = 60;
/// How many values of a longer enum are shown before a `…`.
const MAX_CHOICES: usize = 12;

pub fn signature(name: &str, schema: Option<&Value>) -> String {
    let arguments = most_detailed(&branches(schema));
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

/// The type of a result, on one line. `None` if the schema says nothing of it.
pub fn shape(schema: &Value) -> Option<String> {
    let at = |levels| kinds([schema], levels).join(" | ");
    let fitting = [3, 2].into_iter().map(at).find(|text| text.len() <= MAX_SHAPE_CHARS);
    Some(fitting.unwrap_or_else(|| shorten(&at(1), MAX_SHAPE_CHARS)))
        .filter(|text| !["", "any"].contains(&text.as_str()))
}

fn most_detailed(branches: &[Branch]) -> Vec<Field> {
    for levels in [2, 1] {
        let detailed = arguments(branches, levels);
        if length(&detailed) <= PREFERRED_CHARS {
            return detailed;
        }
    }
    arguments(branches, 0)
}

/// Alternatives are written as `{id: integer} | {slug: string}`.
fn arguments(branches: &[Branch], levels: usize) -> Vec<Field> {
    let [only] = branches else {
        let options: Vec<_> = branches.iter().map(|branch| format!("{{{}}}", join(&fields(branch, levels)))).collect();
        return vec![Field { text: options.join(" | "), optional: false }];
    };
    let mut fields = fields(only, levels);
    let says_nothing = only.get("properties").is_none() && only.get("type").is_some();
    let has_room = if only.additional().is_some() || says_nothing { only.is_open() } else { false };
    if has_room || only.patterns().next().is_some() {
        fields.push(Field {
            text: format!("[other names]: {}", kinds(only.additional(), 0).join(" | ")),
            optional: true,
        });
    }
    fields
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

fn fields(branch: &Branch, levels: usize) -> Vec<Field> {
    let required = branch.required();
    let field = |name: &str| {
        let schemas = branch.member(Some(name), &[]);
        let optional = !required.contains(name);
        let plain = name == ANY_KEY || name.chars().all(|c| c.is_alphanumeric() || "_-.$@".contains(c));
        let name = if plain { name.to_owned() } else { Value::from(name).to_string() };
        let default = schemas.iter().find_map(|schema| literal(schema.get("default")?, MAX_DEFAULT_CHARS));
        let default = match default {
            Some(text) if text != "null" => format!(" = {text}"),
            _ => String::new(),
        };
        let mut kinds = kinds(schemas, levels);
        // Leaving an optional argument out mostly does all that null would.
        if optional && kinds.len() > 1 {
            kinds.retain(|kind| kind != "null");
        }
        let mark = if optional { "?" } else { "" };
        Field { text: format!("{name}{mark}: {}{default}", kinds.join(" | ")), optional }
    };
    let mut seen = BTreeSet::new();
    branch.names().filter(|name| seen.insert(*name)).map(field).collect()
}

fn literal(value: &Value, max_chars: usize) -> Option<String> {
    Some(value.to_string()).filter(|text| text.chars().count() <= max_chars)
}

/// The types that a value may have, as TypeScript would write them.
fn kinds<'s>(schemas: impl IntoIterator<Item = &'s Value>, levels: usize) -> Vec<String> {
    let mut all = Vec::new();
    for branch in branches(schemas) {
        match (choices(&branch), branch.kinds()) {
            (Some(choices), _) => all.extend(choices),
            (None, named) if named.is_empty() => all.push("any".into()),
            (None, named) => all.extend(named.into_iter().map(|named| kind(named, &branch, levels))),
        }
    }
    all.dedup();
    if all.len() > MAX_CHOICES + 1 {
        all.truncate(MAX_CHOICES);
        all.push("…".into());
    }
    all
}

fn choices(branch: &Branch) -> Option<Vec<String>> {
    let listed = branch.get("enum").and_then(Value::as_array).map(Vec::as_slice);
    let values = listed.or(branch.get("const").map(std::slice::from_ref)).filter(|values| !values.is_empty())?;
    values.iter().take(MAX_CHOICES + 2).map(|value| literal(value, MAX_CHOICE_CHARS)).collect()
}

fn kind(kind: Kind, branch: &Branch, levels: usize) -> String {
    match kind {
        Kind::Array if !branch.tuple().is_empty() => {
            let items: Vec<_> = branch.tuple().iter().map(|item| kinds([item], levels).join(" | ")).collect();
            format!("[{}]", items.join(", "))
        }
        Kind::Array => match kinds(branch.item(0), levels).as_slice() {
            [item] => format!("{item}[]"),
            items => format!("({})[]", items.join(" | ")),
        },
        Kind::Object if levels > 0 => match fields(branch, levels - 1).as_slice() {
            [] => kind.name().into(),
            fields => format!("{{{}}}", join(fields)),
        },
        _ => kind.name().into(),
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
    fn a_signature_shows_choices_tuples_alternatives_and_room_for_more() {
        let has = |name: &str, schema| json!({ "properties": { name: schema }, "required": [name] });
        let integer = json!({ "type": "integer" });
        let string = json!({ "type": "string" });
        let rows = [
            (has("a", json!({ "enum": ["x", 1] })), r#"t(a: "x" | 1)"#),
            (
                has("a", json!({ "enum": Vec::from_iter(0..99) })),
                "t(a: 0 | 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8 | 9 | 10 | 11 | …)",
            ),
            (has("a", json!({ "type": "array", "prefixItems": [integer, string] })), "t(a: [integer, string])"),
            (
                json!({ "oneOf": [has("a", integer.clone()), has("b", string.clone())] }),
                "t({a: integer} | {b: string})",
            ),
            (json!({ "allOf": [has("a", integer), has("b", string.clone())] }), "t(a: integer, b: string)"),
            (json!({ "additionalProperties": string }), "t([other names]: string)"),
            (json!({ "type": "object", "properties": {} }), "t()"),
        ];
        for (schema, expected) in rows {
            assert_eq!(signature("t", Some(&schema)), expected);
        }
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
