//! `call`.

use serde::Deserialize;
use serde_json::{Map, Value, json, value::RawValue};

use super::{Result, Session, args::Call, output, usage};
use crate::{outcome::Fault, terminal};

#[derive(Deserialize)]
struct Called {
    status_code: u16,
    body: Box<RawValue>,
    message: Option<String>,
    hint: Option<String>,
    #[serde(default)]
    notes: Vec<String>,
}

impl Session {
    pub(super) async fn call(&self, call: Call, stdin: String) -> Result {
        let arguments = match call.arguments.as_slice() {
            [only] if only == "-" => stdin,
            [only] if only.trim_start().starts_with('{') => only.clone(),
            pairs => Value::from(arguments(pairs)?).to_string(),
        };
        let parameters = json!({
            "server_name": call.server,
            "tool_name": call.tool,
            "arguments_json": arguments,
            "timeout_seconds": call.timeout,
        });
        self.present("mcpo_call_tool", parameters, |called: Called| {
            called.notes.iter().for_each(|note| output::remark("note", note));
            if let Some(message) = called.message {
                let fault = Fault::new("tool_error", format!("{message} (HTTP {})", called.status_code));
                let typing = if called.status_code == 422 { "\nGive a list or an object as key:=JSON." } else { "" };
                return Err(fault.hint(called.hint.unwrap_or_default() + typing).into());
            }
            // A pipe always gets JSON; a person gets text as text.
            match output::is_terminal().then(|| serde_json::from_str(called.body.get())) {
                Some(Ok(Value::String(text))) => output::line(terminal::text(text.trim_end_matches('\n'))),
                Some(Ok(value)) => output::pretty(&value),
                _ => output::line(terminal::json(called.body.get())),
            }
        })
        .await
    }
}

/// Values may be secrets, so errors name only keys.
fn arguments(pairs: &[String]) -> std::result::Result<Map<String, Value>, Fault> {
    let mut arguments = Map::new();
    for (position, pair) in (1..).zip(pairs) {
        let pair = pair.split_once('=').filter(|(key, _)| !["", ":"].contains(key));
        let (key, value) =
            pair.ok_or_else(|| usage(format!("argument {position} is neither key=text nor key:=json")))?;
        let (key, value) = match key.strip_suffix(':') {
            None => (key, value.into()),
            Some(key) => {
                let invalid = |error| {
                    usage(format!("{key}:= is not followed by JSON: {error}")).hint(format!("For text, use {key}=."))
                };
                (key, serde_json::from_str(value).map_err(invalid)?)
            }
        };
        if arguments.insert(key.into(), value).is_some() {
            return Err(
                usage(format!("{key} is given twice")).hint(format!("For a list, use {key}:='[\"a\", \"b\"]'."))
            );
        }
    }
    Ok(arguments)
}
