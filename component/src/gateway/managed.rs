//! What `mcpo-tools up` adds to mcpo's interface: it says what it is, says why a server is not ready,
//! and applies every edit.

use std::time::Duration;

use mcpo_tools_shared::{AMBIGUOUS, Code, Error, IDENTITY_KEY, Result, protocol};
use percent_encoding::percent_decode_str;

use super::{
    client::json_body,
    effect::{Action, Effect},
    report::Report,
    watch::{MOUNT_TIME, Watch},
};
use crate::{
    internal::{Identity, State},
    platform::Reply,
    text::{quote, shorten},
    words::Words,
};

const MAX_HINT_CHARS: usize = 4000;

/// The managed gateway serves a spec only for a server that has started, so an empty spec means no tools.
pub const NO_TOOLS: &str = "is running, and offers no tools";

pub const NOT_MOUNTED_HINT: &str =
    "`mcpo-tools up` has not taken up this entry. `mcpo-tools doctor` checks the config that it reads.";

pub const NOT_APPLIED_HINT: &str = "Correct the config file. The gateway then applies all of it by itself.";

/// Reads the reply to a request for the root document.
pub fn identify(root: &Reply) -> Identity {
    match json_body(root).get(IDENTITY_KEY) {
        Some(mark) => Identity::Managed(mark.text_at("config").map(String::from)),
        None => Identity::Plain,
    }
}

pub fn is_builtin(root: &Reply) -> bool {
    json_body(root).get(IDENTITY_KEY).and_then(|mark| mark.text_at("engine")).is_some_and(|engine| engine == "builtin")
}

/// Whether the root document is that of a gateway of ours. Fails for one whose protocol number differs.
pub fn speaks_our_protocol(root: &Reply) -> Result<bool> {
    let body = json_body(root);
    if root.status != 200 || body.get(IDENTITY_KEY).is_none() {
        return Ok(false);
    }
    match body.get("x-mcpo-tools-protocol").and_then(|number| number.as_str().parse().ok()) {
        Some(protocol::NUMBER) => Ok(true),
        other => Err(protocol::mismatch(other, Some(protocol::NUMBER))),
    }
}

/// A model with a shell would follow any command or address here, and so approve its own call.
pub const AWAIT_APPROVAL: &str = "Tell your user that the call waits for their answer in mcpo-tools. Only they may give \
    it. Once they have, send the same call again.";

/// The error for a request that the gateway has refused because of who made it, or for lack of approval.
pub fn refusal(reply: &Reply) -> Option<Error> {
    let body = json_body(Some(reply).filter(|reply| [400, 403, 428].contains(&reply.status))?);
    let message = body.get("detail")?.text_at("message")?;
    match &*body.text_at("fault")? {
        "no_project" => Some(Code::NoProject.because(message).hint(PROJECT_HINT)),
        "forbidden" => Some(Code::Forbidden.because(message)),
        "bad_request" => Some(Code::BadRequest.because(message)),
        "approval_required" => {
            let id = body.get("detail")?.text_at("approval_id")?;
            Some(Code::ApprovalRequired.because(message).hint(AWAIT_APPROVAL).with("approval_id", id))
        }
        "declined" => {
            Some(Code::Declined.because(message).hint("Do not try it in another way. Ask your user what they want."))
        }
        _ => None,
    }
}

pub const NO_PERSON_HINT: &str = "The server has a question for a person, which could not be passed on. That takes a \
    client with elicitation or a terminal, and for a shared server MCPO_ELICITATION or \"elicitation\": true in its entry.";

/// What the gateway knows of a call that its server's own words do not say.
pub fn cause_hint(reply: &Reply) -> Option<String> {
    match &reply.refusal_hint {
        Some(hint) => Some(shorten(&percent_decode_str(hint).decode_utf8_lossy(), MAX_HINT_CHARS)),
        None => unanswered_hint(reply).map(String::from),
    }
}

/// What to do about a server's question that got no answer from a person.
fn unanswered_hint(reply: &Reply) -> Option<&'static str> {
    Some(match reply.unanswered.as_deref()? {
        AMBIGUOUS => {
            "The server asked a question while several callers were using it, so the question was cancelled. Try again, \
             since they now take turns. With per: \"client\" in its entry, each has a server of its own."
        }
        _ => NO_PERSON_HINT,
    })
}

