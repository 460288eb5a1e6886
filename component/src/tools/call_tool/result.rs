//! Turns the gateway's reply into the call's result: explained, with images lifted out, within the cap.

use mcpo_tools_shared::encoding::decode;
use serde::Serialize;

use super::call::Call;
use crate::{
    context::Context,
    gateway::{failure::Explanation, managed},
    internal::{Form, Reader},
    json::{Compact, Json},
    platform::Reply,
    shapes,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<Compact<'static>>,
}

/// A reply's body, read.
struct Parts<'a> {
    body: Compact<'a>,
    /// The length of a body that is not JSON.
    text_chars: Option<usize>,
    structured: Option<Compact<'a>>,
    /// The string that the body was parsed from, or null if the gateway found that too long.
    file_text: Option<Json<'a>>,
}

impl<'a> Parts<'a> {
    fn read(text: &'a str, has_structured: bool) -> Self {
        let json = Json::parse(text).ok();
        let all = json.filter(|_| has_structured).filter(|all| all.get("body").is_some());
        let json = all.map_or(json, |all| all.get("body"));
        let text = all.and(json).map_or(text, Json::as_str);
        let [structured, file_text] = ["structured", "text"].map(|key| all?.get(key));
        let structured = structured.map(|json| json.compact().unwrap_or_else(|| Compact::of(json.as_str())));
        match json.and_then(Json::compact) {
            Some(body) => Self { body, text_chars: None, structured, file_text },
            None => Self { body: Compact::of(text), text_chars: Some(text.chars().count()), structured, file_text },
        }
    }
}

pub fn present(call: &Call, reply: &Reply, cap: Cap, mut notes: Vec<String>) -> CallResult {
    let context = call.context;
    let is_raw = reply.preferred && context.call_context.wants_raw;
    let text = decode(&reply.body).unwrap_or_else(|not_text| {
        // The tool may have run, so its caller still gets to see the reply.
        notes.push(format!("The reply is {not_text}. U+FFFD stands for each part that cannot be read."));
        not_text.preview.into()
    });
    let Parts { body, text_chars, structured, file_text } = Parts::read(&text, reply.preferred && !is_raw);
    // The keys of a file are its data, and say nothing of the next file's.
    let is_unparsed = context.call_context.wants_raw || context.call_context.body_form == Form::Verbatim;
    if reply.status == 200 && !is_unparsed && file_text.is_none() {
        shapes::learn(context, call.project.as_deref(), body.json(), call.arguments);
    }
    let mut explanation = (reply.status >= 300).then(|| call.explain(reply.status, body.json()));
    match (managed::cause_hint(reply), &mut explanation) {
        (Some(hint), Some(explanation)) => explanation.hint = hint,
        (hint, _) => notes.extend(hint),
    }
    let body = explanation.as_ref().and_then(|explanation| explanation.rest_of(body.json())).unwrap_or(body);
    let body = show_images(context, body.json()).unwrap_or(body);
    let is_error = is_raw && body.json().get("isError").is_some_and(|flag| flag.as_str() == "true");

    // The two share the cap. Each may have half, and whatever the other leaves.
    let mut room = cap.whole;
    let mut structured_result_id = None;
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
    let shown = file_text.filter(|text| cut.is_none() && cap.is_within_preview(*text));
    if file_text.is_some() && shown.is_none() {
        notes.push(format!("The body was parsed from a text. {} gives that exactly.", exact_text_source(context)));
    }
    let text = shown.and_then(Json::compact).map(Compact::into_owned);
    CallResult {
        cut,
        structured_result_id,
        status_code: reply.status,
        explanation,
        is_error,
        notes,
        body,
        structured,
        text,
    }
}

fn exact_text_source(context: &Context) -> String {
    match context.call_context.reader {
        Reader::Model if context.call_context.runs_scripts => {
            format!("In {}, `(await callRaw(server, tool, args)).content[0].text`", context.words.run_script)
        }
        _ => "`mcpo-tools call --raw`".into(),
    }
}
