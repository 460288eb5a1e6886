//! mcpo_call_tool: checks the arguments, and POSTs them once.

mod arguments;
mod call;
mod read_only;
mod result;

use std::time::Duration;

use mcpo_tools_shared::{Code, Result, defaults};
use serde::Serialize;

use self::{arguments::Verdict, call::Call};
use super::capped::Cap;
use crate::{
    config::{entry::stored::Entry, file::Config},
    context::Context,
    gateway::{Gateway, managed},
    internal::{Kind, Per},
    json::Json,
    limits,
    names::{ServerName, ToolName},
    platform::Reply,
    policy::{Policy, ServerPolicy},
    text::quote,
};

/// POSTs the arguments to a tool, once.
pub fn call_tool(
    context: &Context,
    server_name: &str,
    tool_name: &str,
    arguments_json: Option<&str>,
    timeout_seconds: Option<f64>,
) -> Result<impl Serialize + use<>> {
    context.require_base_url()?;
    let server = ServerName::existing(server_name, Code::InvalidName)?;
    let tool = ToolName::parse(tool_name)?;
    let arguments = arguments::parse(arguments_json.unwrap_or_default())?;
    // A file that is being edited must not stop calls, but the caller should know what that costs.
    let config = Config::current(context);
    let config_is_unreadable = config.is_err();
    let config = config.unwrap_or_default();
    let gateway = Gateway::new(context, config.as_ref())?;
    let entry = config.as_ref().and_then(|config| config.server(server_name));
    let timeout_seconds = timeout_seconds.or(entry.and_then(Entry::timeout_seconds));
    let deadline = context.platform.now().saturating_add(timeout(timeout_seconds)?);
    let cap = Cap::new(context)?;
    let policy = Policy::new(context, config.as_ref());
    let policy = policy.for_server(server_name);
    policy.check(tool_name)?;
    if let Some(config) = &config {
        config.require_server(server_name, context.words)?;
    }

    if context.call_context.gateway != Some(Kind::Managed) {
        config.iter().try_for_each(|config| config.require_understood(server_name))?;
        require_enforcement(&gateway, entry, tool_name, &policy)?;
    }
    if context.call_context.wants_raw {
        gateway.require_builtin("the server's own result")?;
    }

    let project = entry.and_then(Entry::project);
    let call = Call { context, gateway, policy, server, tool, arguments: arguments.json(), deadline, project };
    let mut notes = Vec::new();
    let reply = check_and_send(&call, arguments.json(), &mut notes)?;
    if managed::is_blocked(&reply) {
        return Err(managed::tool_changed(server_name, tool_name));
    }
    if let Some(refusal) = managed::refusal(&reply) {
        return Err(refusal);
    }
    if config_is_unreadable {
        notes.push("The config cannot be read, so its disabled and disabledTools were not applied.".into());
    }
    Ok(result::present(&call, &reply, cap, notes))
}

/// A gateway that ignores the entry's rules would run the call unasked, or in the wrong place.
fn require_enforcement(gateway: &Gateway, entry: Option<Entry>, tool: &str, policy: &ServerPolicy) -> Result<()> {
    let (code, need) = match entry.map_or(Ok(Per::Unset), Entry::per) {
        _ if policy.asks(tool) => (Code::ApprovalRequired, "it needs a person's approval"),
        _ if policy.blocks_changes() => (Code::BadRequest, "changed tools are to be blocked"),
        _ if entry.is_some_and(|entry| entry.project.is_some()) => (Code::NoProject, "its server is a project's own"),
        // Such an entry means on mcpo what it always has.
        Ok(Per::Unset | Per::All | Per::RelativePath) | Err(_) => return Ok(()),
        Ok(_) => (Code::NoProject, "its server needs an instance for each caller"),
    };
    if gateway.applies_rules()? {
        return Ok(());
    }
    let message = format!("{} was not called: {need}, which this gateway cannot enforce", quote(tool));
    Err(code.because(message).hint("The gateway of `mcpo-tools up` can."))
}

fn timeout(seconds: Option<f64>) -> Result<Duration> {
    let seconds = seconds.unwrap_or(defaults::TIMEOUT_SECONDS);
    if !(seconds.is_finite() && seconds > 0.0) {
        return Err(Code::BadRequest.because("timeout_seconds must be a positive number"));
    }
    Ok(limits::wait_of(seconds))
}

fn check_and_send(call: &Call, arguments: Json, notes: &mut Vec<String>) -> Result<Reply> {
    if call.context.is_read_only
        && let Some(down) = read_only::require(call)?
    {
        return Ok(down);
    }
    match arguments::check_against_spec(arguments, call)? {
        Verdict::Send => call.post(arguments.as_str()),
        Verdict::SendDecoded { text, notes: decoded } => {
            notes.extend(decoded);
            call.post(&text)
        }
        Verdict::SpecLost(cause) => {
            let note = unchecked(&format!("the server's spec did not arrive ({cause})"));
            notes.push(note.clone());
            call.post(arguments.as_str()).map_err(|error| error.with("notes", vec![note]))
        }
        Verdict::SpecUnfit(cause) => {
            let reply = call.post(arguments.as_str())?;
            // After a refusal the note would only distract from its message.
            let was_refused = (300..500).contains(&reply.status);
            if !was_refused {
                notes.push(unchecked(&cause));
            }
            Ok(reply)
        }
        Verdict::Answered(reply) => Ok(reply),
    }
}

fn unchecked(cause: &str) -> String {
    format!("The arguments were not checked, as {cause}. Plain mcpo drops any argument that it does not know.")
}
