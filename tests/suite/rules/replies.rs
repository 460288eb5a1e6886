//! The decision that each form of reply shows. The error is a reply that shows none.

use serde_json::Value;

use super::model::Decision;
use crate::support::mock::Message;

pub type Seen = Result<Decision, String>;

const HIDING_CODES: [&str; 5] =
    ["no_paths_in_openapi", "tool_not_allowed", "tool_not_found", "tool_not_read_only", "server_not_found"];

fn of_status(status: &str) -> Option<Decision> {
    match status {
        "200" => Some(Decision::Allowed),
        "404" => Some(Decision::Hidden),
        "409" => Some(Decision::Withheld),
        "428" => Some(Decision::Ask),
        _ => None,
    }
}

fn of_code(text: &str) -> Option<Decision> {
    let codes = [("tool_changed", Decision::Withheld), ("approval_required", Decision::Ask)];
    let mut codes = codes.into_iter().chain(HIDING_CODES.map(|code| (code, Decision::Hidden)));
    codes.find(|(code, _)| text.contains(code)).map(|(_, decision)| decision)
}

pub fn of_plain(reply: &Message) -> Seen {
    of_status(reply.second_word()).ok_or_else(|| format!("{reply:?}"))
}

/// For the result of one of our own tools, or the page's form of it.
pub fn of_outcome(outcome: &Value) -> Seen {
    let by_status = ["status_code", "status"].iter().find_map(|key| of_status(&outcome[key].to_string()));
    by_status.or_else(|| of_code(&outcome.to_string())).ok_or_else(|| outcome.to_string())
}

/// For a JSON-RPC response, in which a refusal may be only words for the client's model.
pub fn of_rpc(response: &Value) -> Seen {
    let text = response.to_string();
    if response["error"]["code"] == -32602 {
        Ok(Decision::Hidden)
    } else if response["result"].is_object() && response["result"]["isError"] != true && text.contains("done") {
        Ok(Decision::Allowed)
    } else if text.contains("tool_changed") || text.contains("has changed") {
        Ok(Decision::Withheld)
    } else if text.contains("approval") || text.contains("a person's yes") {
        Ok(Decision::Ask)
    } else {
        Err(text)
    }
}

/// The JSON-RPC response in an HTTP reply. A server that the caller cannot see counts as the error for a hidden tool.
pub fn response_in(reply: &Message) -> Value {
    let response: Value = serde_json::from_str(&reply.body).unwrap_or_else(|_| format!("{reply:?}").into());
    if reply.second_word() == "404" && response["error"]["code"] != -32601 {
        return serde_json::json!({ "error": { "code": -32602 } });
    }
    response
}
