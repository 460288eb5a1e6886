//! Makes one caller's view of a server's spec, and of its `tools/list`.

use std::{borrow::Cow, collections::BTreeMap};

use mcpo_tools_shared::rules::{Access, Decision, Operation, Tool};
use percent_encoding::percent_decode_str;
use serde_json::json;

use crate::{
    json::{self, Json, Splice},
    listed_tools::{tool_for_rules, tools_in, with_tools},
};

/// All that is shown of a withheld tool, beside its name.
const WITHHELD: &str = "This tool is new or has changed. It is withheld until a person runs `mcpo-tools approve`.";

/// The definition that a caller gets: the server's, a stand-in, or none.
fn shown<'a>(decision: Decision, definition: Json<'a>, stand_in: impl FnOnce() -> String) -> Option<Cow<'a, str>> {
    match decision {
        _ if decision.is_withheld() => Some(stand_in().into()),
        Decision::Hidden(_) => None,
        Decision::Ask(_) | Decision::Allowed => Some(definition.as_str().into()),
    }
}

/// A result of `tools/list` without the tools that `access` hides. `None` if `access` cannot be read.
pub fn tool_list(result: &str, access: &str) -> Option<String> {
    let access: Access = serde_json::from_str(access).ok()?;
    let result = Json::parse(result).unwrap_or(Json::NULL);
    let tools = tools_in(result).filter_map(|tool| {
        let name = tool.text_at("name")?;
        let stand_in = || json!({ "name": name, "inputSchema": { "type": "object" }, "description": WITHHELD });
        let decision = access.decide(Operation::Call(tool_for_rules(&name, tool)));
        shown(decision, tool, || stand_in().to_string()).map(Cow::into_owned)
    });
    Some(with_tools(result, tools))
}

/// The spec without the tools that `access` hides, and without the schemas that only those tools use.
pub fn spec(spec: &[u8], access: &str) -> Option<Vec<u8>> {
    let mut access: Access = serde_json::from_str(access).ok()?;
    let spec = Json::parse(str::from_utf8(spec).ok()?).ok()?;
    let Some(paths) = spec.get("paths").filter(|paths| paths.is_object()) else { return Some(spec.as_str().into()) };
    access.server.tools = paths.members().map(|(path, item)| tool_name(&path, item)).collect();

    let is_true = |item: Json, pointer| item.pointer(pointer).is_some_and(|value| value.as_str() == "true");
    let items = paths.members().zip(&access.server.tools).filter_map(|((path, item), name)| {
        let claims_read_only = is_true(item, "/post/x-mcp-annotations/readOnlyHint");
        let tool = Tool { name, claims_read_only, has_changed: is_true(item, "/post/x-mcp-changed") };
        Some((path, shown(access.decide(Operation::Call(tool)), item, || withheld_path_item(item))?))
    });
    let items: Vec<_> = items.collect();
    let mut splice = Splice::new(spec);
    splice.replace(paths, &object(items.iter().map(|(path, item)| (&**path, &**item))));
    if let Some(models) = spec.pointer("/components/schemas").filter(|models| models.is_object()) {
        let used = used_models(models, items.iter().map(|(_, item)| &**item).collect());
        splice.replace(models, &object(used.iter().map(|(name, model)| (&**name, model.as_str()))));
    }
    Some(splice.finish().unwrap_or_else(|| spec.as_str().into()).into())
}

fn tool_name(path: &str, item: Json) -> String {
    // An id that starts with `call_` marks a path in which the name is percent-encoded.
    let is_encoded = item.pointer("/post/operationId").is_some_and(|id| id.as_str().starts_with("\"call_"));
    let name = path.strip_prefix('/').unwrap_or(path);
    if is_encoded { percent_decode_str(name).decode_utf8_lossy().into() } else { name.into() }
}

/// The summary and the id stay, since both are made from the tool's name.
fn withheld_path_item(item: Json) -> String {
    let kept = |key| item.get("post").and_then(|operation| operation.text_at(key));
    let operation = json!({
        "summary": kept("summary"),
        "description": WITHHELD,
        "operationId": kept("operationId"),
        "requestBody": { "content": { "application/json": { "schema": { "type": "object" } } }, "required": false },
        "responses": { "409": { "description": "Withheld" } },
        "x-mcp-changed": true,
        "x-mcp-blocked": true,
    });
    json!({ "post": operation }).to_string()
}

/// An object of names and JSON values.
fn object<'a>(members: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let members: Vec<_> = members.map(|(name, value)| format!("{}:{value}", json::to_string(name))).collect();
    format!("{{{}}}", members.join(","))
}

/// The models that `unread` refers to, directly or through other models.
fn used_models<'a: 'b, 'b>(models: Json<'a>, mut unread: Vec<&'b str>) -> Vec<(Cow<'a, str>, Json<'a>)> {
    let mut unused: BTreeMap<_, _> = models.members().collect();
    let mut used = Vec::new();
    while let Some(part) = unread.pop() {
        for name in part.split("#/components/schemas/").skip(1).filter_map(|rest| rest.split(['"', '/']).next()) {
            if let Some((name, model)) = unused.remove_entry(name) {
                unread.push(model.as_str());
                used.push((name, model));
            }
        }
    }
    used
}
