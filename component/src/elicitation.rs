//! What a person is shown, and what they type: the interface `elicitation` of `wit/internal`.

use mcpo_tools_shared::mask::Masker;
use serde_json::Value;

use crate::{
    internal::FormField,
    json::{Json, to_string},
    text::shorten,
};

const MAX_FIELDS: usize = 200;
const MAX_PROMPT_CHARS: usize = 1000;

/// Compact JSON with no needless escapes, behind which a word could hide. What is no JSON becomes a string.
pub fn mask_arguments(arguments: &str, secrets: &[(String, String)]) -> String {
    let mut shown = String::new();
    match Json::parse(arguments).ok().and_then(Json::compact) {
        Some(compact) => write(compact.json(), &mut shown),
        None => shown = to_string(arguments),
    }
    Masker::named(secrets).mask_json_text(&shown).into_owned()
}

fn write(value: Json, shown: &mut String) {
    if !value.is_object() && !value.is_array() {
        return shown.push_str(&value.text().map_or(value.as_str().into(), |text| to_string(&text)));
    }
    shown.push(if value.is_object() { '{' } else { '[' });
    for (position, child) in value.children().enumerate() {
        shown.extend((position > 0).then_some(','));
        let key = child.key.map(|key| key.text().unwrap_or(key.as_str().into()));
        shown.extend(key.map(|key| to_string(&key) + ":"));
        write(child.value, shown);
    }
    shown.push(if value.is_object() { '}' } else { ']' });
}

fn schema_in(params: &str) -> Json<'_> {
    Json::parse(params).ok().and_then(|params| params.get("requestedSchema")).unwrap_or(Json::NULL)
}

fn properties(schema: Json<'_>) -> impl Iterator<Item = (std::borrow::Cow<'_, str>, Json<'_>)> {
    schema.get("properties").unwrap_or(Json::NULL).members().take(MAX_FIELDS)
}

