//! From a server's answer to an HTTP reply, with mcpo's statuses and shapes.

use serde::Serialize;

use super::{content::Content, generated};
use crate::{
    gateway::plain::replies::wrap_in_repr,
    internal::{Form, KeyedInputRequest, NextRound, Pages, Rendered, Response},
    json::{self, Compact, Json},
};

/// More than any preview shows, and little beside a large body.
const MAX_TEXT_BYTES: usize = 1 << 20;

#[derive(Serialize)]
struct Failure<'a> {
    detail: Detail<'a>,
}

#[derive(Serialize)]
struct Detail<'a> {
    message: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Compact<'a>>,
}

/// `answer` is a JSON-RPC result or error.
pub fn render(method: &str, answer: Result<String, String>, form: Form) -> Rendered {
    let text = match answer {
        Ok(result) => result,
        Err(error) => return Rendered::Done(of_error(Json::parse(&error).unwrap_or(Json::NULL))),
    };
    let result = Json::parse(&text).unwrap_or(Json::NULL);
    if result.text_at("resultType").is_some_and(|kind| kind == "input_required") {
        return of_question(result);
    }
    Rendered::Done(match generated::result_of(method, result) {
        Some(converted) => of_text(converted, form),
        None if form == Form::Mcp => of_text(text, form),
        None => of_result(&Content::new(result, form), form),
    })
}

/// The reply of a generated tool that lists resources or prompts.
pub fn render_lists(lists: &[Pages], form: Form) -> Response {
    of_text(generated::result_of_lists(lists), form)
}

fn of_text(result: String, form: Form) -> Response {
    match form {
        Form::Mcp => Response { status: 200, body: result.into(), form },
        Form::Body | Form::Structured | Form::WithText | Form::Lossless | Form::Verbatim => {
            of_result(&Content::new(Json::parse(&result).unwrap_or(Json::NULL), form), form)
        }
    }
}

fn of_result(content: &Content, form: Form) -> Response {
    if content.is_error {
        let error = Some(wrap_in_repr(&content.words()));
        return failure(500, Detail { message: "Unexpected error", error, data: content.data() });
    }
    let structured = (form != Form::Body).then(|| content.further()).flatten();
    let text = content.file_text().filter(|_| matches!(form, Form::WithText | Form::Lossless));
    let text = text.map(|text| if text.as_str().len() <= MAX_TEXT_BYTES { text } else { Json::NULL });
    let members = [("structured", structured), ("text", text)];
    let beside: String =
        members.iter().filter_map(|(key, value)| Some(format!(r#","{key}":{}"#, value.as_ref()?.as_str()))).collect();
    let body = if form == Form::Verbatim { content.verbatim_body() } else { content.body() };
    if beside.is_empty() {
        return Response { status: 200, body: body.into_owned().into(), form: Form::Body };
    }
    Response { status: 200, body: [r#"{"body":"#, &body, &beside, "}"].concat().into(), form }
}

fn of_error(error: Json) -> Response {
    let status = match error.get("code").map(Json::as_str) {
        Some("-32700" | "-32600") => 400,
        Some("-32601") => 404,
        Some("-32602") => 422,
        _ => 500,
    };
    let message = error.text_at("message").or_else(|| error.text()).unwrap_or_default();
    let data = error.get("data").filter(|data| data.as_str() != "null").and_then(Json::compact);
    failure(status, Detail { message: &message, error: None, data })
}

/// Since 2026-07-28 a server asks its client by answering with a question. One with no question in it
/// only wants to be called again.
fn of_question(result: Json) -> Rendered {
    let mut input_requests = Vec::new();
    for (key, request) in result.get("inputRequests").unwrap_or(Json::NULL).members() {
        let method = request.text_at("method").unwrap_or_default().into();
        let params = request.get("params").map_or("{}", Json::as_str).into();
        input_requests.push(KeyedInputRequest { key: json::to_string(&key), method, params });
    }
    Rendered::Again(NextRound { state: result.get("requestState").map(|state| state.as_str().into()), input_requests })
}

fn failure(status: u16, detail: Detail) -> Response {
    Response { status, body: json::to_string(&Failure { detail }).into(), form: Form::Body }
}
