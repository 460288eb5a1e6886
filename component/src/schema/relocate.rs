//! Moves a tool's schema into an OpenAPI document. It is copied as text, with only the changes that
//! keep its meaning there.
//!
//! Open WebUI reads it too, and knows less than JSON Schema: no schema that is `true`, no reference through a list, and no
//! reference outside the few keywords that it descends into. Each of those gets an equal form that it does know.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

use super::keywords::{Holds, holds};
use crate::{
    json::{Json, Splice, to_string},
    names::encode,
};

/// `schema` is compact, and `home` is its new place, such as `#/components/schemas/NAME`.
/// Gives it first, and then any further models that it needs. Each has the ending that its name adds to `home`.
pub fn relocate(schema: Json, home: &str) -> Vec<(String, String)> {
    let mut mover = Relocator {
        root: schema,
        home,
        anchors: BTreeMap::new(),
        targets: BTreeMap::new(),
        hoisted: Vec::new(),
        inlining: Vec::new(),
        room: MAX_COPIED_BYTES,
    };
    if ["$anchor", "\"$id\":\"#"].iter().any(|mark| schema.as_str().contains(mark)) {
        mover.find_anchors(schema, "");
    }
    let mut models = vec![(String::new(), mover.text_of(schema, true))];
    while let Some(&target) = mover.hoisted.get(models.len() - 1) {
        models.push((format!(".part{}", models.len()), mover.text_of(target, true)));
    }
    models
}

/// The keywords whose references Open WebUI follows, and those that it reaches only by a reference.
const FOLLOWED: [&str; 7] = ["properties", "items", "anyOf", "oneOf", "allOf", "$defs", "definitions"];
const MAX_COPIED_BYTES: usize = 64 << 10;
const MAX_INLINING_DEPTH: usize = 4;

struct Relocator<'a> {
    root: Json<'a>,
    home: &'a str,
    /// The pointers that `#name` references stand for.
    anchors: BTreeMap<String, String>,
    /// The references met so far, and their new forms.
    targets: BTreeMap<String, Option<String>>,
    /// The targets that become models of their own.
    hoisted: Vec<Json<'a>>,
    /// The references whose targets are being copied in.
    inlining: Vec<String>,
    room: usize,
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

    fn text_of(&mut self, schema: Json<'a>, is_followed: bool) -> String {
        self.schema(schema, is_followed).unwrap_or_else(|| schema.as_str().into())
    }

    /// The schema's new text, if that differs.
    fn schema(&mut self, schema: Json<'a>, is_followed: bool) -> Option<String> {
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
                    Some(_)
                        if !is_followed
                            && schema.get("allOf").is_none()
                            && let Some(copy) = self.inlined(fragment) =>
                    {
                        if schema.children().count() == 1 {
                            return Some(copy);
                        }
                        splice.replace(key, r#""allOf""#);
                        splice.replace(child.value, &format!("[{copy}]"));
                    }
                    Some(moved) => splice.replace(child.value, &to_string(&moved)),
                    // One reference to nowhere would make the whole document invalid.
                    None => splice.replace(key, r#""x-unresolved-ref""#),
                }
            }
            let descends = FOLLOWED.contains(&self.rename(&keyword, schema).unwrap_or(&keyword));
            for (_, inner) in within(&keyword, child.value) {
                let text = match inner.as_str() {
                    "true" if descends => Some("{}".into()),
                    "false" if descends => Some(r#"{"not":{}}"#.into()),
                    _ => self.schema(inner, is_followed && descends),
                };
                if let Some(text) = text {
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

    fn pointer_of(&self, fragment: &str) -> String {
        self.anchors.get(fragment).cloned().unwrap_or_else(|| percent_decode_str(fragment).decode_utf8_lossy().into())
    }

    /// `None` for a target that holds itself, or that there is no room for.
    fn copy_of(&mut self, fragment: &str) -> Option<Json<'a>> {
        let target = self.root.pointer(&self.pointer_of(fragment)).filter(|target| target.is_object())?;
        self.room = self.room.checked_sub(target.as_str().len())?;
        Some(target)
    }

    fn inlined(&mut self, fragment: &str) -> Option<String> {
        let is_open = fragment.is_empty()
            || self.inlining.len() == MAX_INLINING_DEPTH
            || self.inlining.iter().any(|open| open == fragment);
        // A copy would repeat an anchor.
        let target = (!is_open && self.anchors.is_empty()).then(|| self.copy_of(fragment)).flatten()?;
        self.inlining.push(fragment.into());
        let copy = self.text_of(target, false);
        self.inlining.pop();
        Some(copy)
    }

    fn target(&mut self, fragment: &str) -> Option<String> {
        let pointer = self.pointer_of(fragment);
        let passes_list =
            || pointer.match_indices('/').any(|(at, _)| self.root.pointer(&pointer[..at]).is_some_and(Json::is_array));
        if !self.targets.contains_key(fragment)
            && passes_list()
            && let Some(target) = self.copy_of(fragment)
        {
            self.hoisted.push(target);
            self.targets.insert(fragment.into(), Some(format!("{}.part{}", self.home, self.hoisted.len())));
        }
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
            (r##"{"items":[{},{"$ref":"#/items/0"}]}"##, r##"{"prefixItems":[{},{}]}"##),
            (r#"{"properties":{"a":true},"items":false}"#, r#"{"properties":{"a":{}},"items":{"not":{}}}"#),
            (r##"{"anyOf":[{},{"$ref":"#/anyOf/0"}]}"##, r##"{"anyOf":[{},{"$ref":"#/h.part1"}]}"##),
            (
                r##"{"additionalProperties":{"$ref":"#/$defs/a","title":"t"},"$defs":{"a":{"type":"null"}}}"##,
                r#"{"additionalProperties":{"allOf":[{"type":"null"}],"title":"t"},"$defs":{"a":{"type":"null"}}}"#,
            ),
            (r#"{"properties":{"$ref":{},"items":[]}}"#, r#"{"properties":{"$ref":{},"items":[]}}"#),
        ];
        for (schema, expected) in rows {
            assert_eq!(relocate(Json::parse(schema).unwrap(), "#/h")[0].1, expected);
        }
    }
}