/// An accepted elicitation's result, with the default of each field that it leaves out.
pub fn with_defaults(params: &str, result: &str) -> String {
    let parsed = Json::parse(result).unwrap_or(Json::NULL);
    let content = parsed.get("content").unwrap_or(Json::NULL);
    let member = |name: &str, value: Json| format!("{}:{}", to_string(name), value.as_str());
    let missing = properties(schema_in(params)).filter(|(name, _)| content.get(name).is_none());
    let defaults: Vec<_> = missing.filter_map(|(name, field)| Some(member(&name, field.get("default")?))).collect();
    if defaults.is_empty() {
        return result.into();
    }
    let content: Vec<_> = content.members().map(|(name, value)| member(&name, value)).chain(defaults).collect();
    let others = parsed.members().filter(|(name, _)| name != "content").map(|(name, value)| member(&name, value) + ",");
    format!(r#"{{{}"content":{{{}}}}}"#, others.collect::<String>(), content.join(",")).replace(['\n', '\r'], " ")
}

/// The values that a field, or each item of it, is limited to.
fn choices(field: &Value) -> Vec<&str> {
    let field = if field["type"] == "array" { &field["items"] } else { field };
    let listed = ["enum", "oneOf", "anyOf"].iter().filter_map(|key| field[key].as_array()).flatten();
    listed.filter_map(|choice| choice.as_str().or(choice["const"].as_str())).collect()
}

fn is_required(schema: Json, name: &str) -> bool {
    schema.get("required").is_some_and(|names| names.children().any(|item| item.value.text().as_deref() == Some(name)))
}

/// The fields of an elicitation's form, for a terminal.
pub fn form_fields(params: &str) -> Vec<FormField> {
    let schema = schema_in(params);
    let describe = |(name, field): (std::borrow::Cow<str>, Json)| {
        let field = field.to_value().unwrap_or_default();
        let mut call_context = Vec::from_iter(field["description"].as_str().map(String::from));
        call_context.extend(Some(choices(&field).join(" | ")).filter(|choices| !choices.is_empty()));
        call_context.extend(match field["type"].as_str() {
            Some("boolean") => Some("yes or no".into()),
            Some("array") => Some("several, with commas".into()),
            _ => None,
        });
        call_context.extend(match field.get("default") {
            Some(default) => Some(format!("default {default}")),
            None => is_required(schema, &name).then(|| "required".into()),
        });
        let call_context =
            if call_context.is_empty() { String::new() } else { format!(" ({})", call_context.join("; ")) };
        let prompt = format!("{}{call_context}", field["title"].as_str().unwrap_or(&name));
        FormField { prompt: shorten(&prompt, MAX_PROMPT_CHARS), name: name.into() }
    };
    properties(schema).map(describe).collect()
}

/// The JSON value of what was typed for a field. `None` leaves the field out, and the error says what it takes.
pub fn read_field(params: &str, name: &str, typed: &str) -> Result<Option<String>, String> {
    let schema = schema_in(params);
    let word = typed.trim();
    let field = properties(schema).find(|(key, _)| key == name).and_then(|(_, field)| field.to_value().ok());
    let field = field.unwrap_or_default();
    if word.is_empty() {
        let is_needed = is_required(schema, name) && field.get("default").is_none();
        return if is_needed { Err("This one is required.".into()) } else { Ok(None) };
    }
    let allowed = choices(&field);
    let choose = |word: &str| match allowed.iter().find(|choice| choice.eq_ignore_ascii_case(word.trim())) {
        Some(choice) => Ok(to_string(choice)),
        None if allowed.is_empty() => Ok(to_string(word)),
        None => Err(format!("Choose among {}.", allowed.join(", "))),
    };
    Ok(Some(match field["type"].as_str() {
        Some("boolean") => match word.to_lowercase().as_str() {
            "y" | "yes" | "true" => "true".into(),
            "n" | "no" | "false" => "false".into(),
            _ => return Err("Type yes or no.".into()),
        },
        Some(kind @ ("integer" | "number")) => number(word, &field, kind == "integer")?,
        Some("array") => format!("[{}]", word.split(',').map(choose).collect::<Result<Vec<_>, _>>()?.join(",")),
        _ => choose(typed)?,
    }))
}

fn number(word: &str, field: &Value, is_whole: bool) -> Result<String, String> {
    let value = serde_json::from_str::<f64>(word).ok().filter(|_| !(is_whole && word.contains(['.', 'e', 'E'])));
    let value = value.ok_or(if is_whole { "Type a whole number." } else { "Type a number, such as 2.5." })?;
    match (field["minimum"].as_f64(), field["maximum"].as_f64()) {
        (Some(least), _) if value < least => Err(format!("The least is {least}.")),
        (_, Some(most)) if value > most => Err(format!("The most is {most}.")),
        _ => Ok(word.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORM: &str = r#"{"requestedSchema": {"required": ["n"], "properties": {
        "n": {"type": "integer", "maximum": 9}, "on": {"type": "boolean", "default": true},
        "tags": {"type": "array", "items": {"anyOf": [{"const": "Red"}, {"const": "Blue"}]}}}}}"#;

    #[test]
    fn nothing_hides_behind_an_escape_and_only_secrets_are_masked() {
        let arguments = r#"{"cmd": "\u0072m hunter22", "key": "a", "Api_Key": "b", "max_tokens": 1.10, "cmd": []}"#;
        let expected = r#"{"cmd":"rm [secret DB]","key":"a","Api_Key":"b","max_tokens":1.10,"cmd":[]}"#;
        assert_eq!(
            mask_arguments(arguments, &[("DB".into(), "hunter22".into()), ("SHORT".into(), "a".into())]),
            expected
        );
    }

    #[test]
    fn a_default_fills_only_a_field_that_was_left_out() {
        assert_eq!(with_defaults(FORM, r#"{"action":"accept"}"#), r#"{"action":"accept","content":{"on":true}}"#);
        let given = r#"{"content":{"on":false},"action":"accept"}"#;
        assert_eq!(with_defaults(FORM, given), given);
    }

    #[test]
    fn what_is_typed_is_held_to_its_field() {
        for (name, typed, expected) in
            [("n", " 7", "7"), ("on", "No", "false"), ("tags", "blue, red", r#"["Blue","Red"]"#)]
        {
            assert_eq!(read_field(FORM, name, typed), Ok(Some(expected.into())));
        }
        assert_eq!(read_field(FORM, "on", ""), Ok(None));
        for (name, typed) in [("n", ""), ("n", "10"), ("n", "1.5"), ("on", "maybe"), ("tags", "green")] {
            assert!(read_field(FORM, name, typed).is_err(), "{name} {typed}");
        }
    }
}
