//! A call's arguments, and their check against the tool's schema.

use std::{fmt::Display, time::Duration};

use mcpo_tools_shared::{Code, Error, Result};
use serde_json::Value;

use super::call::Call;
use crate::{
    catalog::comparison::{Comparison, compare},
    gateway::{Freshness, managed},
    internal::State,
    json::{Compact, Json},
    limits,
    platform::Reply,
    schema::{
        check::{Findings, check},
        signature::signature,
    },
    text::quote,
};

const START_POLL: Duration = Duration::from_millis(100);

pub fn parse(text: &str) -> Result<Compact<'_>> {
    limits::check_input("arguments_json", text)?;
    let json = Json::parse(if text.trim().is_empty() { "{}" } else { text }).map_err(invalid)?;
    let arguments = json.compact().ok_or_else(|| limits::too_deep("arguments_json"))?;
    // One would hang mcpo, and kill other servers.
    if let Some(escape) = json.lone_surrogate() {
        return Err(invalid(format!("{escape} is a lone surrogate")));
    }
    if !json.is_object() {
        return Err(Code::ArgumentsMustBeObject
            .because("arguments_json must be a JSON object")
            .hint(r#"Name each argument, as in {"path": "a.txt"}."#));
    }
    Ok(arguments)
}

fn invalid(cause: impl Display) -> Error {
    Code::InvalidArgumentsJson.because(format!("arguments_json is not valid JSON: {cause}"))
}

/// What the check makes of a call that it does not refuse.
pub enum Verdict {
    Send,
    /// Send this text, in which JSON strings were decoded as the notes say.
    SendDecoded {
        text: String,
        notes: Vec<String>,
    },
    /// The spec did not arrive, for this reason. The call goes ahead.
    SpecLost(String),
    /// The gateway's answer was of no use, for this reason. The call goes ahead, and most likely fails
    /// for the same reason.
    SpecUnfit(String),
    /// The gateway says that the server is down. A POST might reach it just as it came back, unchecked.
    Answered(Reply),
}

/// Refuses unknown names, and decodes misplaced JSON text.
pub fn check_against_spec(arguments: Json, call: &Call) -> Result<Verdict> {
    if !call.context.settings.check_arguments || arguments.as_str() == "{}" {
        return Ok(Verdict::Send);
    }
    if call.gateway.kept_schema(call.server).is_some_and(|schema| check(arguments, Some(&schema)).is_clean()) {
        return Ok(Verdict::Send);
    }
    let tool = call.tool.as_str();
    for (wanted, is_last) in [(Freshness::RecentNow, false), (Freshness::FreshNow, true)] {
        let reply = match spec_once_started(call, wanted)? {
            Spec::Found(reply) => reply,
            Spec::Missing(verdict) => return Ok(verdict),
        };
        // A cached spec may only say that all is well.
        match compare(arguments, &reply.body, tool) {
            Some(comparison) if comparison.findings.is_clean() => {
                call.gateway.keep_schema(call.server, comparison.schema.as_ref());
                return Ok(Verdict::Send);
            }
            _ if reply.cached && !is_last => {}
            Some(comparison) => return verdict(comparison, tool),
            None => return Ok(Verdict::SpecUnfit("the server's spec does not describe this tool".into())),
        }
    }
    Ok(Verdict::SpecUnfit("only a cached spec could be had".into()))
}

pub enum Spec {
    Found(Reply),
    Missing(Verdict),
}

/// A call that the gateway would hold for a starting server waits here instead, or it would run unchecked.
pub fn spec_once_started(call: &Call, wanted: Freshness) -> Result<Spec> {
    loop {
        match call.spec(wanted) {
            Ok(reply) if call.gateway.is_holding(call.server, &reply) => call.context.platform.sleep(START_POLL),
            Ok(reply) => return Ok(spec_in(reply)),
            Err(error) => return Ok(Spec::Missing(Verdict::SpecLost(error.message))),
        }
        if call.time_left() < START_POLL {
            let problem = "the server is still starting, so the tool was not called";
            return Err(Code::HttpError.because(problem).hint("Call it again.").with("timed_out", true));
        }
    }
}

fn spec_in(reply: Reply) -> Spec {
    let verdict = match managed::state_in(&reply) {
        Some(State::Starting) => {
            Verdict::SpecUnfit("the server's spec is not safe to ask for while it connects".into())
        }
        Some(_) => Verdict::Answered(reply),
        None if managed::refusal(&reply).is_some() => Verdict::Answered(reply),
        None if reply.status != 200 => {
            Verdict::SpecUnfit(format!("the gateway answered {} for the server's spec", reply.status))
        }
        // A gateway that publishes no specs has no check to miss.
        None if reply.body.is_empty() => Verdict::Send,
        None => return Spec::Found(reply),
    };
    Spec::Missing(verdict)
}

fn verdict(Comparison { findings, schema }: Comparison, tool: &str) -> Result<Verdict> {
    if !findings.unknown.is_empty() {
        return Err(refusal(&findings, &signature(tool, schema.as_ref())));
    }
    let Some(text) = findings.rewritten else { return Ok(Verdict::Send) };
    let note = |path: &String| format!("Decoded {} from a JSON string, as its schema allows no string.", quote(path));
    Ok(Verdict::SendDecoded { text, notes: findings.decoded.iter().map(note).collect() })
}

fn refusal(findings: &Findings, signature: &str) -> Error {
    let named = findings.unknown.iter().map(|unknown| match &unknown.likely {
        Some(likely) => format!("{} (did you mean {}?)", quote(&unknown.path), quote(likely)),
        None => quote(&unknown.path),
    });
    let named = named.collect::<Vec<_>>().join(", ");
    Code::UnknownArguments
        .because(format!("the tool was not run, since it does not take these unknown arguments: {named}"))
        .hint(format!("Call it as {signature}"))
        .with("unknown", findings.unknown.iter().map(|unknown| unknown.path.as_str()).collect::<Value>())
}
