//! A call's arguments, and their check against the tool's schema.

use serde_json::Value;

use super::Call;
use crate::{
    error::{Code, Error, Result},
    gateway::{Wanted, parse_spec},
    json::{Compact, Json},
    limits,
    openapi::{
        check::{Findings, check},
        signature::signature,
    },
    platform::Reply,
    text::quote,
};

pub struct Arguments<'a> {
    /// What is sent.
    text: Compact<'a>,
    value: Value,
}

impl<'a> Arguments<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        limits::check_input("arguments_json", text)?;
        let invalid = |error| Code::InvalidArgumentsJson.because(format!("arguments_json is not valid JSON: {error}"));
        let json = Json::parse(if text.trim().is_empty() { "{}" } else { text }).map_err(invalid)?;
        let text = json.compact().ok_or_else(|| limits::too_deep("arguments_json"))?;
        // This also refuses a lone surrogate, which would hang mcpo and kill other servers.
        let value = text.to_value().map_err(invalid)?;
        if !value.is_object() {
            return Err(Code::ArgumentsMustBeObject
                .because("arguments_json must be a JSON object")
                .hint(r#"Name each argument, as in {"path": "a.txt"}."#));
        }
        Ok(Self { text, value })
    }

    pub fn as_str(&self) -> &str {
        self.text.json().as_str()
    }

    /// Refuses unknown names and decodes misplaced JSON text, and returns notes on the latter. With
    /// no schema to go by, the arguments stand.
    pub(super) fn check(&mut self, call: &Call) -> Result<Vec<String>> {
        if self.as_str() == "{}" {
            return Ok(Vec::new());
        }
        // A cached spec may only say that all is well.
        for wanted in [Wanted::Recent, Wanted::Fresh] {
            let Ok(reply) = call.gateway.spec(call.server, wanted, call.spec_timeout()) else { break };
            let Some(schema) = request_schema(&reply, call.tool.as_str()) else {
                if reply.cached { continue } else { break }
            };
            let mut value = self.value.clone();
            let findings = check(&mut value, schema.as_ref());
            if findings.unknown.is_empty() && findings.decoded.is_empty() {
                break;
            } else if reply.cached {
                continue;
            } else if !findings.unknown.is_empty() {
                return Err(refusal(&findings, signature(call.tool.as_str(), schema.as_ref())));
            }
            self.text = Compact::of(&value);
            let note =
                |path: &String| format!("Decoded {} from a JSON string, as its schema allows no string.", quote(path));
            return Ok(findings.decoded.iter().map(note).collect());
        }
        Ok(Vec::new())
    }
}

/// `None` if the spec lacks the tool; `Some(None)` if the tool takes no arguments.
fn request_schema(reply: &Reply, tool: &str) -> Option<Option<Value>> {
    let spec = parse_spec(reply).ok()?;
    Some(spec.request_schema(&spec.tool(tool)?))
}

fn refusal(findings: &Findings, signature: String) -> Error {
    let named = findings.unknown.iter().map(|unknown| match &unknown.likely {
        Some(likely) => format!("{} (did you mean {}?)", quote(&unknown.path), quote(likely)),
        None => quote(&unknown.path),
    });
    let named = named.collect::<Vec<_>>().join(", ");
    Code::UnknownArguments
        .because(format!("the tool was not run, since mcpo would silently drop these unknown arguments: {named}"))
        .hint(format!("Call it as {signature}"))
        .with("unknown", findings.unknown.iter().map(|unknown| unknown.path.as_str()).collect::<Value>())
}
