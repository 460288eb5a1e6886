//! Turns the gateway's reply into the call's result: explained, with images lifted out, within the cap.

use serde::Serialize;

use super::call::Call;
use crate::{
    gateway::{failure::Explanation, managed},
    json::{Compact, Json},
    platform::Reply,
    tools::capped::{Cap, Cut, Part, show_images},
};

#[derive(Serialize)]
pub struct CallResult {
    #[serde(flatten)]
    cut: Option<Cut>,
    #[serde(skip_serializing_if = "Option::is_none")]
    structured_result_id: Option<String>,
    status_code: u16,
    #[serde(flatten)]
    explanation: Option<Explanation>,
    /// A raw result has the status 200 even when it reports an error.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_error: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    body: Compact<'static>,
    #[serde(skip_serializing_if = "Option::is_none")]
    structured: Option<Compact<'static>>,
}

/// A reply's body, read.
struct Parts<'a> {
    body: Compact<'a>,
    /// The length of a body that is not JSON.
    text_chars: Option<usize>,
    structured: Option<Compact<'a>>,
}

impl<'a> Parts<'a> {
    fn read(text: &'a str, has_structured: bool) -> Self {
        let json = Json::parse(text).ok();
        let (text, json, structured) = match json.filter(|_| has_structured).and_then(|both| both.get("body")) {
            Some(body) => (body.as_str(), Some(body), json.and_then(|both| both.get("structured"))),
            None => (text, json, None),
        };
        let structured = structured.map(|json| json.compact().unwrap_or_else(|| Compact::of(json.as_str())));
        match json.and_then(Json::compact) {
            Some(body) => Self { body, text_chars: None, structured },
            None => Self { body: Compact::of(text), text_chars: Some(text.chars().count()), structured },
        }
    }
}

pub fn present(call: &Call, reply: &Reply, cap: Cap, mut notes: Vec<String>) -> CallResult {
    let context = call.context;
    let is_raw = reply.preferred && context.facts.wants_raw;
    let text = String::from_utf8_lossy(&reply.body);
    let Parts { body, text_chars, structured } = Parts::read(&text, reply.preferred && !is_raw);
    let mut explanation = (reply.status >= 300).then(|| call.explain(reply.status, body.json()));
    match (managed::cause_hint(reply), &mut explanation) {
        (Some(hint), Some(explanation)) => explanation.hint = hint,
        (hint, _) => notes.extend(hint),
    }
    let body = explanation.as_ref().and_then(|explanation| explanation.rest_of(body.json())).unwrap_or(body);
    let body = show_images(context, body.json()).unwrap_or(body);
    let is_error = is_raw && body.json().get("isError").is_some_and(|flag| flag.as_str() == "true");

    // The two share the cap. Each may have half, and whatever the other leaves.
    let (mut room, mut structured_result_id) = (cap.whole, None);
    let structured = structured.map(|structured| {
        let share = cap.lowered_to(cap.whole - body.json().chars().min(cap.whole / 2));
        let part = Part("structured content", "structured_result_id");
        let (shown, cut) = share.apply(context, structured, part, &mut notes);
        structured_result_id = cut.and_then(|cut| cut.result_id);
        room = room.saturating_sub(shown.json().chars());
        shown
    });
    let (body, mut cut) = cap.lowered_to(room).apply(context, body, Part("body", "result_id"), &mut notes);
    if let (Some(cut), Some(chars)) = (&mut cut, text_chars) {
        cut.total_chars = chars;
    }
    CallResult { cut, structured_result_id, status_code: reply.status, explanation, is_error, notes, body, structured }
}
