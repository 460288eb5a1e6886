//! Says in plain words what a failure status from mcpo means.

use serde::Serialize;

use super::plain::replies::{DEAD_HINT, SESSION_LOST, unwrap_repr};
use crate::{json::Json, text::shorten, words::Words};

const MAX_MESSAGE_CHARS: usize = 2000;
const MAX_PROBLEMS: usize = 8;

#[derive(Serialize)]
pub struct Explanation {
    pub message: String,
    pub hint: String,
}

impl Explanation {
    pub fn new(message: &str, hint: impl Into<String>) -> Self {
        Self { message: shorten(message, MAX_MESSAGE_CHARS), hint: hint.into() }
    }
}

/// Failures that any route can have.
fn explain_gateway(status: u16, body: Json, words: &Words) -> Option<Explanation> {
    let detail = body.get("detail").unwrap_or(Json::NULL);
    Some(match status {
        300..=399 => Explanation::new(
            "the gateway redirects, and redirects are not followed",
            "Set the base URL to the final address.",
        ),
        401 => Explanation::new("the gateway wants an API key and got none", "Set MCPO_API_KEY."),
        403 => Explanation::new(
            "the gateway rejected the API key",
            "Set MCPO_API_KEY to the key that the gateway runs with.",
        ),
        503 if detail.get("state").is_some() => {
            let hint = format!("{} tells more, and can wait for it.", words.get_server);
            Explanation::new(&detail.text_at("message")?, hint)
        }
        _ => return None,
    })
}

pub fn explain_spec(status: u16, body: Json, words: &Words) -> Explanation {
    if let Some(explanation) = explain_gateway(status, body, words) {
        return explanation;
    }
    if status == 404 {
        let hint = format!("{} lists the servers; check the base URL's path too.", words.list_servers);
        return Explanation::new("it has no such server", hint);
    }
    Explanation::new(&innermost_message(body), "`mcpo-tools doctor` checks the gateway.")
}

/// `signature` is asked for only when the arguments are at fault.
pub fn explain_call(status: u16, body: Json, words: &Words, signature: impl FnOnce() -> Option<String>) -> Explanation {
    if let Some(explanation) = explain_gateway(status, body, words) {
        return explanation;
    }
    let detail = body.get("detail").unwrap_or(Json::NULL);
    let message = if detail.is_array() { problems(detail) } else { innermost_message(body) };
    if message == SESSION_LOST {
        return Explanation::new(&format!("the server is dead: {SESSION_LOST}"), DEAD_HINT);
    }
    let hint = if status == 422 {
        match signature() {
            Some(signature) => format!("Call it as {signature}"),
            None => format!("{} shows the arguments.", words.get_schema),
        }
    } else if detail.is_object() {
        "This is the tool's own error; the gateway and the server are working.".into()
    } else {
        "This came from the gateway or a proxy before it. The tool may have run.".into()
    };
    Explanation::new(&message, hint)
}

/// pydantic's list of validation errors.
fn problems(detail: Json) -> String {
    let mut lines: Vec<_> = detail.children().take(MAX_PROBLEMS).map(|item| problem(item.value)).collect();
    let more = detail.children().count() - lines.len();
    if more > 0 {
        lines.push(format!("and {more} more"));
    }
    format!("invalid arguments: {}", lines.join("; "))
}

fn problem(item: Json) -> String {
    let location = item.get("loc").unwrap_or(Json::NULL);
    let mut steps = Vec::new();
    // The first step is always "body".
    for step in location.children().skip(1).take(32) {
        steps.push(step.value.text().unwrap_or(step.value.as_str().into()));
    }
    let place = if steps.is_empty() { "arguments".into() } else { steps.join(".") };
    shorten(&format!("{place}: {}", item.text_at("msg").unwrap_or_default()), 200)
}

fn innermost_message(body: Json) -> String {
    let detail = body.get("detail").unwrap_or(body);
    let member = |key| detail.text_at(key).filter(|text| !text.is_empty());
    match member("error").or_else(|| member("message")).or_else(|| detail.text()) {
        Some(text) if !text.trim().is_empty() => unwrap_repr(&text).unwrap_or_else(|| text.into_owned()),
        _ => "it gave no reason".into(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{json::Compact, testing, words::FOR_MODELS};

    proptest! {
        #![proptest_config(testing::config())]

        #[test]
        fn any_body_gets_a_bounded_explanation(
            status in 300..600_u16,
            body in testing::json_of("detail|detail|error|message|loc|msg|state", "(500: \\{'message': ')?[\\\\xuU0d8'\"é]{0,12}"),
        ) {
            let explanation = explain_call(status, Compact::of(&body).json(), &FOR_MODELS, || None);
            prop_assert!(explanation.message.chars().count() <= MAX_MESSAGE_CHARS && !explanation.hint.is_empty());
        }
    }
}
