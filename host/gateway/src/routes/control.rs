//! The gateway's side of control commands.

use axum::response::Response;
use http::StatusCode;
use mcpo_tools_http::server::json_response;
use mcpo_tools_shared::Error;
use serde::Serialize;
use serde_json::json;

use super::state::GatewayState;
use crate::{
    calls::request::Caller,
    process::{control::ControlCommand, takeover},
    users::page_auth::Approves,
};

/// `command` is `None` for a path that names none.
pub async fn execute(state: &GatewayState, caller: &Caller, command: Option<ControlCommand>) -> Response {
    let code = match command {
        Some(ControlCommand::Restart { server, .. }) if state.calls.supervisor.restart(caller, &server).await => {
            StatusCode::OK
        }
        Some(ControlCommand::Restart { .. }) | None => StatusCode::NOT_FOUND,
        Some(ControlCommand::Relist { server, .. }) => {
            state.calls.supervisor.relist(caller, &server).await;
            StatusCode::OK
        }
        Some(ControlCommand::Expect { ticket, .. }) => {
            let project = state.context().project_of(caller);
            return answer(state.context().page_auth.expect(&ticket, Approves::All, project).await.map(Some));
        }
        Some(ControlCommand::Pending(id)) => {
            return answer(state.calls.asking.pending(&caller.user, id.as_deref()).await.map(Some));
        }
        Some(ControlCommand::Decide { id, is_allowed }) => {
            return answer(state.calls.asking.decide(&caller.user, &id, is_allowed).await);
        }
        Some(ControlCommand::Rules) => return answer(Ok(Some(state.calls.supervisor.rulebook().await))),
        Some(ControlCommand::Stop) => {
            state.stop_requested.cancel();
            StatusCode::OK
        }
        Some(ControlCommand::HandOver(terms)) => return answer(Ok(takeover::hand_over(state, terms).await)),
    };
    status(code)
}

/// A reply that says no more than its status.
pub fn status(code: StatusCode) -> Response {
    json_response(code, &json!({ "detail": code.canonical_reason() }))
}

fn answer(outcome: Result<Option<impl Serialize>, Error>) -> Response {
    match outcome {
        Ok(Some(found)) => json_response(StatusCode::OK, &json!(found)),
        Ok(None) => json_response(StatusCode::NOT_FOUND, &json!({ "detail": "Not Found" })),
        Err(error) => json_response(StatusCode::INTERNAL_SERVER_ERROR, &json!(error)),
    }
}
