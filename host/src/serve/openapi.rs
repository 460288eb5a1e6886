//! The same tools as an OpenAPI tool server, which is what Open WebUI connects to.

use axum::response::Response;
use http::StatusCode;
use mcpo_tools_http::server::{JSON, response};
use mcpo_tools_runtime::tool::{Call, CallOptions, Tool};
use mcpo_tools_shared::Code;
use serde_json::{Value, json};

use super::server::Server;

pub async fn call(server: &Server, tool: &Tool, body: &[u8]) -> Response {
    let call = match str::from_utf8(body) {
        Ok(parameters) => Call::parse(tool.name, parameters),
        Err(_) => Err(Code::InvalidParameters.because("the parameters are not UTF-8")),
    };
    let outcome = server.run(tool.name, call, CallOptions::model(server.privilege)).await;
    // A tool's error is for the model to read, as its result is.
    let status = match outcome.code() {
        Some(Code::Forbidden) => StatusCode::FORBIDDEN,
        Some(Code::InvalidParameters) => StatusCode::UNPROCESSABLE_ENTITY,
        _ => StatusCode::OK,
    };
    response(status, JSON, outcome.as_json().to_owned())
}

pub fn document(server: &Server) -> Value {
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
