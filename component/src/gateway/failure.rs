//! Says in plain words what a failure status from the gateway means.

use serde::Serialize;
use serde_json::Value;

use super::{
    managed::{NO_PERSON_HINT, login_hint},
    plain::replies::{CONNECTION_LOST, DEAD_HINT, SESSION_LOST, unwrap_repr},
};
use crate::{
    json::{Compact, Json, Splice, to_string},
    schema::{objections::objections, signature::signature},
    text::{head, shorten},
    words::Words,
};

const MAX_MESSAGE_CHARS: usize = 2000;
const MAX_PROBLEMS: usize = 8;
const MAY_HAVE_RUN: &str = "The tool may have run: check its effect before calling it again.";

#[derive(Serialize)]
pub struct Explanation {
    pub message: String,
    pub hint: String,
}

impl Explanation {
    pub fn new(message: &str, hint: impl Into<String>) -> Self {
        Self { message: shorten(message, MAX_MESSAGE_CHARS), hint: hint.into() }
    }

    /// The body without the words that the message has taken from it, so that a model reads them once.
    pub fn rest_of(&self, body: Json) -> Option<Compact<'static>> {
        let (place, words) = words_in(body)?;
        if !body.is_object() || shorten(&words, MAX_MESSAGE_CHARS) != self.message {
            return None;
        }
        let rest = match &words[head(&words, MAX_MESSAGE_CHARS - 1).len()..] {
            _ if words == self.message => "(see message)".into(),
            rest => format!("…{rest}"),
        };
        let mut splice = Splice::new(body);
        splice.replace(place, &to_string(&rest));
        Compact::from_string(splice.finish()?)
    }
}

/// The call that failed.
pub struct Attempt<'a> {
    pub tool: &'a str,
    pub arguments: Json<'a>,
    /// Fetches the tool's request schema, which is `Some(None)` if it takes no arguments.
    pub schema: &'a dyn Fn() -> Option<Option<Value>>,
}

