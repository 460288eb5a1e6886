//! mcpo_get_server: one server's state, and its masked entry.

use mcpo_tools_shared::{Code, Result};
use serde::Serialize;
use serde_json::Value;

use super::{placement::Placement, trust::Trust};
use crate::{
    config::secrets,
    context::Context,
    gateway::{Overview, Seen, managed},
    internal::State,
    limits,
    names::ServerName,
};

#[derive(Serialize)]
struct Server<'a> {
    server: &'a str,
    state: State,
    tool_count: Option<usize>,
    #[serde(flatten)]
    trust: Trust,
    #[serde(flatten)]
    placement: Placement,
    #[serde(skip_serializing_if = "Option::is_none")]
    not_applied: Option<String>,
    instructions: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stderr_tail: Option<String>,
    hint: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    config: Option<Value>,
}

/// Reports on one server, after waiting up to `wait_seconds` for it.
pub fn get_server<'a>(context: &Context, name: &'a str, wait_seconds: Option<f64>) -> Result<impl Serialize + use<'a>> {
    context.require_any_config()?;
    let server = ServerName::existing(name, Code::InvalidServerName)?;
    let mut overview = Overview::read(context)?;
    let wait = limits::wait_of(wait_seconds.unwrap_or(0.0));
    let Seen { status, hint, .. } = overview.look(server, wait)?;
    let entry = overview.stored(name).filter(|_| context.settings.privileged);
    let trust = Trust::new(context, &overview, name, status.changed_tools);
    let hint = trust.changed_tools.map(|_| managed::approval_hint(name)).or(hint);
    Ok(Server {
        trust,
        placement: Placement::new(&overview, name),
        not_applied: overview.not_applied(),
        server: name,
        state: status.state,
        tool_count: status.tool_count,
        instructions: status.instructions,
        reason: status.problem,
        stderr_tail: status.stderr_tail,
        hint: hint.unwrap_or_default(),
        config: entry.map(|entry| secrets::mask(&entry.whole())),
    })
}
