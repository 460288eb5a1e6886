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
    body: Compact<'static>,
    #[serde(flatten)]
    cut: Option<Cut>,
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

pub fn present(call: &Call, reply: &Reply, cap: usize, mut notes: Vec<String>) -> Called {
    let context = call.context;
    let status_code = reply.status;
    let text = String::from_utf8_lossy(&reply.body);
    let json = Json::parse(&text).ok().and_then(Json::compact);
    let is_text = json.is_none();
    let body = json.unwrap_or_else(|| Compact::of(&text));
    let explanation = (status_code >= 300).then(|| call.explain(status_code, body.json()));
    let body = show_images(context, body.json()).unwrap_or(body);
    if body.json().fits(cap) {
        return Called { status_code, explanation, body: body.into_owned(), cut: None, notes };
    }

    let result_id = results::store(context, body.json());
    notes.push(match result_id {
        Some(_) => format!("The body was cut. {} reads any part of it by result_id.", context.words.read_result),
        None => "The body was cut, and no results folder could take the rest.".into(),
    });
    let total_chars = if is_text { text.chars().count() } else { body.json().chars() };
    let cut = Some(Cut { truncated: true, total_chars, result_id });
    Called { status_code, explanation, body: shrink(body.json(), cap), cut, notes }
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
