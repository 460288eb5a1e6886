//! The same tools as an OpenAPI tool server, which is what Open WebUI connects to.

use http::{Method, Response, StatusCode};
use serde_json::{Value, json};

use super::server::Server;
use crate::{
    error::Fault,
    http::server::{Body, json_response, response},
    tool::{self, Call, Tool},
};

/// `None` for any other request, which is then MCP's.
pub async fn answer(server: &Server, method: &Method, path: &str, body: &[u8]) -> Option<Response<Body>> {
    if method == Method::GET && path == "/openapi.json" {
        return Some(json_response(StatusCode::OK, &document(server)));
    }
    let tool = tool::find(path.strip_prefix('/')?).filter(|_| method == Method::POST)?;
    let call = match str::from_utf8(body) {
        Ok(parameters) => Call::parse(tool.name, parameters),
        Err(_) => Err(Fault::new("invalid_parameters", "the parameters are not UTF-8")),
    };
    let outcome = server.run(tool.name, call, false).await;
    // A tool's error is for the model to read, as its result is.
    let status = match outcome.error_code() {
        Some("forbidden") => StatusCode::FORBIDDEN,
        Some("invalid_parameters") => StatusCode::UNPROCESSABLE_ENTITY,
        _ => StatusCode::OK,
    };
    Some(response(status, "application/json", outcome.as_json().to_owned()))
}

fn document(server: &Server) -> Value {
    let paths: Value = server.tools().map(|tool| (format!("/{}", tool.name), path(tool))).collect();
    let info = json!({ "title": "mcpo-tools", "description": env!("CARGO_PKG_DESCRIPTION"), "version": env!("CARGO_PKG_VERSION") });
    json!({ "openapi": "3.1.0", "info": info, "paths": paths })
}

fn path(tool: &Tool) -> Value {
    let content = |schema| json!({ "application/json": { "schema": schema } });
    json!({ "post": {
        "operationId": tool.name,
        "description": tool.description,
        "requestBody": { "required": true, "content": content(Value::from(tool.input_schema())) },
        "responses": { "200": { "description": "The result, or an error with a hint.", "content": content(json!({ "type": "object" })) } },
    } })
}
