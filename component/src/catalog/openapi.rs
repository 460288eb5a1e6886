//! Reads a catalogue from a server's `openapi.json`, in which each POST operation is a tool.

use std::{borrow::Cow, fmt::Display};

use mcpo_tools_shared::{Code, Error, Result};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::model::{About, Catalog, Schemas, Tool};
use crate::{
    json::{Cursor, Json},
    schema::inline::Inliner,
};

/// Routes of FastAPI's own, unless an `operationId` marks a tool of the same name.
const BUILT_IN: [&str; 3] = ["/docs", "/redoc", "/openapi.json"];

pub fn read(body: &[u8]) -> Result<Catalog<'_>> {
    let text = str::from_utf8(body).map_err(not_json)?;
    let root = Json::parse(text).map_err(not_json)?;
    let mut about = About::default();
    let mut paths = Vec::new();
    let mut components = Vec::new();
    Cursor::new(root).members(|key, value| match &*key {
        "info" => about = read_info(value.value()),
        "paths" => paths = read_paths(value),
        "components" => {
            value.member("schemas", |schemas| schemas.members(|name, schema| components.push((name, schema.value()))));
        }
        _ => {}
    });

    let schemas = Box::new(Document { inliner: Inliner::new(root, components.into_iter().collect()) });
    let mut catalog = Catalog { about, tools: Vec::new(), uncallable: Vec::new(), is_blank: paths.is_empty(), schemas };
    for path in paths {
        match path {
            Path::Tool(tool) => catalog.tools.push(tool),
            Path::Uncallable(path) => catalog.uncallable.push(path),
            Path::BuiltIn => {}
        }
    }
    Ok(catalog)
}

fn not_json(cause: impl Display) -> Error {
    Code::OpenapiNotJson
        .because(format!("the server's openapi.json is not JSON: {cause}"))
        .hint("Check that the base URL points at mcpo.")
}

fn read_info(info: Json) -> About {
    let title = info.text_at("title");
    let description = info.text_at("description");
    // mcpo writes this description when the server gives no instructions.
    let filler = format!("{} MCP Server", title.as_deref().unwrap_or_default());
    let has_instructions =
        description.as_ref().is_some_and(|text| text.split("\n\n- [back to").next() != Some(&filler));
    About { title, version: info.text_at("version"), description, has_instructions }
}

enum Path<'a> {
    Tool(Tool<'a>),
    Uncallable(Cow<'a, str>),
    BuiltIn,
}

fn read_paths<'a>(paths: &mut Cursor<'a>) -> Vec<Path<'a>> {
    let mut all = Vec::new();
    paths.members(|path, item| {
        let mut found = None;
        item.member("post", |post| found = post.is_at_object().then(|| read_post(&path, post)));
        all.push(found.unwrap_or(Path::Uncallable(path)));
    });
    all
}

fn read_post<'a>(path: &str, post: &mut Cursor<'a>) -> Path<'a> {
    let mut tool = Tool::default();
    let mut from_mcpo = false;
    post.members(|key, value| {
        let value = value.value();
        match &*key {
            "operationId" => from_mcpo = value.as_str().starts_with("\"tool_"),
            "summary" => tool.summary = value.text().unwrap_or_default(),
            "description" => tool.description = value.text().unwrap_or_default(),
            "x-mcp-annotations" if value.is_object() => tool.annotations = Some(value),
            "x-mcp-changed" => tool.is_changed = value.as_str() == "true",
            "x-mcp-blocked" => tool.is_blocked = value.as_str() == "true",
            "requestBody" => tool.request = Some(value),
            "responses" => tool.response = Some(value),
            _ => {}
        }
    });
    if !from_mcpo && BUILT_IN.contains(&path) {
        return Path::BuiltIn;
    }
    let name = path.strip_prefix('/').unwrap_or(path);
    // mcpo writes a name into its path as it is, even one with a `%`.
    tool.name = if from_mcpo { name.into() } else { percent_decode_str(name).decode_utf8_lossy().into() };
    Path::Tool(tool)
}

struct Document<'a> {
    inliner: Inliner<'a>,
}

impl<'a> Document<'a> {
    /// The schema of a request's or a response's body, as it is written.
    fn schema_of(&self, body: Json<'a>) -> Option<Json<'a>> {
        let content = self.inliner.dereference(body).get("content")?;
        let media_type = match content.get("application/json") {
            Some(json) => json,
            None => content.children().next()?.value,
        };
        media_type.get("schema")
    }
}

impl<'a> Schemas<'a> for Document<'a> {
    fn request(&self, body: Json<'a>) -> Option<Value> {
        Some(self.inliner.inline(self.schema_of(body)?))
    }

    fn response(&self, responses: Json<'a>) -> Option<Value> {
        let mut schema = self.inliner.inline(self.schema_of(responses.get("200")?)?);
        // mcpo declares a response as "this model, or anything".
        if let Some(Value::Array(branches)) = schema.get_mut("anyOf")
            && let [model, anything] = branches.as_mut_slice()
            && says_nothing(anything)
        {
            schema = model.take();
        }
        (!says_nothing(&schema)).then_some(schema)
    }

    fn properties(&self, body: Json<'a>) -> Option<Json<'a>> {
        self.inliner.dereference(self.schema_of(body)?).get("properties")
    }
}

fn says_nothing(schema: &Value) -> bool {
    schema.as_object().is_some_and(Map::is_empty)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_real_tool_may_be_called_docs() {
        let text = json!({ "paths": {
            "/docs": { "post": { "operationId": "tool_docs_post" } },
            "/redoc": { "post": {} },
            "/health": { "get": {} },
            "/a%20b": { "post": { "summary": 5 } },
        } })
        .to_string();
        let names: Vec<_> = read(text.as_bytes()).unwrap().tools.into_iter().map(|tool| tool.name).collect();
        assert_eq!(names, ["docs", "a b"]);
    }
}
