//! The same tools as an OpenAPI tool server, which is what Open WebUI connects to.

use axum::response::Response;
use mcpo_tools_http::server::{JSON, response};
use mcpo_tools_runtime::tool::{Call, CallOptions, Tool, offer};
use mcpo_tools_shared::Code;

use super::server::Server;

pub async fn call(server: &Server, tool: &Tool, body: &[u8]) -> Response {
    let call = match str::from_utf8(body) {
        Ok(parameters) => Call::parse(tool.name, parameters),
        Err(_) => Err(Code::InvalidParameters.because("the parameters are not UTF-8")),
    };
    let outcome = server.run(tool.name, call, CallOptions::model(server.privilege)).await;
    let (status, body) = offer::http_reply(&outcome);
    response(status, JSON, body)
}
