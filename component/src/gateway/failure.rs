//! Says in plain words what a failure status from mcpo means.

use crate::{json::Json, text::shorten};

const MAX_MESSAGE_CHARS: usize = 2000;
const MAX_PROBLEMS: usize = 8;
/// What mcpo says for every call to a server that it has lost.
const DEAD: &str = "MCP session is not available";

#[derive(serde::Serialize)]
pub struct Explanation {
    pub message: String,
    pub hint: String,
}

impl Explanation {
    pub fn new(message: &str, hint: impl Into<String>) -> Self {
        Self { message: shorten(message, MAX_MESSAGE_CHARS), hint: hint.into() }
    }
}

/// The same 404 stands for an unknown server and an unknown tool. A tool's own 404 has an object.
pub fn is_unrouted(status: u16, body: Json) -> bool {
    status == 404 && !body.get("detail").is_some_and(Json::is_object)
}

/// Failures that any route can have.
fn explain_gateway(status: u16, body: Json) -> Option<Explanation> {
    let detail = body.get("detail").unwrap_or(Json::NULL);
    let (message, hint) = match status {
        300..=399 => {
            ("the gateway redirects, and redirects are not followed", "Set the base URL to the final address.")
        }
        401 => ("the gateway wants an API key and got none", "Set MCPO_API_KEY."),
        403 => ("the gateway rejected the API key", "Set MCPO_API_KEY to the key that the gateway runs with."),
        503 if detail.get("state").is_some() => {
            return Some(Explanation::new(
                &detail.text_at("message")?,
                "mcpo_get_server tells more, and can wait for it.",
            ));
        }
        _ => return None,
    };
    Some(Explanation::new(message, hint))
}

pub fn explain_spec(status: u16, body: Json) -> Explanation {
    explain_gateway(status, body).unwrap_or_else(|| match status {
        404 => Explanation::new(
            "it has no such server",
            "mcpo_list_servers lists the servers; check the base URL's path too.",
        ),
        _ => Explanation::new(&words(body), "`mcpo-tools doctor` checks the gateway."),
    })
}

/// `signature` is asked for only when the arguments are at fault.
pub fn explain_call(status: u16, body: Json, signature: impl FnOnce() -> Option<String>) -> Explanation {
    if let Some(explanation) = explain_gateway(status, body) {
        return explanation;
    }
    let detail = body.get("detail").unwrap_or(Json::NULL);
    let message = if detail.is_array() { problems(detail) } else { words(body) };
    let hint = match status {
        _ if message == DEAD => {
            let hint =
                "The tool did not run. Plain mcpo needs a restart; `mcpo-tools up` restarts the server by itself.";
            return Explanation::new(&format!("the server is dead: {DEAD}"), hint);
        }
        422 => {
            signature().map_or("mcpo_get_tool_schema shows the arguments.".into(), |line| format!("Call it as {line}"))
        }
        _ if detail.is_object() => "This is the tool's own error; the gateway and the server are working.".into(),
        _ => "This came from the gateway or a proxy before it. The tool may have run.".into(),
    };
    Explanation::new(&message, hint)
}

/// pydantic's list of validation errors.
fn problems(detail: Json) -> String {
    let problem = |item: Json| {
        let steps = item.get("loc").into_iter().flat_map(Json::children).skip(1);
        let steps: Vec<_> =
            steps.take(32).map(|step| step.value.text().unwrap_or(step.value.as_str().into())).collect();
        let place = if steps.is_empty() { "arguments".into() } else { steps.join(".") };
        shorten(&format!("{place}: {}", item.text_at("msg").unwrap_or_default()), 200)
    };
    let mut lines: Vec<_> = detail.children().take(MAX_PROBLEMS).map(|item| problem(item.value)).collect();
    let more = detail.children().count() - lines.len();
    lines.extend((more > 0).then(|| format!("and {more} more")));
    format!("invalid arguments: {}", lines.join("; "))
}

/// The innermost message of an error body.
fn words(body: Json) -> String {
    let detail = body.get("detail").unwrap_or(body);
    let text = ["error", "message"].iter().find_map(|key| detail.text_at(key).filter(|text| !text.is_empty()));
    match text.or_else(|| detail.text()).filter(|text| !text.trim().is_empty()) {
        Some(text) => unwrap_repr(&text).unwrap_or_else(|| text.into_owned()),
        None => "it gave no reason".into(),
    }
}

/// mcpo wraps a tool's error as the Python text `500: {'message': '…'}`.
fn unwrap_repr(text: &str) -> Option<String> {
    let (status, rest) = text.split_once(": {'message': ")?;
    status.parse::<u16>().ok()?;
    let mut chars = rest.chars();
    let quote = chars.next().filter(|c| ['\'', '"'].contains(c))?;
    let mut message = String::new();
    loop {
        message.push(match chars.next()? {
            c if c == quote => return Some(message),
            '\\' => match chars.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                kind @ ('x' | 'u' | 'U') => {
                    let digits: String = chars
                        .by_ref()
                        .take(if kind == 'x' {
                            2
                        } else if kind == 'u' {
                            4
                        } else {
                            8
                        })
                        .collect();
                    char::from_u32(u32::from_str_radix(&digits, 16).ok()?).unwrap_or(char::REPLACEMENT_CHARACTER)
                }
                c => c,
            },
            c => c,
        });
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{json::Compact, testing};

    #[test]
    fn a_repr_is_unwrapped_in_either_quoting() {
        assert_eq!(unwrap_repr(r#"500: {'message': "it's\n\x1b\u200b\\"}"#).unwrap(), "it's\n\x1b\u{200b}\\");
        assert_eq!(unwrap_repr(r#"500: {'message': '\'a\' "b"', 'data': 1}"#).unwrap(), "'a' \"b\"");
        assert_eq!(unwrap_repr("500: {'message': 'unclosed"), None);
    }

    proptest! {
        #![proptest_config(testing::config())]

        #[test]
        fn any_body_gets_a_bounded_explanation(
            status in 300..600_u16,
            body in testing::json_of("detail|detail|error|message|loc|msg|state", "(500: \\{'message': ')?[\\\\xuU0d8'\"é]{0,12}"),
        ) {
            let explanation = explain_call(status, Compact::of(&body).json(), || None);
            prop_assert!(explanation.message.chars().count() <= MAX_MESSAGE_CHARS && !explanation.hint.is_empty());
        }
    }
}
