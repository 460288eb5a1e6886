//! Holds a call's arguments against its tool in a spec.

use serde_json::Value;

use super::{excerpt::excerpt, openapi};
use crate::{
    json::Json,
    schema::check::{Findings, check},
};

pub struct Comparison {
    pub findings: Findings,
    /// `None` for a tool that takes no arguments.
    pub schema: Option<Value>,
}

/// `None` if the spec does not parse, or lacks the tool.
pub fn compare(arguments: Json, spec: &[u8], tool: &str) -> Option<Comparison> {
    // An excerpt is quick to read, but may only say that all is well.
    let quick = excerpt(spec, tool).and_then(|excerpt| compare_whole(arguments, excerpt.as_bytes(), tool));
    quick.filter(|comparison| comparison.findings.is_clean()).or_else(|| compare_whole(arguments, spec, tool))
}

fn compare_whole(arguments: Json, spec: &[u8], tool: &str) -> Option<Comparison> {
    let catalog = openapi::read(spec).ok()?;
    let schema = catalog.request_schema(catalog.tool(tool)?);
    Some(Comparison { findings: check(arguments, schema.as_ref()), schema })
}
