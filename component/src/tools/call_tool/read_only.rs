//! Lets through only a tool whose server says that it changes nothing.

use super::{
    arguments::{Spec, Verdict, spec_once_started},
    call::Call,
};
use crate::{
    catalog::openapi,
    error::{Code, Error, Result},
    gateway::{Wanted, managed},
    platform::Reply,
    text::quote,
};

/// Whatever is in doubt is refused. A reply is the gateway's word that the server is down.
pub fn require(call: &Call) -> Result<Option<Reply>> {
    let spec = match spec_once_started(call, Wanted::FreshNow)? {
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
        Some(tool) if tool.is_read_only() => Ok(None),
        Some(_) if call.gateway.is_builtin() => Err(refusal(call, "its server does not give it readOnlyHint")),
        Some(_) => Err(refusal(call, "mcpo drops every tool's readOnlyHint")),
        None => Err(refusal(call, "its server has no such tool")),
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
