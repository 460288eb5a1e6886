//! A server's resources and prompts, offered as four more of its tools.

use serde_json::{Value, json};

use crate::{
    internal::{Pages, RouteAction},
    json::{Json, to_string},
};

/// Each method that lists things, and the key that its pages have them under.
const RESOURCE_LISTS: [(&str, &str); 2] =
    [("resources/list", "resources"), ("resources/templates/list", "resourceTemplates")];
const PROMPT_LISTS: [(&str, &str); 1] = [("prompts/list", "prompts")];
const READ_RESOURCE: &str = "resources/read";
const GET_PROMPT: &str = "prompts/get";

/// Definitions in the form of `tools/list`. The SDKs declare both capabilities for any server, so what
/// counts is whether the first page has anything.
pub fn tools(lists: &[Pages]) -> Vec<(String, RouteAction)> {
    let has_any = |kinds: &[(&str, &str)]| {
        kinds.iter().any(|(method, key)| items(lists, method, key).next().is_some() || is_unknown(lists, method))
    };
    let gather =
        |kinds: &[(&str, &str)]| RouteAction::Gather(kinds.iter().map(|(method, _)| (*method).into()).collect());
    let request = |method: &str| RouteAction::Request(method.into());
    let mut tools = Vec::new();
    if has_any(&RESOURCE_LISTS) {
        let listing = "Lists this server's resources, which are documents and data to read, and its URI templates.";
        let uri =
            json!({ "uri": { "type": "string", "description": "From resources/list, or a template filled in." } });
        tools.push((define("resources/list", listing, &json!({}), &[]), gather(&RESOURCE_LISTS)));
        tools.push((
            define(READ_RESOURCE, "Reads one of this server's resources.", &uri, &["uri"]),
            request(READ_RESOURCE),
        ));
    }
    if has_any(&PROMPT_LISTS) {
        let listing = "Lists this server's prompts, which are templates for messages, and their arguments.";
        let arguments = json!({ "type": "object", "additionalProperties": { "type": "string" } });
        let properties =
            json!({ "name": { "type": "string", "description": "From prompts/list." }, "arguments": arguments });
        tools.push((define("prompts/list", listing, &json!({}), &[]), gather(&PROMPT_LISTS)));
        tools.push((
            define(GET_PROMPT, "Fills in one of this server's prompts.", &properties, &["name"]),
            request(GET_PROMPT),
        ));
    }
    tools
}

/// A list with no page was asked for, and did not come in time.
fn is_unknown(lists: &[Pages], method: &str) -> bool {
    lists.iter().any(|list| list.method == method && list.results.is_empty())
}

fn define(name: &str, description: &str, properties: &Value, required: &[&str]) -> String {
    let schema = json!({ "type": "object", "properties": properties, "required": required });
    json!({ "name": name, "description": description, "inputSchema": schema, "annotations": { "readOnlyHint": true } })
        .to_string()
}

/// What all the pages of one method have under `key`.
pub fn items<'a>(lists: &'a [Pages], method: &str, key: &str) -> impl Iterator<Item = Json<'a>> {
    let pages = lists.iter().filter(move |list| list.method == method).flat_map(|list| &list.results);
    pages.filter_map(move |page| Json::parse(page).ok()?.get(key)).flat_map(Json::children).map(|item| item.value)
}

/// The gathered pages as a tool's result.
pub fn result_of_lists(lists: &[Pages]) -> String {
    let mut members = Vec::new();
    for (method, key) in RESOURCE_LISTS.iter().chain(&PROMPT_LISTS) {
        if lists.iter().any(|list| list.method == *method) {
            let items: Vec<_> = items(lists, method, key).map(Json::as_str).collect();
            members.push(format!(r#""{key}":[{}]"#, items.join(",")));
        }
    }
    as_text(&format!("{{{}}}", members.join(",")))
}

/// The result of another method as a tool's. `None` if it is a tool's already.
pub fn result_of(method: &str, result: Json) -> Option<String> {
    match method {
        READ_RESOURCE => {
            let contents = result.get("contents").into_iter().flat_map(Json::children);
            let blocks: Vec<_> =
                contents.map(|item| format!(r#"{{"type":"resource","resource":{}}}"#, item.value.as_str())).collect();
            Some(format!(r#"{{"content":[{}]}}"#, blocks.join(",")))
        }
        GET_PROMPT => Some(as_text(result.as_str())),
        _ => None,
    }
}

fn as_text(json: &str) -> String {
    format!(r#"{{"content":[{{"type":"text","text":{}}}]}}"#, to_string(json))
}
