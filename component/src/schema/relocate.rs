//! Moves a tool's schema into an OpenAPI document. It is copied as text, with only the changes that
//! keep its meaning there.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

use super::keywords::{Holds, holds};
use crate::{
    json::{Json, Splice, to_string},
    names::encode,
};

/// `schema` is compact, and `home` is its new place, such as `#/components/schemas/NAME`.
pub fn relocate(schema: Json, home: &str) -> String {
    let mut mover = Relocator { root: schema, home, anchors: BTreeMap::new(), targets: BTreeMap::new() };
    if ["$anchor", "\"$id\":\"#"].iter().any(|mark| schema.as_str().contains(mark)) {
        mover.find_anchors(schema, "");
    }
    mover.schema(schema).unwrap_or_else(|| schema.as_str().into())
}

struct Relocator<'a> {
    root: Json<'a>,
    home: &'a str,
    /// The pointers that `#name` references stand for.
    anchors: BTreeMap<String, String>,
    /// The references met so far, and their new forms.
    targets: BTreeMap<String, Option<String>>,
}

/// The schemas directly within a keyword's value, each with the rest of the pointer to it.
fn within<'a>(keyword: &str, value: Json<'a>) -> Vec<(String, Json<'a>)> {
    let step = |name: &str| format!("/{}", name.replace('~', "~0").replace('/', "~1"));
    match holds(keyword) {
        Holds::NamedSchemas => value.members().map(|(name, schema)| (step(&name), schema)).collect(),
        Holds::Schemas if value.is_array() => {
            value.children().enumerate().map(|(index, item)| (format!("/{index}"), item.value)).collect()
        }
        Holds::Schemas => vec![(String::new(), value)],
        Holds::Data => Vec::new(),
    }
}

impl<'a> Relocator<'a> {
    fn find_anchors(&mut self, schema: Json<'a>, pointer: &str) {
        for (keyword, value) in schema.members() {
            match (&*keyword, value.text()) {
                ("$anchor" | "$id", Some(name)) => {
                    self.anchors.insert(name.trim_start_matches('#').into(), pointer.into());
                }
                _ => {
                    for (rest, inner) in within(&keyword, value) {
                        self.find_anchors(inner, &format!("{pointer}/{keyword}{rest}"));
                    }
                }
            }
        }
    }

    /// The schema's new text, if that differs.
    fn schema(&mut self, schema: Json<'a>) -> Option<String> {
        let mut splice = Splice::new(schema);
        for child in schema.children() {
            let Some((key, keyword)) = child.key.and_then(|key| Some((key, key.text()?))) else { continue };
            if let Some(renamed) = self.rename(&keyword, schema) {
                splice.replace(key, &to_string(renamed));
            }
            if keyword == "$ref"
                && let Some(reference) = child.value.text()
                && let Some(fragment) = self.fragment_of(&reference)
            {
                match self.target(fragment) {
                    Some(moved) => splice.replace(child.value, &to_string(&moved)),
                    // One reference to nowhere would make the whole document invalid.
                    None => splice.replace(key, r#""x-unresolved-ref""#),
                }
            }
            for (_, inner) in within(&keyword, child.value) {
                if let Some(text) = self.schema(inner) {
                    splice.replace(inner, &text);
                }
            }
        }
        splice.finish()
    }

    fn rename(&self, keyword: &str, schema: Json) -> Option<&'static str> {
        // OpenAPI 3.1 reads a schema as draft 2020-12, and its validators do so whatever `$schema` says.
        let is_old_tuple = || schema.get("items").is_some_and(Json::is_array) && schema.get("prefixItems").is_none();
        match keyword {
            "items" if is_old_tuple() => Some("prefixItems"),
            "additionalItems" if is_old_tuple() => Some("items"),
            "$schema" if self.root.as_str().contains(r#""items":["#) => Some("x-schema"),
            // References would be resolved against it, and not against the document.
            "$id" if self.root.as_str().contains("\"$ref\"") => Some("x-id"),
            _ => None,
        }
    }

    /// What follows the `#` of a reference into this schema.
    fn fragment_of<'r>(&self, reference: &'r str) -> Option<&'r str> {
        let (document, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let is_own =
            document.is_empty() || self.root.text_at("$id").is_some_and(|id| id.trim_end_matches('#') == document);
        is_own.then_some(fragment)
    }

    fn target(&mut self, fragment: &str) -> Option<String> {
        if !self.targets.contains_key(fragment) {
            let moved = match self.anchors.get(fragment) {
                Some(pointer) => self.follow(pointer).map(|pointer| encode(&pointer)),
                None => {
                    let pointer = percent_decode_str(fragment).decode_utf8_lossy();
                    self.follow(&pointer).map(|moved| if moved == pointer { fragment.into() } else { encode(&moved) })
                }
            };
            self.targets.insert(fragment.into(), moved.map(|pointer| format!("{}{pointer}", self.home)));
        }
        self.targets[fragment].clone()
    }

    /// The pointer with its keywords as they are renamed. `None` if it leads nowhere.
    fn follow(&self, pointer: &str) -> Option<String> {
        if !pointer.is_empty() && !pointer.starts_with('/') {
            return None;
        }
        let mut place = self.root;
        let mut moved = String::new();
        let mut is_name = false;
        for step in pointer.split('/').skip(1) {
            let renamed = if is_name { None } else { self.rename(step, place) };
            moved.extend(["/", renamed.unwrap_or(step)]);
            place = place.pointer(&format!("/{step}"))?;
            is_name = !is_name && holds(step) == Holds::NamedSchemas;
        }
        Some(moved)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_follow_the_schema_and_all_else_stays_as_written() {
        let rows = [
            (r#"{"maximum":1.10,"default":{"$ref":"a"}}"#, r#"{"maximum":1.10,"default":{"$ref":"a"}}"#),
            (r##"{"items":{"$ref":"#"}}"##, r##"{"items":{"$ref":"#/h"}}"##),
            (r##"{"$ref":"#/$defs/a%20b","$defs":{"a b":{}}}"##, r##"{"$ref":"#/h/$defs/a%20b","$defs":{"a b":{}}}"##),
            (r##"{"$ref":"#n","not":{"$anchor":"n"}}"##, r##"{"$ref":"#/h/not","not":{"$anchor":"n"}}"##),
            (r##"{"$id":"urn:a","not":{"$ref":"urn:a#"}}"##, r##"{"x-id":"urn:a","not":{"$ref":"#/h"}}"##),
            (r##"{"$ref":"#/gone"}"##, r##"{"x-unresolved-ref":"#/gone"}"##),
            (r##"{"items":[{},{"$ref":"#/items/0"}]}"##, r##"{"prefixItems":[{},{"$ref":"#/h/prefixItems/0"}]}"##),
            (r#"{"properties":{"$ref":{},"items":[]}}"#, r#"{"properties":{"$ref":{},"items":[]}}"#),
        ];
        for (schema, expected) in rows {
            assert_eq!(relocate(Json::parse(schema).unwrap(), "#/h"), expected);
        }
    }
}
