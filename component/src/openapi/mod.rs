//! A server's `openapi.json`, read as a catalogue of tools.

pub mod check;
pub mod excerpt;
mod inline;
pub mod shrink;
pub mod signature;

use std::{borrow::Cow, cell::OnceCell, collections::BTreeSet};

use percent_encoding::percent_decode_str;
use serde_json::Value;

use self::inline::Inliner;
use crate::{
    error::{Code, Result},
    json::Json,
};

/// Routes of FastAPI's own, unless an `operationId` marks a tool of the same name.
const BUILT_IN: [&str; 3] = ["/docs", "/redoc", "/openapi.json"];

pub struct Spec<'a> {
    root: Json<'a>,
    info: Option<Json<'a>>,
    paths: Option<Json<'a>>,
    components: Option<Json<'a>>,
    inliner: OnceCell<Inliner<'a>>,
}

impl<'a> Spec<'a> {
    pub fn parse(body: &'a [u8]) -> Result<Self> {
        let not_json = |cause: &dyn std::fmt::Display| {
            Code::OpenapiNotJson
                .because(format!("the server's openapi.json is not JSON: {cause}"))
                .hint("Check that the base URL points at mcpo.")
        };
        let text = str::from_utf8(body).map_err(|error| not_json(&error))?;
        let root = Json::parse(text).map_err(|error| not_json(&error))?;
        let mut spec = Self { root, info: None, paths: None, components: None, inliner: OnceCell::new() };
        for (key, value) in root.members() {
            match &*key {
                "info" => spec.info = Some(value),
                "paths" => spec.paths = Some(value),
                "components" => spec.components = Some(value),
                _ => {}
            }
        }
        Ok(spec)
    }

    pub fn info(&self, key: &str) -> Option<Cow<'a, str>> {
        self.info?.text_at(key)
    }

    /// What the server says about its use, without what mcpo writes when it says nothing.
    pub fn instructions(&self) -> Option<Cow<'a, str>> {
        let filler = format!("{} MCP Server", self.info("title").unwrap_or_default());
        self.info("description").filter(|text| text.split("\n\n- [back to").next() != Some(&filler))
    }

    pub fn paths(&self) -> impl Iterator<Item = (Cow<'a, str>, Json<'a>)> + use<'a> {
        self.paths.into_iter().flat_map(Json::members)
    }

    /// Fails with `code` for a server that mcpo mounted but could not start.
    pub fn require_paths(&self, code: Code) -> Result<()> {
        self.paths().next().map(drop).ok_or_else(|| {
            code.because("the server has no tools: it failed to start, or is still starting")
                .hint("mcpo_get_server tells which; the reason is in mcpo's log.")
        })
    }

    pub fn tools(&self) -> impl Iterator<Item = Tool<'a>> + use<'a> {
        self.paths().filter_map(|(path, item)| Tool::new(&path, item))
    }

    pub fn tool(&self, name: &str) -> Option<Tool<'a>> {
        self.tools().find(|tool| tool.name == name)
    }

    pub fn request_schema(&self, tool: &Tool<'a>) -> Option<Value> {
        self.schema(tool.request?)
    }

    pub fn response_schema(&self, tool: &Tool<'a>) -> Option<Value> {
        let mut schema = self.schema(tool.responses?.get("200")?)?;
        // mcpo declares a response as "this model, or anything".
        if let Some([model, anything]) = schema.get_mut("anyOf").and_then(Value::as_array_mut).map(Vec::as_mut_slice)
            && says_nothing(anything)
        {
            schema = model.take();
        }
        Some(schema).filter(|schema| !says_nothing(schema))
    }

    /// The top-level names of a request, without the work of inlining it.
    pub fn argument_names(&self, tool: &Tool<'a>) -> Vec<Cow<'a, str>> {
        let schema = tool.request.and_then(|body| self.raw_schema(body));
        let properties = schema.and_then(|schema| self.inliner().dereference(schema).get("properties"));
        properties.into_iter().flat_map(Json::members).map(|(name, _)| name).collect()
    }

    fn inliner(&self) -> &Inliner<'a> {
        self.inliner.get_or_init(|| Inliner::new(self.root, self.components))
    }

    fn raw_schema(&self, body: Json<'a>) -> Option<Json<'a>> {
        let content = self.inliner().dereference(body).get("content")?;
        content.get("application/json").or_else(|| Some(content.members().next()?.1))?.get("schema")
    }

    fn schema(&self, body: Json<'a>) -> Option<Value> {
        Some(self.inliner().inline(self.raw_schema(body)?))
    }
}

