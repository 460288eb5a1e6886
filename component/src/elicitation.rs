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

/// A value that a field, or each item of it, is limited to.
struct Choice<'a> {
    value: &'a str,
    /// What a person reads. It is the value if the server gives no title.
    title: &'a str,
}

fn choices(field: &Value) -> Vec<Choice<'_>> {
    let field = if field["type"] == "array" { &field["items"] } else { field };
    let listed = ["enum", "oneOf", "anyOf"].iter().filter_map(|key| field[key].as_array()).flatten();
    let choices = listed.enumerate().filter_map(|(position, choice)| {
        let value = choice.as_str().or(choice["const"].as_str())?;
        Some(Choice {
            value,
            title: choice["title"].as_str().or(field["enumNames"][position].as_str()).unwrap_or(value),
        })
    });
    choices.collect()
}

/// A title that cannot be typed back, since it has a comma or another choice has it too, comes with its value.
fn titles(choices: &[Choice]) -> Vec<String> {
    let is_clear = |title: &str| {
        !title.contains(',') && choices.iter().filter(|other| other.title.eq_ignore_ascii_case(title)).count() == 1
    };
    let shown = |Choice { value, title }: &Choice| match title == value || is_clear(title) {
        true => (*title).into(),
        false => format!("{value}: {title}"),
    };
    choices.iter().take(MAX_FIELDS).map(shown).collect()
}

/// The value of the choice whose title or value was typed.
fn chosen<'a>(choices: &[Choice<'a>], word: &str) -> Option<&'a str> {
    let by_title = Vec::from_iter(choices.iter().filter(|choice| choice.title.eq_ignore_ascii_case(word)));
    let by_value = || {
        let exact = choices.iter().find(|choice| choice.value == word);
        exact.or_else(|| choices.iter().find(|choice| choice.value.eq_ignore_ascii_case(word)))
    };
    if let [only] = by_title[..] { Some(only.value) } else { by_value().map(|choice| choice.value) }
}

fn is_required(schema: Json, name: &str) -> bool {
    schema.get("required").is_some_and(|names| names.children().any(|item| item.value.text().as_deref() == Some(name)))
}

/// The fields of an elicitation's form, for a terminal.
pub fn form_fields(params: &str) -> Vec<FormField> {
    let schema = schema_in(params);
    let describe = |(name, field): (std::borrow::Cow<str>, Json)| {
        let field = field.to_value().unwrap_or_default();
        let mut facts = Vec::from_iter(field["description"].as_str().map(String::from));
        facts.extend(Some(titles(&choices(&field)).join(" | ")).filter(|choices| !choices.is_empty()));
        facts.extend(match field["type"].as_str() {
            Some("boolean") => Some("yes or no".into()),
            Some("array") => Some("several, with commas".into()),
            _ => None,
        });
        facts.extend(match field.get("default") {
            Some(default) => Some(format!("default {default}")),
            None => is_required(schema, &name).then(|| "required".into()),
        });
        let facts = if facts.is_empty() { String::new() } else { format!(" ({})", facts.join("; ")) };
        let prompt = format!("{}{facts}", field["title"].as_str().unwrap_or(&name));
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
    let choose = |word: &str| match chosen(&allowed, word.trim()) {
        Some(choice) => Ok(to_string(&choice)),
        None if allowed.is_empty() => Ok(to_string(word)),
        None => Err(format!("Choose among {}.", titles(&allowed).join(" | "))),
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
    fn a_choice_is_shown_and_typed_by_its_title() {
        let form = r#"{"requestedSchema": {"properties": {
            "hero": {"type": "string", "oneOf": [{"const": "hero-1", "title": "Ada"}, {"const": "hero-2", "title": "Bo"}]},
            "pet": {"type": "string", "enum": ["a_91", "a_92", "a_93"], "enumNames": ["Cat", "Dog", "Dog"]}}}}"#;
        let prompts = Vec::from_iter(form_fields(form).into_iter().map(|field| field.prompt));
        assert_eq!(prompts, ["hero (Ada | Bo)", "pet (Cat | a_92: Dog | a_93: Dog)"]);
        for (name, typed, value) in [("hero", "bo", "hero-2"), ("pet", "Cat", "a_91"), ("pet", "a_93", "a_93")] {
            assert_eq!(read_field(form, name, typed), Ok(Some(format!("\"{value}\""))));
        }
        assert!(read_field(form, "pet", "Dog").is_err());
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
