//! What a tool's body looks like: by its `outputSchema`, or by an earlier result.

use serde_json::Value;

use crate::{
    context::Context,
    json::Json,
    schema::{infer::infer, signature::shape},
};

/// `project` is that of a project's own server.
pub fn learn(context: &Context, project: Option<&str>, body: Json, arguments: Json) {
    // An empty result would only replace a shape that says more.
    if let Some(host) = context.platform.bundled_host().filter(|_| !["[]", "{}", "null"].contains(&body.as_str()))
        && let Some(shape) = shape(&infer(body, arguments))
    {
        host.keep_shape(project, &shape);
    }
}

/// `tool` is `server/tool`. The schema describes the structured content, so it gives way to a body of another kind.
pub fn of_tool(context: &Context, project: Option<&str>, tool: &str, output_schema: Option<&Value>) -> Option<String> {
    let declared = output_schema.map(unwrapped).and_then(shape).filter(|shape| shape != "object");
    let seen = context.platform.bundled_host().and_then(|host| host.known_shape(project, tool));
    let outline = |shape: &str| (shape.starts_with('{'), shape.ends_with(']'));
    match (declared, seen) {
        (Some(declared), Some(seen)) if outline(&declared) == outline(&seen) => Some(declared),
        (declared, seen) => seen.or(declared),
    }
}

/// Structured content has to be an object, so servers wrap any other value. The body has it bare.
fn unwrapped(schema: &Value) -> &Value {
    let only = schema["properties"].as_object().filter(|properties| properties.len() == 1);
    match only.and_then(|properties| properties.iter().next()) {
        Some((name, inner)) if name == "result" || (name == "content" && inner["type"] == "string") => inner,
        _ => schema,
    }
}
