//! Compares a server's tools with the definitions that were approved.

use std::{borrow::Cow, collections::BTreeMap};

use serde_json::Value;

use crate::{
    internal::Change,
    json::{Json, to_string},
};

/// All that a model may be shown of a tool, beside its name.
const PINNED: [&str; 5] = ["title", "description", "annotations", "inputSchema", "outputSchema"];

/// A JSON object of each tool's name and definition.
pub struct Definitions<'a>(BTreeMap<Cow<'a, str>, Json<'a>>);

/// The text of [`Definitions`] for the items of `tools/list`. Of two with one name, the first counts.
pub fn write<'a>(tools: impl Iterator<Item = Json<'a>>) -> String {
    let mut members = BTreeMap::new();
    for tool in tools {
        let Some(name) = tool.text_at("name").filter(|name| !name.is_empty()) else { continue };
        members.entry(to_string(&name)).or_insert_with(|| definition(tool));
    }
    let members: Vec<_> = members.iter().map(|(name, definition)| format!("{name}:{definition}")).collect();
    format!("{{{}}}", members.join(","))
}

fn definition(tool: Json) -> String {
    let part = |key| Some(format!(r#""{key}":{}"#, tool.get(key).filter(|part| part.as_str() != "null")?.as_str()));
    format!("{{{}}}", PINNED.into_iter().filter_map(part).collect::<Vec<_>>().join(","))
}

impl<'a> Definitions<'a> {
    /// Text that is damaged has no definitions, so it approves nothing.
    pub fn read(text: &'a str) -> Self {
        Self(Json::parse(text).unwrap_or(Json::NULL).members().collect())
    }

    pub fn read_all(texts: &'a [String]) -> Vec<Self> {
        texts.iter().map(|text| Self::read(text)).collect()
    }

    /// The tools that none of `approved` has as they are now, each with its first approved definition and its current one.
    pub fn changed_from(&self, approved: &[Self]) -> impl Iterator<Item = (&str, Option<Json<'a>>, Json<'a>)> {
        self.0.iter().filter_map(move |(name, now)| {
            let known = || approved.iter().filter_map(|definitions| definitions.0.get(name).copied());
            known().all(|before| !is_same(before, *now)).then(|| (&**name, known().next(), *now))
        })
    }
}

/// Spacing, escapes and the order of keys are no change.
fn is_same(a: Json, b: Json) -> bool {
    a.as_str() == b.as_str() || matches!((a.to_value(), b.to_value()), (Ok(a), Ok(b)) if a == b)
}

/// Each changed tool, before and after, laid out for a comparison of lines.
pub fn changes(approved: &[String], seen: &str) -> Vec<Change> {
    let approved = Definitions::read_all(approved);
    let seen = Definitions::read(seen);
    let change = |(tool, before, now): (&str, Option<Json>, Json)| Change {
        tool: tool.into(),
        before: before.map(lay_out),
        after: lay_out(now),
    };
    seen.changed_from(&approved).map(change).collect()
}

fn lay_out(definition: Json) -> String {
    let mut text = String::new();
    for (key, part) in definition.members() {
        let shown = match part.to_value() {
            Ok(Value::String(prose)) => prose,
            Ok(mut value) => {
                value.sort_all_objects();
                format!("{value:#}")
            }
            Err(_) => part.as_str().into(),
        };
        text += &format!("{key}:\n  {}\n", shown.replace('\n', "\n  "));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(list: &str) -> String {
        write(Json::parse(list).unwrap().children().map(|child| child.value))
    }

    #[test]
    fn only_what_a_model_would_see_differently_is_a_change() {
        let approved =
            written(r#"[{"name":"a","description":"é","inputSchema":{"x":1,"y":2}},{"name":"b"},{"name":"gone"}]"#);
        let seen = written(
            r#"[{"_meta":1,"inputSchema":{"y":2, "x":1},"description":"\u00e9","name":"a"},
                {"name":"b","annotations":{"readOnlyHint":true}},{"name":"b"},{"name":"c","description":"x\ny"}]"#,
        );
        let found = changes(std::slice::from_ref(&approved), &seen);
        assert_eq!(found.iter().map(|change| &change.tool).collect::<Vec<_>>(), ["b", "c"]);
        assert_eq!((&found[1].before, found[1].after.as_str()), (&None, "description:\n  x\n  y\n"));
        assert_eq!(changes(&[approved[..20].into()], &approved).len(), 3);
        assert!(changes(&[approved, seen.clone()], &seen).is_empty());
    }
}
