//! JSON as people write it: with comments and trailing commas.

use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions, ast, errors::ParseErrorKind};
use serde_json::{Map, Value};

use crate::{
    error::{Code, Error, Result},
    limits::{self, NESTING},
    text::quote,
};

/// Other liberties would be guesses: a missing comma may be a missing quote.
const OPTIONS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

#[derive(Default)]
pub struct Document {
    /// `None` for a text of only white space and comments.
    pub value: Option<Value>,
    pub had_comments: bool,
    /// Describes the first key that an object has twice with different values.
    pub ambiguity: Option<String>,
}

/// Errors name `what` and have the code `invalid`. They never quote the text, which holds secrets.
pub fn parse(text: &str, what: &str, invalid: Code) -> Result<Document> {
    let collect = CollectOptions { comments: CommentCollectionStrategy::Separate, tokens: false };
    let parsed = jsonc_parser::parse_to_ast(text, &collect, &OPTIONS).map_err(|error| match error.kind() {
        ParseErrorKind::NestingDepthExceeded => limits::too_deep(what),
        kind => {
            let at = error.range().start;
            // Curly quotes and invisible characters look right in an editor.
            let odd = text.get(at..).and_then(|rest| rest.chars().next()).filter(|c| !c.is_ascii() || *c == '\0');
            let odd = odd.map(|c| format!(" (U+{:04X})", u32::from(c))).unwrap_or_default();
            located(invalid, &format!("{what} is not valid JSON: {kind}{odd}"), text, at)
        }
    })?;
    let mut repeated = None;
    let value = parsed.value.map(|value| convert(value, NESTING, &mut repeated).ok_or_else(|| limits::too_deep(what)));
    Ok(Document {
        value: value.transpose()?,
        had_comments: parsed.comments.is_some_and(|comments| !comments.is_empty()),
        ambiguity: repeated.map(|(key, at): (String, _)| {
            located(invalid, &format!("{what} has the key {} twice", quote(&key)), text, at).message
        }),
    })
}

/// Also takes what comes along when text is copied from a README: a byte order mark, a code fence,
/// or a member without the braces around it.
pub fn parse_pasted(text: &str, what: &str) -> Result<Value> {
    limits::check_input(what, text)?;
    let text = unfenced(text);
    let fragment = || parse(&format!("{{{text}\n}}"), what, Code::InvalidJson).ok();
    let document = parse(text, what, Code::InvalidJson).or_else(|error| fragment().ok_or(error))?;
    match document {
        Document { ambiguity: Some(ambiguity), .. } => Err(Code::InvalidJson.because(ambiguity)),
        Document { value: Some(value), .. } => Ok(value),
        _ => Err(located(Code::InvalidJson, &format!("{what} is empty"), text, 0)),
    }
}

pub fn unfenced(text: &str) -> &str {
    let text = text.trim_start_matches('\u{feff}');
    let fenced = text.trim().strip_prefix("```").and_then(|text| text.strip_suffix("```"));
    fenced.map_or(text, |text| text.trim_start_matches(|c: char| c.is_ascii_alphanumeric()))
}

/// An error at a byte offset of `text`.
pub fn located(code: Code, problem: &str, text: &str, at: usize) -> Error {
    let before = text.get(..at).unwrap_or(text);
    let line = before.matches('\n').count() + 1;
    let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
    code.because(format!("{problem} at line {line}, column {column}")).with("line", line).with("column", column)
}

/// `None` if the value has more than `levels` levels.
fn convert(value: ast::Value, levels: usize, repeated: &mut Option<(String, usize)>) -> Option<Value> {
    match value {
        ast::Value::Array(array) => {
            let levels = levels.checked_sub(1)?;
            array.elements.into_iter().map(|item| convert(item, levels, repeated)).collect()
        }
        ast::Value::Object(object) => {
            let (mut members, levels) = (Map::new(), levels.checked_sub(1)?);
            for member in object.properties {
                let (key, value) = (member.name.into_string(), convert(member.value, levels, repeated)?);
                if members.get(&key).is_some_and(|earlier| *earlier != value) {
                    repeated.get_or_insert((key.clone(), member.range.start));
                }
                members.insert(key, value);
            }
            Some(members.into())
        }
        scalar => Some(scalar.into()),
    }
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
