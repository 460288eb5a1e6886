//! Changes a text so that it holds a new value, and touches nothing that is the same.

use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstObject, CstRootNode},
};
use serde_json::Value;

use super::{lenient::Source, tree};
use crate::config::strings::Object;

/// The syntax tree takes about a hundred times the size of its text.
pub const MAX_BYTES: usize = 4 << 20;

/// `old` is the value of the source. `None` if the source is too large, or if the result would not read back as `new`.
pub fn rewrite(source: Source, old: &Value, new: &Value) -> Option<String> {
    restore(source, old, new, &[])
}

/// As [`rewrite`]. A new member that one of the `earlier` texts has is written as it stood there, with its comments.
pub fn restore(source: Source, old: &Value, new: &Value, earlier: &[&str]) -> Option<String> {
    if source.text.len() > MAX_BYTES {
        return None;
    }
    let earlier: Vec<_> =
        earlier.iter().filter_map(|text| CstRootNode::parse(text, &ParseOptions::default()).ok()).collect();
    let earlier: Vec<_> = earlier.iter().filter_map(CstRootNode::object_value).collect();
    let root = CstRootNode::parse(source.text, &ParseOptions::default()).ok()?;
    update(&root.object_value_or_set(), old.as_object().unwrap_or(&Object::new()), new.as_object()?, &earlier);
    let text = root.to_string();
    let reread = tree::parse(Source { text: &text, ..source }).ok()?;
    (reread.ambiguity.is_none() && reread.value.as_ref() == Some(new)).then_some(text)
}

fn update(object: &CstObject, old: &Object, new: &Object, earlier: &[CstObject]) {
    for name in old.keys().filter(|name| !new.contains_key(*name)) {
        while let Some(member) = object.get(name) {
            member.remove();
        }
    }
    for (name, value) in new.iter().filter(|(name, value)| old.get(*name) != Some(value)) {
        match (object.get(name), old.get(name), value) {
            (Some(_), Some(Value::Object(old)), Value::Object(new)) => {
                let earlier: Vec<_> = earlier.iter().filter_map(|object| object.object_value(name)).collect();
                update(&object.object_value_or_set(name), old, new, &earlier)
            }
            (Some(member), ..) => member.set_value(input(value)),
            (None, ..) => {
                let mut written = earlier.iter().filter_map(|object| object.get(name)?.value());
                // The crate writes a `Number`'s text verbatim, so any earlier value can be passed as one.
                let same = written.find(|node| node.to_serde_value().as_ref() == Some(value));
                object.append(name, same.map_or_else(|| input(value), |node| CstInputValue::Number(node.to_string())));
            }
        }
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(name, value)| (name.clone(), input(value))).collect())
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing;
    use mcpo_tools_shared::Code;

    fn rewritten(text: &str, old: &Value, new: &Value) -> Option<String> {
        rewrite(Source { text, what: "it", invalid: Code::InvalidJson }, old, new)
    }

    #[test]
    fn only_the_changed_value_is_touched() {
        let text = "{\r\n\t\"a\":[1,  2], // kept\r\n\t\"b\": { /* too */ \"c\": 1, },\r\n}";
        let [old, new] = [1, 2].map(|c| json!({ "a": [1, 2], "b": { "c": c } }));
        assert_eq!(rewritten(text, &old, &new).unwrap(), text.replace("\"c\": 1", "\"c\": 2"));
    }

    proptest! {
        #![proptest_config(testing::config())]

        #[test]
        fn any_value_can_replace_any_other(old in testing::json(), new in testing::json()) {
            let [old, new] = [old, new].map(|value| json!({ "a": value }));
            let text = format!("{old:#}");
            prop_assert!(rewritten(&text, &old, &new).is_some());
        }
    }
}
