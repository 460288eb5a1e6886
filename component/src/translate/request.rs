//! From the body of a POST to an MCP request.

use std::borrow::Cow;

use mcpo_tools_shared::encoding::decode;
use serde::Serialize;
use serde_json::Value;

use crate::{
    catalog::comparison::compare,
    internal::{Form, Response, Route, RouteAction, Rpc},
    json::{self, Compact, Json},
    limits::NESTING,
    schema::{
        fit::{self, Problem},
        inline::{Components, Inliner},
    },
};

pub const CALL_TOOL: &str = "tools/call";
const NAME_HEADER: &str = "Mcp-Name";

#[derive(Serialize)]
struct Refusal {
    detail: Vec<Problem>,
}

/// The error is mcpo's 422.
pub fn fit(route: &Route, body: &[u8], refuses_unknown: bool) -> Result<Rpc, Response> {
    let text = text_of(body)?;
    let arguments = parse(&text).map_err(|problem| refuse(vec![problem]))?;
    let schema = schema_of(route);
    // A generated tool's arguments become the request's own parameters, which no caller may add to.
    let is_generated = !matches!(&route.action, RouteAction::Request(method) if method == CALL_TOOL);
    let fitted = fit::fit(arguments.json(), &schema, refuses_unknown || is_generated).map_err(refuse)?;

    Ok(match &route.action {
        RouteAction::Request(method) if method == CALL_TOOL => call_tool(route, &fitted, &schema),
        RouteAction::Request(method) => other_request(method, &fitted),
        RouteAction::Gather(_) => other_request("", "{}"),
    })
}

/// Refuses the arguments that the mcpo with this spec would drop, and a body in which they cannot be looked for.
pub fn check_arguments(spec: &[u8], tool: &str, body: &[u8]) -> Result<(), Response> {
    let text = text_of(body)?;
    let arguments = parse(&text).map_err(|problem| refuse(vec![problem]))?;
    // mcpo itself refuses a tool that its spec lacks.
    let Some(comparison) = compare(arguments.json(), spec, tool) else { return Ok(()) };
    let problems: Vec<_> = comparison.findings.unknown.into_iter().map(Problem::from).collect();
    if problems.is_empty() { Ok(()) } else { Err(refuse(problems)) }
}

fn refuse(detail: Vec<Problem>) -> Response {
    Response { status: 422, body: json::to_string(&Refusal { detail }).into(), form: Form::Body }
}

fn text_of(body: &[u8]) -> Result<Cow<'_, str>, Response> {
    decode(body).map_err(|not_text| refuse(vec![invalid(format!("the body is {not_text}"))]))
}

fn schema_of(route: &Route) -> Value {
    let schema = Json::parse(&route.input_schema).unwrap_or(Json::NULL);
    Inliner::new(schema, Components::new()).inline(schema)
}

/// The headers that the tool's schema wants for these arguments.
pub fn mirrored(route: &Route, arguments: &str) -> Vec<(String, String)> {
    let mut headers = Vec::new();
    mirror(Json::parse(arguments).unwrap_or(Json::NULL), &schema_of(route), &mut headers);
    headers
}

fn call_tool(route: &Route, arguments: &str, schema: &Value) -> Rpc {
    let mut mirrored = vec![(NAME_HEADER.to_owned(), route.name.clone())];
    if route.input_schema.contains("x-mcp-header") {
        mirror(Json::parse(arguments).unwrap_or(Json::NULL), schema, &mut mirrored);
    }
    let members = format!(r#""name":{},"arguments":{arguments}"#, json::to_string(&route.name));
    Rpc { method: CALL_TOOL.into(), members, mirrored }
}

/// The arguments of a generated tool are the request's own parameters.
fn other_request(method: &str, arguments: &str) -> Rpc {
    let object = Json::parse(arguments).unwrap_or(Json::NULL);
    let name = object.text_at("uri").or_else(|| object.text_at("name"));
    let mirrored = Vec::from_iter(name.map(|name| (NAME_HEADER.to_owned(), name.into_owned())));
    Rpc { method: method.into(), members: arguments[1..arguments.len() - 1].into(), mirrored }
}

fn invalid(cause: impl std::fmt::Display) -> Problem {
    Problem::of_body("json_invalid", format!("JSON decode error: {cause}"))
}

fn parse(text: &str) -> Result<Compact<'_>, Problem> {
    let text = if ["", "null"].contains(&text.trim()) { "{}" } else { text };
    let json = Json::parse(text).map_err(invalid)?;
    // A server on the Python SDK cannot read such a request, and never answers it.
    if let Some(escape) = json.lone_surrogate() {
        return Err(invalid(format!("{escape} is a lone surrogate")));
    }
    if !json.is_object() {
        return Err(Problem::not_an_object());
    }
    json.compact().ok_or_else(|| invalid(format!("it is nested deeper than {NESTING} levels")))
}

/// Collects the arguments whose schemas ask for a header with `x-mcp-header`.
fn mirror(object: Json, schema: &Value, mirrored: &mut Vec<(String, String)>) {
    for (name, value) in object.members() {
        let Some(property) = schema["properties"].get(&*name) else { continue };
        if value.is_object() {
            mirror(value, property, mirrored);
        } else if let Some(header) = property["x-mcp-header"].as_str()
            && !value.is_array()
            && value.as_str() != "null"
        {
            mirrored.push((format!("Mcp-Param-{header}"), value.text().unwrap_or(value.as_str().into()).into()));
        }
    }
}
