//! What mcpo does with a value of the wrong type: the conversions of pydantic's lax mode, and its
//! names and words for the rest.

use super::branch::Kind;
use crate::json::Json;

/// pydantic's `type` and `msg` for a value that should be an object with named members.
pub const NOT_A_MODEL: (&str, &str) =
    ("model_attributes_type", "Input should be a valid dictionary or object to extract fields from");

/// The value as JSON of the `wanted` kind, if it can stand for one.
pub fn convert(value: Json, wanted: Kind) -> Option<String> {
    let text = value.text().unwrap_or(value.as_str().into());
    match (Kind::of(value), wanted) {
        (Kind::String, Kind::Integer) => integer(&text),
        // Such as 3.0, which some servers would take for a float.
        (Kind::Integer, Kind::Integer) => integer(&text).or_else(|| Some(format!("{:.0}", text.parse::<f64>().ok()?))),
        (Kind::String, Kind::Number) => number(&text),
        (Kind::String, Kind::Boolean) => boolean(&text.to_lowercase()),
        (Kind::Integer, Kind::Boolean) => boolean(&integer(&text)?),
        (Kind::Boolean, Kind::Integer | Kind::Number) => Some(if text == "true" { "1" } else { "0" }.into()),
        _ => None,
    }
}

fn boolean(text: &str) -> Option<String> {
    match text {
        "1" | "on" | "t" | "true" | "y" | "yes" => Some("true".into()),
        "0" | "off" | "f" | "false" | "n" | "no" => Some("false".into()),
        _ => None,
    }
}

/// As text throughout, so that a long one keeps its digits.
fn integer(text: &str) -> Option<String> {
    let text = text.trim().replace('_', "");
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    let digits = whole.strip_prefix(['+', '-']).unwrap_or(whole);
    if digits.is_empty()
        || !digits.bytes().all(|byte| byte.is_ascii_digit())
        || fraction.bytes().any(|byte| byte != b'0')
    {
        return None;
    }
    Some(match digits.trim_start_matches('0') {
        "" => "0".into(),
        digits if whole.starts_with('-') => format!("-{digits}"),
        digits => digits.into(),
    })
}

fn number(text: &str) -> Option<String> {
    let parsed = text.trim().replace('_', "").parse::<f64>().ok().filter(|number| number.is_finite())?;
    match Json::parse(text) {
        Ok(as_written) => Some(as_written.as_str().into()),
        Err(_) => Some(integer(text).unwrap_or_else(|| parsed.to_string())),
    }
}

/// pydantic's `type` and `msg`.
pub fn complaint(given: Kind, wanted: Kind) -> (&'static str, &'static str) {
    match (wanted, given) {
        (Kind::Integer, Kind::String) => {
            ("int_parsing", "Input should be a valid integer, unable to parse string as an integer")
        }
        (Kind::Integer, Kind::Number) => {
            ("int_from_float", "Input should be a valid integer, got a number with a fractional part")
        }
        (Kind::Integer, _) => ("int_type", "Input should be a valid integer"),
        (Kind::Number, Kind::String) => {
            ("float_parsing", "Input should be a valid number, unable to parse string as a number")
        }
        (Kind::Number, _) => ("float_type", "Input should be a valid number"),
        (Kind::Boolean, Kind::String | Kind::Integer) => {
            ("bool_parsing", "Input should be a valid boolean, unable to interpret input")
        }
        (Kind::Boolean, _) => ("bool_type", "Input should be a valid boolean"),
        (Kind::String, _) => ("string_type", "Input should be a valid string"),
        (Kind::Array, _) => ("list_type", "Input should be a valid list"),
        (Kind::Object, _) => ("dict_type", "Input should be a valid dictionary"),
        (Kind::Null, _) => ("none_required", "Input should be None"),
    }
}
