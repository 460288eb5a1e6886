//! `/@tools/SET/…`: a toolset as one MCP server, and as one OpenAPI tool server.

use std::sync::Arc;

use axum::{
    Extension,
    body::Body,
    extract::{Path, State},
    response::Response,
};
use http::{HeaderMap, Method};
use mcpo_tools_http::server::{JSON, read_body, response};
use mcpo_tools_runtime::tool::{self, MAX_PARAMETER_BYTES, offer};
use serde_json::json;

use super::{
    mcpo::{self, respond},
    passthrough,
    state::GatewayState,
};
use crate::{
    calls::request::{Caller, Reply},
    toolsets::{PREFIX, Toolset},
};

type Gateway = State<Arc<GatewayState>>;

pub async fn mcp(
    state: Gateway,
    caller: Extension<Caller>,
    Path(set): Path<String>,
    method: Method,
    headers: HeaderMap,
    body: Body,
) -> Response {
    passthrough::serve(state, caller, Path(format!("{PREFIX}{set}")), method, headers, body).await
}

pub async fn document(
    State(state): Gateway,
    Extension(caller): Extension<Caller>,
    Path(set): Path<String>,
) -> Response {
    let path = format!("{}/{PREFIX}{set}", state.presentation.base_path());
    let document = async { Toolset::find(&state.calls, &caller, &set).await?.document(&path).await };
    respond(&state, None, document.await.map(Reply::json)).await
}

pub async fn call(
    State(state): Gateway,
    Extension(caller): Extension<Caller>,
    Path((set, name)): Path<(String, String)>,
    headers: HeaderMap,
    body: Body,
) -> Response {
    let toolset = match Toolset::find(&state.calls, &caller, &set).await {
        Ok(toolset) => toolset,
        Err(error) => return respond(&state, None, Err(error)).await,
    };
    if !toolset.searches {
        return match toolset.member(&name).await {
            Ok(member) => mcpo::call(State(state), Extension(toolset.caller), Path(member), headers, body).await,
            Err(error) => respond(&state, None, Err(error)).await,
        };
    }
    let parameters = match read_body(body, MAX_PARAMETER_BYTES).await {
        Ok(parameters) => parameters,
        Err(error) => return error.into_response(&json!(tool::too_large())),
    };
    match toolset.run_own_tool(&name, &parameters, &headers, None).await {
        Ok(outcome) => {
            let (status, body) = offer::http_reply(&outcome);
            response(status, JSON, body)
        }
        Err(error) => respond(&state, None, Err(error)).await,
    }
}
