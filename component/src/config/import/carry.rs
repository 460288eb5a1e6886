//! Takes each server through the steps of an import.

use serde_json::Value;

use super::{
    credentials,
    places::{self, Bare},
    restrictions,
};
use crate::{
    config::{
        entry::{
            dialect::reshape,
            foreign::{self, Found},
        },
        published::{self, Offer},
    },
    seam::Origin,
};

/// Keys that only Gemini CLI gives an entry.
const GEMINI_KEYS: [&str; 5] = ["httpUrl", "includeTools", "excludeTools", "trust", "authProviderType"];

pub struct ImportedServer {
    pub entry: Value,
    pub changes: Vec<String>,
    pub warnings: Vec<String>,
}

/// Each server's name, and its entry or the reason to skip it.
pub fn servers(config: &Value, origin: Option<&Origin>) -> Vec<(String, Result<ImportedServer, String>)> {
    if published::is_server_json(config) {
        let name = config["name"].as_str().and_then(|name| name.rsplit('/').next()).unwrap_or_default();
        return vec![(name.into(), published::offer(config).map(from_offer))];
    }
    foreign::servers(config).iter().map(|found| (found.name.into(), carry(found, config, origin))).collect()
}

fn from_offer(Offer { mut entry, needs, omitted_flags }: Offer) -> ImportedServer {
    let mut warnings =
        Vec::from_iter(omitted_flags.map(|flags| format!("these flags for its launcher are left out: {flags}")));
    if !needs.is_empty() {
        entry["disabled"] = true.into();
        let names: Vec<_> = needs.iter().map(|need| need.name.as_str()).collect();
        warnings.push(format!("it is disabled until you let it read these variables: {}", names.join(", ")));
    }
    ImportedServer { entry, changes: Vec::new(), warnings }
}

fn carry(found: &Found, config: &Value, origin: Option<&Origin>) -> Result<ImportedServer, String> {
    restrictions::require_on(found, config)?;
    let client = origin.and_then(|origin| origin.client.as_deref());
    let project =
        found.project.map(|(folder, _)| folder.as_str()).or(origin.and_then(|origin| origin.project.as_deref()));
    let mut entry = found.entry.clone();
    let was_filled = places::fill_placeholders(&mut entry, project);
    let mut draft = reshape(entry).map_err(|error| error.message)?;
    if was_filled {
        draft.note("filled in its editor's placeholders");
    }
    if !draft.entry.contains_key("command") && found.entry.get("settings").is_some() {
        return Err("it comes from a Zed extension, whose command only Zed knows".into());
    }
    let is_cline = client.map_or(found.entry.get("autoApprove").is_some(), |client| client == "cline");
    if is_cline && found.entry.get("url").is_some() && !draft.entry.contains_key("type") {
        draft.entry.insert("type".into(), "sse".into());
        draft.note("set type to sse, which is what Cline takes a bare url for");
    }
    let warnings = credentials::carry(&mut draft);
    places::brace_variables(&mut draft, bare_variables(found, config, client));
    if let Some(project) = project {
        places::resolve(&mut draft, project);
    }
    restrictions::carry(&mut draft, found.name, config, project)?;
    Ok(ImportedServer { entry: draft.entry.into(), changes: draft.changes, warnings })
}

fn bare_variables(found: &Found, config: &Value, client: Option<&str>) -> Bare {
    let looks_like_gemini = GEMINI_KEYS.iter().any(|key| found.entry.get(key).is_some())
        || ["/mcp/allowed", "/mcp/excluded"].iter().any(|pointer| config.pointer(pointer).is_some());
    match client {
        Some("gemini-cli") => Bare::Surely,
        None if looks_like_gemini => Bare::Surely,
        None if found.project.is_none() && config.get("mcpServers").is_some() => Bare::Perhaps,
        _ => Bare::Never,
    }
}
