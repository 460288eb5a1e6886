//! Reads the reply to a request for an `openapi.json`.

use mcpo_tools_shared::{Code, Result};
use percent_encoding::percent_decode_str;

use super::{client::json_body, failure, managed};
use crate::{
    catalog::{Catalog, openapi},
    platform::Reply,
    words::Words,
};

pub fn read_catalog<'r>(reply: &'r Reply, words: &Words) -> Result<Catalog<'r>> {
    if reply.status == 200 {
        return openapi::read(&reply.body);
    }
    if let Some(refusal) = managed::refusal(reply) {
        return Err(refusal);
    }
    let explanation = failure::explain_spec(reply.status, json_body(reply), words);
    Err(Code::OpenapiFetchFailed
        .because(format!("the gateway answered {} for openapi.json: {}", reply.status, explanation.message))
        .hint(explanation.hint)
        .with("status_code", reply.status))
}

/// The servers that the root document links.
pub fn linked_servers(root: &Reply, words: &Words) -> Result<Vec<String>> {
    let description = read_catalog(root, words)?.about.description.unwrap_or_default();
    Ok(description.lines().filter_map(linked_server).collect())
}

/// The name in a line such as `- [time](/prefix/time/docs)`.
fn linked_server(line: &str) -> Option<String> {
    let link = line.trim().strip_prefix("- [")?.strip_suffix("/docs)")?;
    let (_, target) = link.rsplit_once("](")?;
    let name = target.rsplit('/').next()?;
    (!name.is_empty()).then(|| percent_decode_str(name).decode_utf8_lossy().into_owned())
}
