//! Lets through only a tool whose server says that it changes nothing.

use std::time::Duration;

use mcpo_tools_shared::{Code, Error, Result};

use super::{
    arguments::{Spec, Verdict, spec_once_started},
    call::Call,
};
use crate::{
    catalog::openapi,
    gateway::{Freshness, managed},
    platform::Reply,
    text::quote,
};

const RELIST_WAIT: Duration = Duration::from_secs(10);
const RELIST_POLL: Duration = Duration::from_millis(100);

/// Whatever is in doubt is refused. A reply is the gateway's word that the server is down.
pub fn require(call: &Call) -> Result<Option<Reply>> {
    let spec = match current_spec(call)? {
        Spec::Found(spec) => spec,
        Spec::Missing(Verdict::Answered(reply)) => return Ok(Some(reply)),
        Spec::Missing(Verdict::SpecLost(cause)) => {
            return Err(Code::HttpError.because(cause).hint("The tool was not called."));
        }
        Spec::Missing(Verdict::SpecUnfit(cause)) => return Err(refusal(call, &cause)),
        Spec::Missing(_) => return Err(refusal(call, "the gateway has no spec for its server")),
    };
    let catalog = openapi::read(&spec.body).map_err(|error| refusal(call, &error.message))?;
    match catalog.tool(call.tool.as_str()) {
        Some(tool) if tool.is_blocked => Err(managed::tool_changed(call.server.as_str(), &tool.name)),
        Some(tool) if call.policy.is_read_only(tool) => Ok(None),
        Some(tool) if tool.is_changed => {
            Err(refusal(call, "it has changed since it was approved, so the gateway does not give it readOnlyHint"))
        }
        Some(_) if call.gateway.is_builtin() => Err(refusal(call, "its server does not give it readOnlyHint")),
        Some(_) => Err(refusal(call, "mcpo drops every tool's readOnlyHint")),
        // The gateway has left the other tools out of the spec.
        None if call.context.settings.read_only => Err(refusal(call, "its server has no such tool with readOnlyHint")),
        None => Err(refusal(call, "its server has no such tool")),
    }
}

/// Waits while the server lists its tools again, since the old definition may be the read-only one.
fn current_spec(call: &Call) -> Result<Spec> {
    let platform = call.context.platform;
    let deadline = platform.now() + RELIST_WAIT.min(call.time_left());
    loop {
        match spec_once_started(call, Freshness::FreshNow)? {
            Spec::Found(spec) if spec.cached && platform.now() < deadline => platform.sleep(RELIST_POLL),
            Spec::Found(spec) if spec.cached => {
                return Err(refusal(call, "its server has changed its tools, and has not listed them since"));
            }
            spec => return Ok(spec),
        }
    }
}

fn refusal(call: &Call, cause: &str) -> Error {
    let words = call.context.words;
    let hint = if call.context.settings.read_only {
        format!("The operator allows only read-only tools. {} finds those.", words.search)
    } else {
        format!("{} calls tools that may change things.", words.call)
    };
    let message =
        format!("{} was not called, since it is not known to be read-only: {cause}", quote(call.tool.as_str()));
    Code::ToolNotReadOnly.because(message).hint(hint)
}
