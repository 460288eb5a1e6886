//! Puts a call to the one decision. A backend sends nothing without a [`Permit`], and only this file can make one.

use std::sync::Arc;

use mcpo_tools_runtime::internal::{CallError, Route};
use mcpo_tools_shared::rules::{Access, Decision, Operation, Rule, Tool, methods};

use super::request::{SendError, ToolCall};
use crate::servers::connection::Backend;

/// Shows that a call is not hidden from its caller. The request is built from the definition that was decided on.
pub struct Permit {
    route: Option<Arc<Route>>,
    needs_approval: bool,
}

/// What a server's listing says about one call.
#[derive(Default)]
pub struct Lookup {
    /// `None` unless the call is for a tool that is listed.
    pub route: Option<Arc<Route>>,
    /// The names of all of the server's own tools, if the call may bypass them.
    pub tools: Vec<String>,
}

/// What a decision on a call needs from the listing.
#[derive(Clone, Copy)]
pub struct Needs {
    /// The listing as it is now, even if the server has to list its tools again for that.
    pub current_listing: bool,
    pub all_tools: bool,
}

/// The error for a decision that hides. A hidden tool looks like one that does not exist.
pub fn refusal_for(decision: &Decision, server: &str) -> Option<CallError> {
    let Decision::Hidden(reason) = decision else { return None };
    Some(match reason.rule {
        Rule::Changed => CallError::ToolChanged(server.into()),
        Rule::UnknownProject => CallError::AwaitsRoots,
        _ => CallError::NotFound,
    })
}

fn operation<'a>(call: &'a ToolCall, tool: Tool<'a>) -> Operation<'a> {
    if call.is_for_session() {
        Operation::See
    } else if call.is_for_tool() {
        Operation::Call(tool)
    } else {
        Operation::Method(&call.tool)
    }
}

/// Refuses what its name alone rules out, so that no server is started for it. Says what the full decision needs.
pub fn screen(access: &Access, call: &ToolCall) -> Result<Needs, CallError> {
    let decision = access.decide(operation(call, Tool::at_best(&call.tool)));
    if let Some(refusal) = refusal_for(&decision, &call.server) {
        return Err(refusal);
    }
    let bypasses_tools = !call.is_for_session() && (!call.is_for_tool() || methods::is_for_data(&call.tool));
    let all_tools = bypasses_tools && access.may_hide();
    // An approval that is remembered lapses when its tool changes.
    let reads_definition = call.is_for_tool() && (access.reads_definitions() || decision != Decision::Allowed);
    Ok(Needs { current_listing: all_tools || reads_definition, all_tools })
}

impl Permit {
    /// Decides on a call with its server's listing.
    pub async fn obtain(
        mut access: Access,
        call: &ToolCall,
        needs: Needs,
        backend: &Backend,
    ) -> Result<Self, SendError> {
        if access.caller.blocks_changes() && !backend.keeps_pins() {
            return Err(CallError::NeedsPins.into());
        }
        let Lookup { route, tools } = backend.look_up(call, needs).await?;
        // The server might take a name that it does not list for another spelling of one that is ruled out.
        if call.passthrough.is_some() && call.is_for_tool() && route.is_none() && access.restricts() {
            return Err(CallError::NotFound.into());
        }
        access.server.tools = tools;
        let tool = Tool {
            name: &call.tool,
            claims_read_only: route.as_ref().is_some_and(|route| route.claims_read_only),
            has_changed: route.as_ref().is_some_and(|route| route.has_changed),
        };
        let decision = access.decide(operation(call, tool));
        match refusal_for(&decision, &call.server) {
            Some(refusal) => Err(refusal.into()),
            None => Ok(Self { route, needs_approval: decision != Decision::Allowed }),
        }
    }

    pub fn route(&self) -> Option<&Arc<Route>> {
        self.route.as_ref()
    }

    pub fn needs_approval(&self) -> bool {
        self.needs_approval
    }
}
