//! Results as the page shows them. JSON goes as text that is laid out here, since a browser would round its numbers.

use mcpo_tools_protocol::indent::indent;
use mcpo_tools_runtime::tool::{CallResult, Outcome};
use mcpo_tools_shared::{Error, text};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::wording;
use crate::User;

#[derive(Deserialize)]
struct Schemas {
    request_schema: Option<Box<RawValue>>,
    response_schema_200: Option<Box<RawValue>>,
}

fn laid_out(json: &RawValue) -> String {
    text::json(&indent(json.get())).into_owned()
}

/// The result of a call, as JSON text.
pub fn result(outcome: &Outcome, user: &User) -> Result<String, Error> {
    let CallResult { status_code, body, structured, message, hint, notes } = outcome.read()?;
    let prose = serde_json::from_str::<String>(body.get()).ok();
    let images = outcome.images.iter().map(|image| format!("data:{};base64,{}", image.mime_type, image.data));
    let shown = json!({
        "status": status_code,
        "message": message.as_deref().map(|message| wording::message(message, user)),
        "hint": hint.and_then(|hint| wording::hint(hint, user)),
        "notes": Vec::from_iter(notes.into_iter().filter_map(|note| wording::hint(note, user))),
        "is_json": prose.is_none(),
        "body": prose.unwrap_or_else(|| laid_out(&body)),
        "structured": structured.as_deref().map(laid_out),
        "images": Value::from_iter(images),
    });
    Ok(shown.to_string())
}

/// A tool's definition, with the text of each schema beside it.
pub fn schema(outcome: &Outcome) -> Result<Value, Error> {
    let mut tool: Value = outcome.read()?;
    let schemas: Schemas = outcome.read()?;
    tool["request_text"] = json!(schemas.request_schema.as_deref().map(laid_out));
    tool["response_text"] = json!(schemas.response_schema_200.as_deref().map(laid_out));
    Ok(tool)
}
