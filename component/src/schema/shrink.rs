//! Shrinks a schema by structure: long descriptions and deep detail go first, and the top-level
//! property names, their types and `required` go last.

use serde_json::{Map, Value};

use super::keywords::{Holds, TRUNCATED, holds, required};
use crate::{
    json::{Compact, size},
    text::shorten,
};

/// How much of a schema to keep.
#[derive(Clone, Copy)]
struct Detail {
    /// Levels of properties.
    levels: usize,
    /// Characters of each description.
    description: usize,
    /// Characters of each `default`, `enum` or other datum.
    data: usize,
}

const fn detail(levels: usize, description: usize, data: usize) -> Detail {
    Detail { levels, description, data }
}

const LADDER: [Detail; 9] = [
    detail(12, 600, 2000),
    detail(6, 200, 600),
    detail(4, 100, 300),
    detail(3, 60, 200),
    detail(2, 60, 200),
    detail(2, 0, 100),
    detail(1, 60, 100),
    detail(1, 0, 40),
    detail(1, 0, 0),
];

/// The schema within `budget` characters, and whether that cost anything. A budget too small even
/// for the mark gives null.
pub fn shrink(schema: Option<Value>, budget: usize) -> (Compact<'static>, bool) {
    let text = Compact::of(&schema);
    match schema {
        Some(whole) if !text.json().fits(budget) => (Compact::of(&most_that_fits(&whole, budget)), true),
        _ => (text, false),
    }
}

fn most_that_fits(whole: &Value, budget: usize) -> Option<Value> {
    let fits = |schema: &Value| size(schema) <= budget;
    for detail in LADDER {
        let pruned = marked(prune(whole, detail));
        if fits(&pruned) {
            return Some(pruned);
        }
    }
    let bare = prune(whole, detail(1, 0, 0));
    let counts: Vec<_> = (0..=bare["properties"].as_object().map_or(0, Map::len)).collect();
    match counts.partition_point(|count| fits(&first_properties(&bare, *count))) {
        0 => Some(marked(Value::Null)).filter(fits),
        too_many => Some(first_properties(&bare, too_many - 1)),
    }
}

fn marked(schema: Value) -> Value {
    let mut keywords = match schema {
        Value::Object(keywords) => keywords,
        _ => Map::new(),
    };
    keywords.insert(TRUNCATED.into(), true.into());
    keywords.into()
}

fn prune(schema: &Value, detail: Detail) -> Value {
    let keywords = match schema {
        Value::Object(keywords) => keywords,
        Value::Array(schemas) => return schemas.iter().map(|schema| prune(schema, detail)).collect(),
        other => return other.clone(),
    };
    let deeper = detail.levels.checked_sub(1).map(|levels| Detail { levels, ..detail });
    let keep = |keyword: &str, value: &Value| match (keyword, holds(keyword)) {
        ("type", _) => Some(value.clone()),
        ("required", _) => deeper.map(|_| value.clone()),
        ("description", _) if detail.description == 0 => None,
        ("description", _) => Some(shorten(value.as_str()?, detail.description).into()),
        (_, Holds::NamedSchemas) => {
            let named = value.as_object()?;
            let deeper = deeper?;
            Some(named.iter().map(|(name, schema)| (name, prune(schema, deeper))).collect())
        }
        (_, Holds::Schemas) => Some(prune(value, detail)),
        (_, Holds::Data) => (size(value) <= detail.data).then(|| value.clone()),
    };
    keywords.iter().filter_map(|(keyword, value)| Some((keyword, keep(keyword, value)?))).collect()
}

/// The last resort: `count` properties, the required ones first.
fn first_properties(schema: &Value, count: usize) -> Value {
    let required = required(schema);
    let mut properties: Vec<_> = schema["properties"].as_object().into_iter().flatten().collect();
    properties.sort_by_key(|(name, _)| !required.contains(name.as_str()));
    properties.truncate(count);
    let names = properties.iter().map(|(name, _)| name.as_str());
    let kept = [
        ("type", schema["type"].clone()),
        ("properties", properties.iter().map(|(name, schema)| (*name, (*schema).clone())).collect()),
        ("required", names.filter(|name| required.contains(name)).collect()),
    ];
    marked(kept.into_iter().filter(|(keyword, _)| schema.get(keyword).is_some()).collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing;

    #[test]
    fn names_types_and_required_go_last() {
        let deep =
            json!({ "type": "object", "description": "d".repeat(900), "properties": { "x": { "type": "string" } } });
        let schema = Some(json!({ "type": "object", "properties": { "a": deep, "b": deep }, "required": ["b"] }));
        let shrunk = |budget| shrink(schema.clone(), budget).0.to_value().unwrap();
        let properties = json!({ "a": { "type": "object" }, "b": { "type": "object" } });
        let expected = json!({ "type": "object", "properties": properties, "required": ["b"], "_truncated": true });
        assert_eq!(shrunk(120), expected);
        assert_eq!(shrunk(100)["properties"], json!({ "b": { "type": "object" } }));
    }

    proptest! {
        #![proptest_config(testing::config())]

        #[test]
        fn any_schema_fits_any_budget(a in testing::schemas(), b in testing::schemas(), budget in 4..600_usize) {
            let whole = testing::request_schema(&json!({ "A": a, "B": b }));
            let (schema, cut) = shrink(Some(whole.clone()), budget);
            prop_assert!(schema.json().chars() <= budget);
            prop_assert_eq!(cut, schema.to_value().unwrap() != whole);
        }
    }
}