fn says_nothing(schema: &Value) -> bool {
    schema.as_object().is_some_and(serde_json::Map::is_empty)
}

/// One POST operation.
#[derive(Default)]
pub struct Tool<'a> {
    pub name: String,
    pub summary: Cow<'a, str>,
    pub description: Cow<'a, str>,
    request: Option<Json<'a>>,
    responses: Option<Json<'a>>,
}

impl<'a> Tool<'a> {
    fn new(path: &str, item: Json<'a>) -> Option<Self> {
        let (mut tool, mut from_mcpo) = (Self::default(), false);
        for (key, value) in item.get("post").filter(|post| post.is_object())?.members() {
            match &*key {
                "operationId" => from_mcpo = value.as_str().starts_with("\"tool_"),
                "summary" => tool.summary = value.text().unwrap_or_default(),
                "description" => tool.description = value.text().unwrap_or_default(),
                "requestBody" => tool.request = Some(value),
                "responses" => tool.responses = Some(value),
                _ => {}
            }
        }
        let name = path.strip_prefix('/').unwrap_or(path);
        // mcpo writes a name into its path as it is, even one with a `%`.
        tool.name = if from_mcpo { name.into() } else { percent_decode_str(name).decode_utf8_lossy().into() };
        (from_mcpo || !BUILT_IN.contains(&path)).then_some(tool)
    }
}

/// Where a keyword holds schemas, as opposed to data such as a `default`.
#[derive(PartialEq)]
enum Holds {
    /// A schema or a list of them.
    Schemas,
    /// An object of schemas, whose keys are names and not keywords.
    NamedSchemas,
    Data,
}

fn holds(keyword: &str) -> Holds {
    match keyword {
        "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => Holds::NamedSchemas,
        "items"
        | "prefixItems"
        | "additionalItems"
        | "contains"
        | "additionalProperties"
        | "propertyNames"
        | "unevaluatedItems"
        | "unevaluatedProperties"
        | "anyOf"
        | "oneOf"
        | "allOf"
        | "not"
        | "if"
        | "then"
        | "else" => Holds::Schemas,
        _ => Holds::Data,
    }
}

/// The schemas of which a value must match one: the branches of a union, or the schema itself.
fn alternatives(schema: &Value) -> Vec<&Value> {
    let union = ["anyOf", "oneOf"].iter().find_map(|keyword| schema[keyword].as_array());
    match union.filter(|_| schema.get("properties").is_none()) {
        Some(branches) => branches.iter().flat_map(alternatives).collect(),
        None => vec![schema],
    }
}

fn required(schema: &Value) -> BTreeSet<&str> {
    schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

/// The JSON types that a schema names. None means any.
fn types(schema: &Value) -> Vec<&str> {
    match &schema["type"] {
        Value::String(name) => vec![name],
        Value::Array(names) => names.iter().filter_map(Value::as_str).collect(),
        _ if schema.get("properties").is_some() => vec!["object"],
        _ => vec![],
    }
}

#[cfg(test)]
pub mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing;

    /// JSON made of schema keywords and references, sensible or not.
    pub fn schemas() -> impl Strategy<Value = Value> {
        testing::json_of(
            "properties|properties|items|anyOf|type|required|description|default|title|enum|\\$ref|a|b|é\"",
            prop_oneof!["object|array|string|a|#/components/schemas/[AB]|#|#/paths", testing::text()],
        )
    }

    /// The request schema of a tool whose body is the component `A`.
    pub fn request_schema(components: &Value) -> Value {
        let body = json!({ "content": { "application/json": { "schema": { "$ref": "#/components/schemas/A" } } } });
        let paths = json!({ "/t": { "post": { "requestBody": body } } });
        let text = json!({ "paths": paths, "components": { "schemas": components } }).to_string();
        let spec = Spec::parse(text.as_bytes()).unwrap();
        spec.request_schema(&spec.tool("t").unwrap()).unwrap()
    }

    #[test]
    fn a_real_tool_may_be_called_docs() {
        let text = json!({ "paths": {
            "/docs": { "post": { "operationId": "tool_docs_post" } },
            "/redoc": { "post": {} },
            "/health": { "get": {} },
            "/a%20b": { "post": { "summary": 5 } },
        } })
        .to_string();
        let names: Vec<_> = Spec::parse(text.as_bytes()).unwrap().tools().map(|tool| tool.name).collect();
        assert_eq!(names, ["docs", "a b"]);
    }
}
