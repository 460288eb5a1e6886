//! Turns the gateway's reply into the call's result: explained, with images lifted out, within the cap.

use serde::Serialize;

use super::{call::Call, images};
use crate::{
    context::Context,
    gateway::failure::Explanation,
    json::{Compact, Json, shrink::shrink},
    platform::Reply,
    results,
};

#[derive(Serialize)]
pub struct Called {
    status_code: u16,
    #[serde(flatten)]
    explanation: Option<Explanation>,
    /// A raw result has the status 200 even when it reports an error.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_error: bool,
    body: Compact<'static>,
    #[serde(flatten)]
    cut: Option<Cut>,
    #[serde(skip_serializing_if = "Option::is_none")]
    structured: Option<Compact<'static>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    structured_result_id: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Cut {
    truncated: bool,
    total_chars: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    result_id: Option<String>,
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

pub fn present(call: &Call, reply: &Reply, cap: usize, notes: Vec<String>) -> Called {
    let context = call.context;
    let is_raw = reply.preferred && context.facts.wants_raw;
    let text = String::from_utf8_lossy(&reply.body);
    let Parts { body, text_chars, structured } = Parts::read(&text, reply.preferred && !is_raw);
    let explanation = (reply.status >= 300).then(|| call.explain(reply.status, body.json()));
    let body = explanation.as_ref().and_then(|explanation| explanation.rest_of(body.json())).unwrap_or(body);
    let body = show_images(context, body.json()).unwrap_or(body);
    let mut called = Called {
        status_code: reply.status,
        explanation,
        is_error: is_raw && body.json().get("isError").is_some_and(|flag| flag.as_str() == "true"),
        body: Compact::of(&()),
        cut: None,
        structured: None,
        structured_result_id: None,
        notes,
    };

    // The two share the cap. Each may have half, and whatever the other leaves.
    let mut room = cap;
    if let Some(structured) = structured {
        let share = cap - body.json().chars().min(cap / 2);
        let shown = if structured.json().fits(share) {
            structured.into_owned()
        } else {
            called.structured_result_id =
                called.store(context, structured.json(), "structured content", "structured_result_id");
            shrink(structured.json(), share)
        };
        room = cap.saturating_sub(shown.json().chars());
        called.structured = Some(shown);
    }
    if body.json().fits(room) {
        return Called { body: body.into_owned(), ..called };
    }
    let result_id = called.store(context, body.json(), "body", "result_id");
    let total_chars = text_chars.unwrap_or_else(|| body.json().chars());
    Called { body: shrink(body.json(), room), cut: Some(Cut { truncated: true, total_chars, result_id }), ..called }
}

impl Called {
    /// Keeps the whole of a `part` that is cut, and notes the `key` that has its id.
    fn store(&mut self, context: &Context, whole: Json, part: &str, key: &str) -> Option<String> {
        let id = results::store(context, whole);
        self.notes.push(match id {
            Some(_) => format!("The {part} was cut. {} reads any part of it by {key}.", context.words.read_result),
            None => format!("The {part} was cut, and no results folder could take the rest."),
        });
        id
    }
}

/// Hands the body's images to a caller that takes them, and returns the body without them.
fn show_images(context: &Context, body: Json) -> Option<Compact<'static>> {
    if !context.facts.shows_images {
        return None;
    }
    let host = context.platform.bundled_host()?;
    let (rest, images) = images::lift(body)?;
    for image in &images {
        host.show_image(image);
    }
    Some(rest)
}
