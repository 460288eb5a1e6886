//! The result of mcpo_run_script, for a script that has returned.

use mcpo_tools_shared::Result;
use serde::Serialize;

use super::capped::{Cap, Cut, Part, show_images};
use crate::{
    context::Context,
    internal::ScriptEnd,
    json::{Compact, Json},
};

#[derive(Serialize)]
struct Returned {
    #[serde(flatten)]
    cut: Option<Cut>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<&'static str>,
    value: Compact<'static>,
    calls: u32,
    logs: Vec<String>,
}

/// Caps and stores the value as a call's body would be.
pub fn script_result(context: &Context, finished: ScriptEnd) -> Result<impl Serialize + use<>> {
    let ScriptEnd { value, calls, unfinished, logs } = finished;
    let mut notes = Vec::new();
    if unfinished > 0 {
        notes
            .push(format!("The script ended before {unfinished} of its calls, which were cancelled. Await each call."));
    }
    let hint = value.is_none().then_some("The script returned nothing. End it with `return` and the answer.");
    let text = value.as_deref().unwrap_or("null");
    let value = Json::parse(text).ok().and_then(Json::compact).unwrap_or_else(|| Compact::of(text));
    let value = show_images(context, value.json()).unwrap_or(value);
    let (value, cut) = Cap::new(context)?.apply(context, value, Part("value", "result_id"), &mut notes);
    Ok(Returned { cut, notes, hint, value, calls, logs })
}
