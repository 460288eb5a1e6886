//! Finds the arguments that a schema does not know, for `call` and for the gateway alike. Most servers, and mcpo,
//! ignore such an argument and run the tool without it.
//!
//! The arguments are walked as text. As a tree, small numbers would take fifty times their size.

use serde_json::Value;

use super::{branch::Kind, path::Path, shape::Shape};
use crate::{
    json::{Compact, Json, Splice},
    text::near,
};

/// Enough to show the mistake; the same one often repeats in every item of a list.
const MAX_FINDINGS: usize = 10;

#[derive(Default)]
pub struct Findings {
    pub unknown: Vec<Unknown>,
    /// Where JSON text was replaced by the object or array that the schema wants.
    pub decoded: Vec<String>,
    /// The arguments with those replacements, if there are any.
    pub rewritten: Option<String>,
}

pub struct Unknown {
    /// As in `edits[0].oldText`.
    pub path: String,
    /// The same path, as the `loc` of a 422.
    pub steps: Vec<Value>,
    pub likely: Option<String>,
}

impl Unknown {
    fn at(path: &Path, likely: Option<String>) -> Self {
        Self { path: path.spell(), steps: path.steps(), likely }
    }
}

/// `schema` is `None` for a tool that takes no arguments.
pub fn check(arguments: Json, schema: Option<&Value>) -> Findings {
    if let Some(schema) = schema {
        return check_shape(arguments, &Shape::root(schema));
    }
    let names = arguments.members().take(MAX_FINDINGS);
    let unknown = names.map(|(name, _)| Unknown::at(&Path::Member(&Path::Root, &name), None));
    Findings { unknown: unknown.collect(), ..Findings::default() }
}

/// For a caller that has further use for the shape.
pub(super) fn check_shape(arguments: Json, shape: &Shape) -> Findings {
    let mut findings = Findings::default();
    findings.rewritten = findings.visit(arguments, shape, &Path::Root);
    findings
}

impl Findings {
    pub fn is_clean(&self) -> bool {
        self.unknown.is_empty() && self.decoded.is_empty()
    }

    /// Returns the value's new text, if anything in it was decoded. A value of the wrong type is left
    /// for the gateway, which may convert it.
    fn visit(&mut self, value: Json, shape: &Shape, path: &Path) -> Option<String> {
        if shape.is_free {
            None
        } else if value.is_array() && shape.expects(Kind::Array) {
            self.visit_items(value, shape, path)
        } else if value.is_object() && shape.expects(Kind::Object) {
            self.visit_members(value, shape, path)
        } else if value.is_string() && !shape.expects(Kind::String) {
            self.visit_string(value, shape, path)
        } else {
            None
        }
    }

    fn visit_items(&mut self, array: Json, shape: &Shape, path: &Path) -> Option<String> {
        let mut splice = Splice::new(array);
        for (index, item) in array.children().enumerate() {
            if let Some(text) = self.visit(item.value, shape.item(index), &Path::Item(path, index)) {
                splice.replace(item.value, &text);
            }
        }
        splice.finish()
    }

    fn visit_members(&mut self, object: Json, shape: &Shape, path: &Path) -> Option<String> {
        let mut splice = Splice::new(object);
        for (name, member) in object.members() {
            let path = Path::Member(path, &name);
            if let Some(member_shape) = shape.member(&name) {
                if let Some(text) = self.visit(member, &member_shape, &path) {
                    splice.replace(member, &text);
                }
            } else if self.unknown.len() < MAX_FINDINGS {
                let likely = near(&name, shape.names()).into_iter().next();
                self.unknown.push(Unknown::at(&path, likely));
            }
        }
        splice.finish()
    }

    fn visit_string(&mut self, string: Json, shape: &Shape, path: &Path) -> Option<String> {
        let decoded = decode(string, shape)?;
        if self.decoded.len() < MAX_FINDINGS {
            self.decoded.push(path.spell());
        }
        let rewritten = self.visit(decoded.json(), shape, path);
        Some(rewritten.unwrap_or_else(|| decoded.into_string()))
    }
}

/// The object or array that a string spells, if that is what is wanted.
fn decode(string: Json, shape: &Shape) -> Option<Compact<'static>> {
    let text = string.text()?;
    let is_wanted = match text.trim_start().as_bytes().first() {
        Some(b'{') => shape.expects(Kind::Object),
        Some(b'[') => shape.expects(Kind::Array),
        _ => false,
    };
    if !is_wanted {
        return None;
    }
    let decoded = Compact::from_string(text.into_owned())?;
    // Within the string it was harmless text.
    decoded.json().lone_surrogate().is_none().then_some(decoded)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing;

    /// Leaves in `arguments` what would be sent.
    fn check(arguments: &mut Value, schema: Option<&Value>) -> Findings {
        let findings = super::check(Compact::of(arguments).json(), schema);
        if let Some(text) = &findings.rewritten {
            *arguments = serde_json::from_str(text).unwrap();
        }
        findings
    }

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

    #[test]
    fn decoding_leaves_all_other_text_as_it_was_and_makes_no_lone_surrogate() {
        let rewritten = |text| super::check(Json::parse(text).unwrap(), Some(&schema())).rewritten;
        let decoded = rewritten(r#"{"anything":1.10,"labels":"{ \"n\": 1E400 }","either":"\u00e9"}"#);
        assert_eq!(decoded.unwrap(), r#"{"anything":1.10,"labels":{"n":1E400},"either":"\u00e9"}"#);
        assert_eq!(rewritten(r#"{"labels":"{\"a\":\"\\ud800\"}"}"#), None);
    }

    #[test]
    fn combined_and_open_schemas_allow_their_names_and_no_others() {
        let has = |name: &str| json!({ "properties": { name: {} } });
        let rows = [
            (json!({ "oneOf": [has("a"), has("b")] }), "c xa"),
            (json!({ "allOf": [has("a"), has("b")] }), "c xa"),
            (json!({ "properties": { "a": {} }, "anyOf": [has("b"), { "required": ["c"] }] }), "xa"),
            (json!({ "properties": { "a": {} }, "if": has("a"), "then": has("b") }), "c xa"),
            (json!({ "properties": { "a": {} }, "patternProperties": { "^x": {} } }), "b c"),
            (json!({ "patternProperties": { "^(?!q)": {} } }), ""),
            (json!({ "properties": { "a": {} }, "additionalProperties": { "type": "integer" } }), ""),
            (json!({ "type": "object" }), ""),
            (json!({ "type": "object", "properties": {} }), "a b c xa"),
            (json!({ "type": "object", "additionalProperties": false }), "a b c xa"),
        ];
        for (schema, expected) in rows {
            let unknown = check(&mut json!({ "a": 1, "b": 1, "c": 1, "xa": 1 }), Some(&schema)).unknown;
            let names: Vec<_> = unknown.into_iter().map(|found| found.path).collect();
            assert_eq!(names.join(" "), expected, "{schema}");
        }
    }

    proptest! {
        #![proptest_config(testing::config())]

        #[test]
        fn arguments_change_only_when_that_is_reported(schema in testing::schemas(), given in testing::schemas()) {
            let mut arguments = given.clone();
            let findings = check(&mut arguments, Some(&schema));
            prop_assert_eq!(findings.decoded.is_empty(), arguments == given);
        }
    }
}
