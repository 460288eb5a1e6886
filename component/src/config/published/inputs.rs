//! The arguments, variables and headers of a `server.json`, and what the user has to supply for them.

use mcpo_tools_shared::Result;
use serde::Serialize;
use serde_json::Value;

use crate::{config::strings::invalid, text::shorten};

const MAX_DESCRIPTION_CHARS: usize = 200;
const MAX_TEXT_BYTES: usize = 2000;
const MAX_NEEDS: usize = 50;
/// An upsert would read `{env:` as one of the user's variables, and `***` as a stored secret.
const LIVE: [&str; 2] = ["{env:", "***"];

#[derive(Serialize)]
pub struct Need {
    pub name: String,
    pub description: String,
    pub secret: bool,
}

/// Collects the values that the user has to supply. An error from a method says why the server is unsupported.
#[derive(Default)]
pub struct Inputs {
    pub needs: Vec<Need>,
}

impl Inputs {
    /// The text of an input in an entry. `None` for an input that is optional and has no fixed value.
    pub fn text(&mut self, input: &Value, name: &str) -> Result<Option<String>> {
        match (input["value"].as_str(), input["default"].as_str()) {
            (Some(template), _) => self.fill(template, input).map(Some),
            _ if input["isRequired"] != true => Ok(None),
            (_, Some(default)) if input["isSecret"] != true => inert(default).map(Some),
            _ => self.need(name, input, false).map(Some),
        }
    }

    /// Replaces each `{name}` that is among the `variables` of `input`.
    pub fn fill(&mut self, template: &str, input: &Value) -> Result<String> {
        let mut filled = String::new();
        let mut literal = String::new();
        let mut parts = template.split('{');
        literal.extend(parts.next());
        for part in parts {
            let named = part.split_once('}').and_then(|(name, rest)| Some((name, input["variables"].get(name)?, rest)));
            let Some((name, variable, rest)) = named else {
                literal.extend(["{", part]);
                continue;
            };
            match variable["value"].as_str().or(variable["default"].as_str().filter(|_| variable["isSecret"] != true)) {
                Some(value) => literal += value,
                None => {
                    filled += &inert(&std::mem::take(&mut literal))?;
                    filled += &self.need(name, variable, input["isSecret"] == true)?;
                }
            }
            literal += rest;
        }
        Ok(filled + &inert(&literal)?)
    }

    fn need(&mut self, given: &str, input: &Value, is_within_secret: bool) -> Result<String> {
        let name = given.trim_start_matches('-').replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_uppercase();
        let name = if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("INPUT_{name}") };
        if self.needs.len() == MAX_NEEDS || name.len() > 100 {
            return Err(invalid("it asks for too many inputs, or for one with too long a name"));
        }
        if self.needs.iter().all(|need| need.name != name) {
            let choices: Vec<_> = input["choices"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
            let mut description = input["description"].as_str().unwrap_or_default().to_owned();
            if !choices.is_empty() {
                description = format!("{description} (one of {})", choices.join(", "));
            }
            let description = shorten(description.trim(), MAX_DESCRIPTION_CHARS);
            self.needs.push(Need {
                name: name.clone(),
                description,
                secret: is_within_secret || input["isSecret"] == true,
            });
        }
        Ok(format!("${{{name}}}"))
    }
}

/// Escapes a publisher's text, so that the gateway expands no variable in it.
fn inert(text: &str) -> Result<String> {
    if text.len() > MAX_TEXT_BYTES || text.contains(char::is_control) || LIVE.iter().any(|live| text.contains(live)) {
        return Err(invalid(
            "it has a value that is too long, has a control character, or could read your own settings",
        ));
    }
    Ok(text.replace("${", "$${"))
}
