//! From a server's answer to an HTTP reply, with mcpo's statuses and shapes.

use serde::Serialize;

use super::{content::Content, generated};
use crate::{
    gateway::plain::replies::wrap_in_repr,
    json::{self, Compact, Json},
    seam::{Form, InputRequest, NextRound, Pages, Rendered, Response},
};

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
        None => of_result(&Content::new(result), form),
    })
}

/// The reply of a generated tool that lists resources or prompts.
pub fn render_lists(lists: &[Pages], form: Form) -> Response {
    of_text(generated::result_of_lists(lists), form)
}

fn of_text(result: String, form: Form) -> Response {
    match form {
        Form::Mcp => Response { status: 200, body: result.into(), form },
        Form::Body | Form::Structured => of_result(&Content::new(Json::parse(&result).unwrap_or(Json::NULL)), form),
    }
}

fn of_result(content: &Content, form: Form) -> Response {
    if content.is_error {
        let error = Some(wrap_in_repr(&content.words()));
        return failure(500, Detail { message: "Unexpected error", error, data: content.data() });
    }
    match (form == Form::Structured).then(|| content.further()).flatten() {
        Some(further) => {
            let body = format!(r#"{{"body":{},"structured":{}}}"#, content.body(), further.as_str());
            Response { status: 200, body: body.into(), form }
        }
        None => Response { status: 200, body: content.body().into_owned().into(), form: Form::Body },
    }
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
    let mut questions = Vec::new();
    for (key, request) in result.get("inputRequests").unwrap_or(Json::NULL).members() {
        let method = request.text_at("method").unwrap_or_default().into();
        let params = request.get("params").map_or("{}", Json::as_str).into();
        questions.push(InputRequest { key: json::to_string(&key), method, params });
    }
    Rendered::Again(NextRound { state: result.get("requestState").map(|state| state.as_str().into()), questions })
}

fn failure(status: u16, detail: Detail) -> Response {
    Response { status, body: json::to_string(&Failure { detail }).into(), form: Form::Body }
}
