//! Compares arguments with a schema before the call. mcpo reports a missing or ill-typed argument
//! itself, but drops one that it does not know and runs the tool without it.

use serde_json::Value;

use super::{alternatives, types};
use crate::text::{near, shorten};

/// Enough to show the mistake; the same one often repeats in every item of a list.
const MAX_FINDINGS: usize = 10;

#[derive(Default)]
pub struct Findings {
    pub unknown: Vec<Unknown>,
    /// Where JSON text was replaced by the object or array that the schema wants.
    pub decoded: Vec<String>,
}

pub struct Unknown {
    pub path: String,
    pub likely: Option<String>,
}

/// `schema` is `None` for a tool that takes no arguments.
pub fn check(arguments: &mut Value, schema: Option<&Value>) -> Findings {
    let mut findings = Findings::default();
    match (schema, arguments) {
        (Some(schema), arguments) => findings.visit(arguments, &[schema], ""),
        (None, arguments) => {
            let names = arguments.as_object().into_iter().flatten().take(MAX_FINDINGS);
            findings.unknown = names.map(|(name, _)| Unknown { path: child("", name), likely: None }).collect();
        }
    }
    findings
}

fn child(path: &str, name: &str) -> String {
    let dot = if path.is_empty() { "" } else { "." };
    format!("{path}{dot}{}", shorten(name, 80))
}

fn allows(schema: &Value, kind: &str) -> bool {
    let types = types(schema);
    types.is_empty() || types.contains(&kind)
}

/// Whether an object may have names beyond its `properties`.
fn is_open(schema: &Value) -> bool {
    match &schema["additionalProperties"] {
        _ if schema.get("patternProperties").or(schema.get("allOf")).is_some() => true,
        Value::Null => schema["properties"].as_object().is_none_or(serde_json::Map::is_empty),
        additional => additional != false,
    }
}

impl Findings {
    /// `value` may match any of `schemas`, so a name is unknown only if none of them has it.
    fn visit(&mut self, value: &mut Value, schemas: &[&Value], path: &str) {
        let mut schemas: Vec<_> = schemas.iter().flat_map(|schema| alternatives(schema)).collect();
        if let Some(decoded) = value.as_str().and_then(|text| decode(text, &schemas)) {
            *value = decoded;
            if self.decoded.len() < MAX_FINDINGS {
                self.decoded.push(path.to_owned());
            }
        }
        match value {
            Value::Array(items) => {
                schemas.retain(|schema| allows(schema, "array"));
                let item_schemas: Vec<_> = schemas.iter().map(|schema| &schema["items"]).collect();
                for (index, item) in items.iter_mut().enumerate() {
                    self.visit(item, &item_schemas, &format!("{path}[{index}]"));
                }
            }
            Value::Object(members) => {
                schemas.retain(|schema| allows(schema, "object"));
                // With no schema left the type is wrong, which mcpo says better than we could.
                for (name, member) in members.iter_mut().filter(|_| !schemas.is_empty()) {
                    self.visit_member(name, member, &schemas, path);
                }
            }
            _ => {}
        }
    }

    fn visit_member(&mut self, name: &str, member: &mut Value, schemas: &[&Value], path: &str) {
        let member_schemas = schemas.iter().filter_map(|schema| {
            let additional = is_open(schema).then(|| &schema["additionalProperties"]);
            schema["properties"].get(name).or(additional)
        });
        let member_schemas: Vec<_> = member_schemas.collect();
        if !member_schemas.is_empty() {
            self.visit(member, &member_schemas, &child(path, name));
        } else if self.unknown.len() < MAX_FINDINGS {
            let known = schemas.iter().filter_map(|schema| schema["properties"].as_object()).flatten();
            let likely = near(name, known.map(|(name, _)| name.as_str())).into_iter().next();
            self.unknown.push(Unknown { path: child(path, name), likely });
        }
    }
}

/// The object or array that `text` spells, if that is wanted and a string is not allowed.
fn decode(text: &str, schemas: &[&Value]) -> Option<Value> {
    let allowed = |kind| schemas.iter().any(|schema| allows(schema, kind));
    let kind = match text.trim_start().as_bytes().first()? {
        b'{' => "object",
        b'[' => "array",
        _ => return None,
    };
    (allowed(kind) && !allowed("string")).then(|| serde_json::from_str(text).ok())?
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::{openapi::tests, testing};

    fn schema() -> Value {
        let edit = json!({ "type": "object", "properties": { "old_text": { "type": "string" } } });
        json!({ "properties": {
            "dry_run": { "type": "boolean" },
            "edits": { "anyOf": [{ "type": "array", "items": edit }, { "type": "null" }] },
            "labels": { "type": "object", "additionalProperties": true },
            "either": { "anyOf": [{ "type": "string" }, edit] },
            "anything": {},
        } })
    }

    #[test]
    fn unknown_names_are_found_at_any_depth_with_the_likely_one() {
        let mut arguments = json!({ "dryRun": true, "edits": [{ "oldText": "" }], "labels": { "free": { "x": 1 } } });
        let unknown = check(&mut arguments, Some(&schema())).unknown;
        let found: Vec<_> = unknown.iter().map(|found| (&*found.path, found.likely.as_deref())).collect();
        assert_eq!(found, [("dryRun", Some("dry_run")), ("edits[0].oldText", Some("old_text"))]);
    }

    #[test]
    fn json_text_is_decoded_only_where_no_string_is_allowed() {
        let mut arguments = json!({ "edits": "[\"{}\"]", "either": "{}", "anything": "[]", "labels": "[]" });
        assert_eq!(check(&mut arguments, Some(&schema())).decoded, ["edits", "edits[0]"]);
        assert_eq!(arguments, json!({ "edits": [{}], "either": "{}", "anything": "[]", "labels": "[]" }));
    }

    proptest! {
        #![proptest_config(testing::config())]

        #[test]
        fn arguments_change_only_when_that_is_reported(schema in tests::schemas(), given in tests::schemas()) {
            let mut arguments = given.clone();
            let findings = check(&mut arguments, Some(&schema));
            prop_assert_eq!(findings.decoded.is_empty(), arguments == given);
        }
    }
}
