//! Finds the arguments that are outside an enum, a bound or a pattern. The server is the judge of
//! those, so this only explains a call that it has refused.

use regex_lite::Regex;
use serde_json::Value;

use super::{
    branch::{Branch, Kind},
    path::Path,
    shape::Shape,
};
use crate::{json::Json, text::shorten};

const MAX_OBJECTIONS: usize = 5;
const MAX_RULE_CHARS: usize = 600;
/// Each value is held against the schema afresh, so a huge input is only looked at in part.
const MAX_VALUES: usize = 10_000;

/// Each is like `count must be at least 1 and at most 77`.
pub fn objections(arguments: Json, schema: &Value) -> Vec<String> {
    let mut search = Search { found: Vec::new(), values: 0 };
    search.visit(arguments, &Shape::root(schema), &Path::Root);
    search.found
}

struct Search {
    found: Vec<String>,
    values: usize,
}

impl Search {
    fn visit(&mut self, value: Json, shape: &Shape, path: &Path) {
        self.values += 1;
        if shape.is_free || self.found.len() == MAX_OBJECTIONS || self.values > MAX_VALUES {
            return;
        }
        let kind = Kind::of(value);
        let allowed: Option<Vec<_>> = shape.allowing(kind).map(|branch| broken_rules(value, branch)).collect();
        if let Some(allowed) = allowed.filter(|allowed| !allowed.is_empty()) {
            self.found.push(format!("{} must be {}", path.spell(), shorten(&allowed.join(", or "), MAX_RULE_CHARS)));
        } else if kind == Kind::Array {
            for (index, item) in value.children().enumerate() {
                self.visit(item.value, shape.item(index), &Path::Item(path, index));
            }
        } else {
            for (name, member) in value.members() {
                if let Some(member_shape) = shape.member(&name) {
                    self.visit(member, &member_shape, &Path::Member(path, &name));
                }
            }
        }
    }
}

/// All of the branch's rules for this kind of value, in words, if the value breaks one.
fn broken_rules(value: Json, branch: &Branch) -> Option<String> {
    let mut rules = Vec::new();
    let choices = branch.get("enum").and_then(Value::as_array).map(Vec::as_slice);
    if let Some(choices) = choices.or(branch.get("const").map(std::slice::from_ref)) {
        let spelt: Vec<_> = choices.iter().map(Value::to_string).collect();
        let holds = spelt.iter().any(|choice| Json::parse(choice).is_ok_and(|choice| choice.same_as(value)));
        rules.push((holds, format!("{}{}", if spelt.len() > 1 { "one of " } else { "" }, spelt.join(", "))));
    }
    let mut bound = |keyword, measure: f64, holds: fn(&f64, &f64) -> bool, words: &str, unit: &str| {
        if let Some(limit) = branch.get(keyword).filter(|limit| limit.is_number()) {
            rules.push((limit.as_f64().is_none_or(|limit| holds(&measure, &limit)), format!("{words} {limit}{unit}")));
        }
    };
    if let Ok(number) = value.as_str().parse() {
        bound("minimum", number, f64::ge, "at least", "");
        bound("exclusiveMinimum", number, f64::gt, "over", "");
        bound("maximum", number, f64::le, "at most", "");
        bound("exclusiveMaximum", number, f64::lt, "under", "");
    } else if value.is_array() {
        let count = value.children().count() as f64;
        bound("minItems", count, f64::ge, "at least", " items long");
        bound("maxItems", count, f64::le, "at most", " items long");
    } else if let Some(text) = value.text() {
        let count = text.chars().count() as f64;
        bound("minLength", count, f64::ge, "at least", " characters long");
        bound("maxLength", count, f64::le, "at most", " characters long");
        if let Some(pattern) = branch.get("pattern").and_then(Value::as_str) {
            let holds = Regex::new(pattern).ok().is_none_or(|regex| regex.is_match(&text));
            rules.push((holds, format!("a match for {pattern}")));
        }
    }
    let is_broken = rules.iter().any(|(holds, _)| !holds);
    is_broken.then(|| rules.into_iter().map(|(_, words)| words).collect::<Vec<_>>().join(" and "))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_is_outside_its_rules_is_named() {
        let schema = json!({ "properties": {
            "size": { "enum": ["small", "large"] },
            "counts": { "items": { "type": "integer", "minimum": 1, "maximum": 77 } },
            "id": { "anyOf": [{ "type": "string", "pattern": "^[A-Z]+$" }, { "type": "null" }] },
        } });
        let found = |text| objections(Json::parse(text).unwrap(), &schema);
        assert_eq!(found(r#"{"size":"small","counts":[1,77],"id":null}"#), [""; 0]);
        let expected = [
            r#"size must be one of "small", "large""#,
            "counts[1] must be at least 1 and at most 77",
            "id must be a match for ^[A-Z]+$",
        ];
        assert_eq!(found(r#"{"size":"big","counts":[1,78],"id":"a"}"#), expected);
    }
}
