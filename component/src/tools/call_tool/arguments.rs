//! A call's arguments, and their check against the tool's schema.

use serde_json::Value;

use super::Call;
use crate::{
    error::{Code, Error, Result},
    gateway::Wanted,
    json::{Compact, Json},
    limits,
    openapi::{
        Spec,
        check::{Findings, check},
        excerpt::excerpt,
        signature::signature,
    },
    text::quote,
};

pub struct Arguments<'a> {
    /// What is sent.
    text: Compact<'a>,
}

impl<'a> Arguments<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        limits::check_input("arguments_json", text)?;
        let invalid = |error| Code::InvalidArgumentsJson.because(format!("arguments_json is not valid JSON: {error}"));
        let json = Json::parse(if text.trim().is_empty() { "{}" } else { text }).map_err(invalid)?;
        let text = json.compact().ok_or_else(|| limits::too_deep("arguments_json"))?;
        // This also refuses a lone surrogate, which would hang mcpo and kill other servers.
        if !text.to_value().map_err(invalid)?.is_object() {
            return Err(Code::ArgumentsMustBeObject
                .because("arguments_json must be a JSON object")
                .hint(r#"Name each argument, as in {"path": "a.txt"}."#));
        }
        Ok(Self { text })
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
        let tool = call.tool.as_str();
        // An excerpt or a cached spec may only say that all is well.
        for wanted in [Wanted::RecentNow, Wanted::FreshNow] {
            let Some(reply) = call.spec_once_started(wanted)? else { break };
            let quick = excerpt(&reply.body, tool).and_then(|spec| self.compare(spec.as_bytes(), tool));
            match quick.filter(Comparison::is_clean).or_else(|| self.compare(&reply.body, tool)) {
                Some(comparison) if comparison.is_clean() => break,
                _ if reply.cached => {}
                None => break,
                Some(Comparison { findings, schema, .. }) if !findings.unknown.is_empty() => {
                    return Err(refusal(&findings, signature(tool, schema.as_ref())));
                }
                Some(Comparison { findings, decoded, .. }) => {
                    self.text = Compact::of(&decoded);
                    let note = |path: &String| {
                        format!("Decoded {} from a JSON string, as its schema allows no string.", quote(path))
                    };
                    return Ok(findings.decoded.iter().map(note).collect());
                }
            }
        }
        Ok(Vec::new())
    }

    /// `None` if the spec does not parse, or lacks the tool.
    fn compare(&self, spec: &[u8], tool: &str) -> Option<Comparison> {
        let spec = Spec::parse(spec).ok()?;
        let (schema, mut decoded) = (spec.request_schema(&spec.tool(tool)?), self.text.to_value().ok()?);
        Some(Comparison { findings: check(&mut decoded, schema.as_ref()), schema, decoded })
    }
}

struct Comparison {
    findings: Findings,
    schema: Option<Value>,
    decoded: Value,
}

impl Comparison {
    fn is_clean(&self) -> bool {
        self.findings.unknown.is_empty() && self.findings.decoded.is_empty()
    }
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