impl Attempt<'_> {
    /// What the schema allows, if the arguments are outside that.
    fn allowed(&self, schema: Option<&Value>) -> Option<String> {
        let objections = objections(self.arguments, schema?);
        (!objections.is_empty()).then(|| format!("By the tool's schema, {}.", objections.join("; ")))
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
        503 if detail.text_at("state").is_some_and(|state| state == "needs_login") => {
            Explanation::new(&detail.text_at("message")?, login_hint(&detail.text_at("server")?))
        }
        503 if detail.get("state").is_some() => {
            let advice = detail.text_at("hint").map(|advice| format!(" {advice}")).unwrap_or_default();
            let hint = format!("{} tells more, and can wait for it.{advice}", words.get_server);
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

pub fn explain_call(status: u16, body: Json, words: &Words, attempt: &Attempt) -> Explanation {
    if let Some(explanation) = explain_gateway(status, body, words) {
        return explanation;
    }
    let detail = body.get("detail").unwrap_or(Json::NULL);
    let message = if detail.is_array() { problems(detail) } else { innermost_message(body) };
    if message == SESSION_LOST {
        return Explanation::new(&format!("the server is dead: {SESSION_LOST}"), DEAD_HINT);
    }
    let hint = match detail.text_at("error") {
        _ if status == 422 => hint_for_arguments(attempt, words),
        _ if !detail.is_object() => hint_for_fault(body, words),
        Some(_) if lacks_elicitation(&message) => NO_PERSON_HINT.into(),
        Some(error) if unwrap_repr(&error).is_some() => {
            let own = "This is the tool's own error; the gateway and the server are working.";
            with_allowed(own, attempt)
        }
        Some(_) => format!("mcpo failed while it handled the call. {MAY_HAVE_RUN}"),
        None if CONNECTION_LOST.contains(&message.as_str()) => format!(
            "The server died, or its session ended. {MAY_HAVE_RUN} Plain mcpo needs a restart; `mcpo-tools up` \
             reconnects by itself."
        ),
        None => with_allowed("The server answered with a protocol error, and not with a result.", attempt),
    };
    Explanation::new(&message, hint)
}

/// The SDKs fail in such words, and send no question, if their client has not said that it takes any.
fn lacks_elicitation(message: &str) -> bool {
    let message = message.to_lowercase();
    message.contains("elicitation") && message.contains("support")
}

fn with_allowed(hint: &str, attempt: &Attempt) -> String {
    let schema = if attempt.arguments.as_str() == "{}" { None } else { (attempt.schema)().flatten() };
    match attempt.allowed(schema.as_ref()) {
        Some(allowed) => format!("{allowed} {hint}"),
        None => hint.into(),
    }
}

fn hint_for_arguments(attempt: &Attempt, words: &Words) -> String {
    let Some(schema) = (attempt.schema)() else { return format!("{} shows the arguments.", words.get_schema) };
    let allowed = attempt.allowed(schema.as_ref()).map(|allowed| allowed + " ").unwrap_or_default();
    format!("{allowed}Call it as {}", signature(attempt.tool, schema.as_ref()))
}

/// `mcpo-tools up` names the kind of a fault between itself and a server.
fn hint_for_fault(body: Json, words: &Words) -> String {
    match (body.text_at("fault").as_deref(), body.get("remote_status").map(Json::as_str)) {
        (Some("needs_scope"), _) => login_hint(&body.text_at("server").unwrap_or_default()),
        (Some("lost"), _) => format!("{MAY_HAVE_RUN} The gateway restarts the server by itself."),
        (Some("busy" | "too_many_instances" | "stopping" | "unlisted"), _) => {
            "The tool did not run. Call it again in a moment.".into()
        }
        (Some("too_large"), _) => "The tool has run. Ask it for less.".into(),
        (Some("input_required"), _) => {
            format!("Give the tool all that it needs as arguments, if it can take them. {NO_PERSON_HINT}")
        }
        (Some("io_error"), _) => "The tool did not run. The operator has to mend the gateway's audit log.".into(),
        (Some("remote"), Some("401" | "403")) => {
            format!(
                "The tool did not run. Check the credentials in the server's entry; {} tells more.",
                words.get_server
            )
        }
        (Some("remote"), Some("429")) => "The tool did not run. Wait before calling it again.".into(),
        (Some(_), _) => format!("The fault is the server's, or that of the way to it. {MAY_HAVE_RUN}"),
        (None, _) => "This came from the gateway or a proxy before it. The tool may have run.".into(),
    }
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
    words_in(body).map_or("it gave no reason".into(), |(_, words)| words)
}

/// The string that holds a failure's own words, and those words.
fn words_in(body: Json<'_>) -> Option<(Json<'_>, String)> {
    let detail = body.get("detail").unwrap_or(body);
    let member = |key| detail.get(key).filter(|value| value.is_string() && value.as_str() != "\"\"");
    let place = member("error").or_else(|| member("message")).unwrap_or(detail);
    let text = place.text().filter(|text| !text.trim().is_empty())?;
    Some((place, unwrap_repr(&text).unwrap_or_else(|| text.into_owned())))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{testing, words::FOR_MODELS};

    proptest! {
        #![proptest_config(testing::config())]

        #[test]
        fn any_body_gets_a_bounded_explanation(
            status in 300..600_u16,
            body in testing::json_of("detail|detail|error|message|loc|msg|state", "(500: \\{'message': ')?[\\\\xuU0d8'\"é]{0,12}"),
        ) {
            let attempt = Attempt { tool: "t", arguments: Json::NULL, schema: &|| None };
            let explanation = explain_call(status, Compact::of(&body).json(), &FOR_MODELS, &attempt);
            prop_assert!(explanation.message.chars().count() <= MAX_MESSAGE_CHARS && !explanation.hint.is_empty());
        }
    }
}