pub const VARIABLES_HINT: &str = "The server does not inherit every variable. To pass one, put \"NAME\": \"${NAME}\" \
    in its entry's env, or list it in inheritEnv.";

pub const PROJECT_HINT: &str = "Open a project's folder in the client, or run the command in one. MCPO_PROJECT \
    (--project) names one. The home folder is no project.";

/// The state in a 503 for a server that is not ready. Plain mcpo never sends one.
pub fn state_in(reply: &Reply) -> Option<State> {
    if reply.status != 503 {
        return None;
    }
    match &*json_body(reply).get("detail")?.text_at("state")? {
        "starting" => Some(State::Starting),
        "failed" => Some(State::Failed),
        "needs_login" => Some(State::NeedsLogin),
        _ => Some(State::Unknown),
    }
}

/// Whether a spec is from memory, for a server that starts when it is called.
pub fn is_idle(spec: &Reply) -> bool {
    let mark = format!(r#"{{"{IDENTITY_KEY}":{{"state":"idle"}}"#);
    spec.body.starts_with(mark.as_bytes())
}

pub const IDLE_HINT: &str = "It starts when one of its tools is called.";

/// A model cannot sign in, so this is the same for every reader.
pub fn login_hint(server: &str) -> String {
    let server = shlex::try_quote(server).unwrap_or(server.into());
    format!("A person has to sign in to it, by running `mcpo-tools login {server}` in a terminal.")
}

/// Whether a call was refused because its tool has changed.
pub fn is_blocked(reply: &Reply) -> bool {
    reply.status == 409
        && json_body(reply)
            .get("detail")
            .and_then(|detail| detail.text_at("error"))
            .is_some_and(|code| code == "tool_changed")
}

pub fn tool_changed(server: &str, tool: &str) -> Error {
    Code::ToolChanged
        .because(format!("{} was not called: it is new or has changed since its server was approved", quote(tool)))
        .hint(approval_hint(server))
}

/// A model cannot approve, so this too is the same for every reader.
pub fn approval_hint(server: &str) -> String {
    let server = shlex::try_quote(server).unwrap_or(server.into());
    format!(
        "A person can review the change by running `mcpo-tools approve {server} --grant unsandboxed-exec` in a terminal."
    )
}

pub fn no_tools_hint(words: &Words) -> String {
    format!("{} gives each server's number of tools.", words.list_servers)
}

/// `advice` is the gateway's own.
pub fn failed_hint(words: &Words, advice: Option<&str>) -> String {
    let advice = advice.map(|advice| format!(" {advice}")).unwrap_or_default();
    format!(
        "The entry is saved, but does not start. If it needs correcting, save it again with {}.{advice}",
        words.upsert
    )
}

pub fn effect(action: Action, words: &Words) -> Effect {
    match action {
        Action::Unchanged => Effect::unchanged(),
        Action::Removed => Effect::without_restart("A running `mcpo-tools up` stops the server by itself."),
        Action::Added | Action::Updated => Effect::without_restart(format!(
            "A running `mcpo-tools up` applies this by itself. {} gives a server's state.",
            words.get_server
        )),
    }
}

/// For a gateway that knows its config by another path, as one in a container may know the same file.
pub fn other_config_effect(action: Action, path: &str) -> Effect {
    match action {
        Action::Unchanged => Effect::unchanged(),
        _ => Effect::without_restart(format!("If {path} is this same file, the gateway applies the change by itself.")),
    }
}

pub fn other_config_warning(path: &str) -> String {
    format!("The gateway reads its config from {path}. Unless that is this same file, the change does not reach it.")
}

pub fn other_config_hint(path: &str) -> String {
    format!("The gateway reads {path}, and has no such server. Set MCPO_CONFIG_PATH (--config-path) to that file.")
}

/// Waits for the written servers, and records their states.
pub fn follow(watch: &Watch, report: &mut Report, wait: Duration) {
    let now = watch.platform.now();
    let mut servers = Vec::new();
    for name in report.written() {
        servers.extend(watch.settled(&name, now + MOUNT_TIME, now.saturating_add(wait)));
    }
    report.record(servers);
}
