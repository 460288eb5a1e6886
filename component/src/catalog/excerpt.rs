//! Cuts one tool out of a gateway's spec, by searching instead of parsing. On a spec
//! of a hundred tools, parsing it all would take about as long as the call that it checks.

use memchr::memmem;

use crate::json::{Json, to_string};

const MODELS: &str = "\"#/components/schemas/";
const MAX_MODELS: usize = 32;

/// A spec of that tool alone. `None` if the spec is not laid out as expected, so that the caller
/// parses all of it.
pub fn excerpt(spec: &[u8], tool: &str) -> Option<String> {
    let path = to_string(&format!("/{tool}"));
    let (at, item) = member(spec, &path)?;
    let post = item.get("post")?;
    if !post.text_at("operationId")?.starts_with("tool_") {
        return None;
    }
    // mcpo's other responses refer to models of FastAPI's own.
    let request = post.get("requestBody");
    let response = post.pointer("/responses/200");
    let after_path = &spec[at..];
    // The first may have been a part of another tool's definition.
    if member(after_path, &path).is_some() {
        return None;
    }
    let components = &after_path[memmem::find(after_path, b"\"components\":")?..];

    let mut models: Vec<(&str, Json)> = Vec::new();
    let mut unread = Vec::from_iter(request.into_iter().chain(response));
    while let Some(schema) = unread.pop() {
        for reference in schema.as_str().split(MODELS).skip(1) {
            let name = reference.split(['"', '/']).next()?;
            // No property is likely to have the name of one of mcpo's models.
            if !name.ends_with("_model") || models.len() >= MAX_MODELS {
                return None;
            }
            if models.iter().all(|(known, _)| *known != name) {
                let (_, model) = member(components, &format!("\"{name}\""))?;
                models.push((name, model));
                unread.push(model);
            }
        }
    }
    let models: Vec<_> = models.iter().map(|(name, model)| format!("\"{name}\":{}", model.as_str())).collect();
    let models = models.join(",");
    Some(format!(r#"{{"paths":{{{path}:{}}},"components":{{"schemas":{{{models}}}}}}}"#, item.as_str()))
}

/// The position and value of the first member with this key. Within a string, its quotes would be
/// escaped.
fn member<'a>(json: &'a [u8], quoted_key: &str) -> Option<(usize, Json<'a>)> {
    let at = memmem::find(json, format!("{quoted_key}:{{").as_bytes())? + quoted_key.len() + 1;
    Some((at, Json::first_in(&json[at..])?))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::catalog::openapi;

    fn request_schema(spec: &str) -> Option<Value> {
        let catalog = openapi::read(spec.as_bytes()).unwrap();
        catalog.request_schema(catalog.tool("t").unwrap())
    }

    #[test]
    fn an_excerpt_has_the_same_schema_as_the_whole() {
        let reference = |name: &str| json!({ "$ref": format!("#/components/schemas/{name}") });
        let post = |model| {
            let request = json!({ "content": { "application/json": { "schema": reference(model) } } });
            json!({ "post": { "operationId": "tool_x", "description": "see \"/t\":{}", "requestBody": request } })
        };
        let models = json!({
            "at_form_model": { "properties": { "other": {} } },
            "t_form_model": { "properties": { "one": reference("t_item_model"), "two": reference("t_item_model") } },
            "t_item_model": { "properties": { "deep": { "type": "string" } } },
        });
        let paths = json!({ "/at": post("at_form_model"), "/t": post("t_form_model"), "/odd": post("Odd") });
        let whole = json!({ "paths": paths, "components": { "schemas": models } }).to_string();
        assert_eq!(request_schema(&excerpt(whole.as_bytes(), "t").unwrap()), request_schema(&whole));
        assert_eq!([excerpt(whole.as_bytes(), "odd"), excerpt(whole.as_bytes(), "absent")], [None, None]);
    }
}
