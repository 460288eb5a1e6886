//! Parses what a caller pasted: an entry, or another client's whole config.

use mcpo_tools_shared::{Code, Result};
use serde_json::Value;
use toml::de::{DeTable, DeValue};

use super::{decode::Decoded, lenient::Source, tree};
use crate::{
    config::strings::Object,
    limits::{self, NESTING},
};

/// Also takes what comes along when text is copied from a README: a byte order mark, a code fence,
/// or a member without the braces around it.
pub fn parse_pasted(text: &str, what: &str) -> Result<Value> {
    limits::check_input(what, text)?;
    let decoded = Decoded::new(text.as_bytes(), Code::InvalidJson)?;
    let source = Source { what, ..decoded.source() };
    let tree = match tree::parse(source) {
        Ok(tree) => tree,
        Err(error) => {
            let braced = format!("{{{}\n}}", source.text);
            tree::parse(Source { text: &braced, ..source }).map_err(|_| error)?
        }
    };
    if let Some(ambiguity) = tree.ambiguity {
        return Err(Code::InvalidJson.because(ambiguity));
    }
    tree.value.ok_or_else(|| source.error_at("is empty", 0))
}

/// Parses JSON, TOML or YAML.
pub fn parse_foreign(text: &str) -> Result<Value> {
    let what = "the config text";
    limits::check_input(what, text)?;
    let decoded = Decoded::new(text.as_bytes(), Code::InvalidJson)?;
    let source = Source { what, ..decoded.source() };
    let start = source.text.trim_start();
    let could_be_toml = !start.is_empty() && !start.starts_with(['{', '/']);
    match parse_pasted(text, what) {
        Err(error) if could_be_toml && error.code != Code::TooLarge => {
            if looks_like_yaml(source.text) {
                parse_yaml(source.text, what)
            } else {
                parse_toml(source)
            }
        }
        parsed => parsed,
    }
}

/// Whether the text has nothing but white space and JSON's comments.
pub fn is_blank(text: &str) -> bool {
    let decoded = Decoded::new(text.as_bytes(), Code::InvalidJson);
    decoded.and_then(|decoded| decoded.source().to_strict(&mut |_| {})).is_ok_and(|strict| strict.json.is_none())
}

/// By its first line that says anything, which in TOML is a table's name or has `=` after its key.
fn looks_like_yaml(text: &str) -> bool {
    let first = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or_default();
    let key = first.split_once(':').map(|(key, _)| key);
    first.starts_with("---") || first.starts_with("%YAML") || key.is_some_and(|key| !key.contains(['=', '[']))
}

/// As in YAML 1.2, `no` and `on` are text.
pub fn parse_yaml(text: &str, what: &str) -> Result<Value> {
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_str_with_options(text, options)
        .map_err(|error| Code::InvalidJson.because(format!("{what} is not valid YAML: {error}")))
}

fn parse_toml(source: Source) -> Result<Value> {
    let table = DeTable::parse(source.text).map_err(|error| {
        let at = error.span().map_or(0, |span| span.start);
        source.error_at(&format!("is neither JSON nor TOML: {}", error.message()), at)
    })?;
    let table = DeValue::Table(table.into_inner());
    let Some(value) = from_toml(&table, NESTING) else {
        // Dotted keys nest past the parser's own limit, and dropping that many levels overflows the stack.
        std::mem::forget(table);
        return Err(limits::too_deep(source.what));
    };
    Ok(value)
}

/// `None` if the value has more than `levels` levels.
fn from_toml(value: &DeValue, levels: usize) -> Option<Value> {
    let inner = |value| from_toml(value, levels.checked_sub(1)?);
    Some(match value {
        DeValue::String(text) => text.as_ref().into(),
        DeValue::Boolean(flag) => (*flag).into(),
        DeValue::Integer(number) => {
            i64::from_str_radix(number.as_str(), number.radix()).map_or(number.as_str().into(), Value::from)
        }
        DeValue::Float(number) => number.as_str().parse().map_or(number.as_str().into(), Value::Number),
        DeValue::Datetime(time) => time.to_string().into(),
        DeValue::Array(items) => items.iter().map(|item| inner(item.get_ref())).collect::<Option<_>>()?,
        DeValue::Table(table) => {
            let mut members = Object::new();
            for (key, value) in table {
                members.insert(key.get_ref().to_string(), inner(value.get_ref())?);
            }
            members.into()
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_comes_along_from_a_readme_is_ignored() {
        for text in ["```json\n{\"a\": {}}\n```", "\"a\": {}, // one", "\u{feff}{\"a\": {},}\r\n"] {
            assert_eq!(parse_pasted(text, "it").unwrap(), json!({ "a": {} }), "{text}");
        }
    }

    #[test]
    fn an_error_names_the_cause_and_the_place() {
        let message = |text| parse_pasted(text, "it").unwrap_err().message;
        assert!(message("{\n \"a\": “b”}").ends_with("(U+201C) at line 2, column 7"));
        assert!(message("{\"a\": 1,\n\"a\": 2}").ends_with("\"a\" twice at line 2, column 1"));
    }
}
