//! Takes each server through the steps of an import.

use std::collections::BTreeSet;

use mcpo_tools_shared::{
    Result,
    clients::{Client, Expansion, Passing},
};
use serde_json::Value;

use super::{
    allow_rules, bundle, credentials, other_keys,
    places::{self, Bare},
    restrictions::{self, Restriction},
    sandbox,
    sources::{self, RuleSource},
};
use crate::{
    config::{
        entry::{
            confine,
            dialect::reshape,
            draft::Draft,
            foreign::{self, Found},
            keys,
            kind::ServerKind,
            variables,
        },
        published::{self, Offer},
        strings::{invalid, tighten},
    },
    internal::Origin,
};

/// Keys that only Gemini CLI gives an entry.
const GEMINI_KEYS: [&str; 5] = ["httpUrl", "includeTools", "excludeTools", "trust", "authProviderType"];

/// One server of the other client's file.
pub struct Candidate {
    pub name: String,
    /// The keys that lead to the server in that file.
    pub source: Vec<String>,
    /// The error is the reason to skip the server.
    pub server: Result<ImportedServer>,
}

#[derive(Default)]
pub struct ImportedServer {
    pub entry: Value,
    /// The project whose own server it is.
    pub project: Option<String>,
    /// For a server of all projects: the restrictions that single projects put on it.
    pub project_rules: Vec<(String, Restriction)>,
    /// Whether it stays in its client under its name, so that the client goes on applying its own rules.
    pub is_wrapped: bool,
    pub changes: Vec<String>,
    pub warnings: Vec<String>,
}

struct Import<'a> {
    config: &'a Value,
    origin: Option<&'a Origin>,
    /// `None` if the file's place does not say whose it is.
    client: Option<&'static Client>,
    sources: Vec<RuleSource>,
    /// Plain mcpo knows no projects, so all servers are global, and every project's rules hold everywhere.
    is_for_mcpo: bool,
}

pub fn servers(config: &Value, origin: Option<&Origin>, is_for_mcpo: bool) -> Result<Vec<Candidate>> {
    if published::is_server_json(config) {
        let name = config["name"].as_str().and_then(|name| name.rsplit('/').next()).unwrap_or_default();
        return Ok(vec![Candidate {
            name: name.into(),
            source: Vec::new(),
            server: published::offer(config).map(from_offer),
        }]);
    }
    if bundle::is_manifest(config) {
        let name = config["name"].as_str().unwrap_or_default().into();
        return Ok(vec![Candidate { name, source: Vec::new(), server: bundle::server(config, origin) }]);
    }
    let client = origin.and_then(|origin| origin.client.as_deref()).map(Client::named).transpose()?;
    let import = Import { config, origin, client, sources: sources::collect(config, origin), is_for_mcpo };
    let found = foreign::servers(config);
    let mut candidates: Vec<_> = found
        .iter()
        .map(|found| Candidate { name: found.name.into(), source: found.path.clone(), server: import.carry(found) })
        .collect();
    for source in foreign::strays(config, &found) {
        let reason = format!("it stands at {}, where no client that is known here has its servers", source.join("."));
        candidates.push(Candidate {
            name: source.last().cloned().unwrap_or_default(),
            source,
            server: Err(invalid(reason)),
        });
    }
    Ok(candidates)
}

/// Carries the restrictions that one pasted entry has in another client's form. `snippet` is all that was pasted.
pub fn carry_pasted(entry: &Value, snippet: &Value) -> Result<Draft> {
    let is_confined = confine::is_asked_for(entry);
    let mut draft = Draft { entry: entry.as_object().cloned().unwrap_or_default(), changes: Vec::new() };
    restrictions::carry_tool_table(&mut draft)?;
    if !is_confined {
        sandbox::carry(&mut draft, snippet, None)?;
    }
    Ok(draft)
}

impl ImportedServer {
    /// Whether the client's rules hide some of the server's tools, in any project.
    pub fn hides_tools(&self) -> bool {
        let of_projects = self.project_rules.iter().map(|(_, restriction)| &restriction.lists);
        self.entry.as_object().into_iter().chain(of_projects).any(restrictions::hides_tools)
    }
}

fn from_offer(Offer { mut entry, needs, omitted_flags }: Offer) -> ImportedServer {
    let mut warnings =
        Vec::from_iter(omitted_flags.map(|flags| format!("these flags for its launcher are left out: {flags}")));
    if !needs.is_empty() {
        entry["disabled"] = true.into();
        let names: Vec<_> = needs.iter().map(|need| need.name.as_str()).collect();
        warnings.push(format!("it is disabled until you let it read these variables: {}", names.join(", ")));
    }
    ImportedServer { entry, warnings, ..ImportedServer::default() }
}

impl Import<'_> {
    fn is_moving(&self) -> bool {
        self.origin.is_some_and(|origin| origin.is_moving)
    }

    fn wraps(&self, found: &Found) -> bool {
        self.origin.is_some_and(|origin| origin.is_wrapping)
            || (self.is_moving() && !self.is_for_mcpo && allow_rules::exist(found.name, found.entry, &self.sources))
    }

    /// A client goes on applying its own rules to a wrapped server, so no rule can be lost. Carrying over its
    /// `askTools` would prompt the user twice.
    fn restriction<'s>(&self, found: &Found, sources: impl Iterator<Item = &'s RuleSource>) -> Result<Restriction> {
        let restriction = Restriction::read(found.name, sources);
        if !self.wraps(found) {
            return restriction;
        }
        let mut restriction = restriction.unwrap_or_default();
        restriction.lists.shift_remove("askTools");
        Ok(restriction)
    }

    fn carry(&self, found: &Found) -> Result<ImportedServer> {
        if keys::is_disabled(found.entry) {
            return Err(invalid("it is disabled"));
        }
        // Relative paths start at the file's folder, even if that is no client's project.
        let folder = found.project.or(self.origin.and_then(|origin| origin.project.as_deref()));
        let project = folder.filter(|_| found.project.is_some() || self.client.is_some());
        let holds = |source: &&RuleSource| match (source.project.as_deref(), folder) {
            (Some(theirs), Some(ours)) => theirs == ours,
            (Some(_), None) => self.is_for_mcpo,
            (None, _) => true,
        };
        let restriction = self.restriction(found, self.sources.iter().filter(holds))?;
        if let Some(reason) = restriction.off {
            return Err(invalid(reason));
        }

        let mut draft = self.reshape(found, folder)?;
        let mut warnings = credentials::carry(&mut draft, self.config);
        places::brace_variables(&mut draft, self.bare_variables(found));
        match (folder, self.client) {
            (Some(folder), _) => places::resolve(&mut draft, folder),
            (None, Some(client)) if !self.is_for_mcpo => {
                places::keep_start_folder(&mut draft, client.project_file.is_some());
            }
            (None, _) => {}
        }
        let is_wrapped = self.wraps(found);
        if is_wrapped {
            draft.entry.insert("per".into(), "client".into());
        }
        for (key, tools) in &restriction.lists {
            tighten(&mut draft.entry, key, tools);
            draft.note(format!("turned the client's rules for its tools into {key}"));
        }
        if !is_wrapped {
            restrictions::carry_tool_table(&mut draft)?;
        }
        sandbox::carry(&mut draft, self.config, folder)?;
        if !self.is_for_mcpo && self.client.is_some_and(|client| client.passing == Passing::All) {
            places::keep_inherited_variables(&mut draft);
        }
        other_keys::carry_timeout(&mut draft, self.config, self.client);
        if let Some(seconds) =
            self.client.and_then(|client| client.call_seconds).filter(|_| self.is_moving() && !is_wrapped)
        {
            draft.entry.entry("timeoutSeconds").or_insert(seconds.into());
        }
        warnings.extend(other_keys::warnings(&draft));
        let project_rules = if folder.is_none() && !self.is_for_mcpo { self.project_rules(found)? } else { Vec::new() };
        let project = project.filter(|_| !self.is_for_mcpo).map(String::from);
        Ok(ImportedServer {
            entry: draft.entry.into(),
            project,
            project_rules,
            is_wrapped,
            changes: draft.changes,
            warnings,
        })
    }

    fn reshape(&self, found: &Found, folder: Option<&str>) -> Result<Draft> {
        let mut entry = found.entry.clone();
        other_keys::respell_goose(&mut entry);
        let expansion = self.client.map_or(Expansion::Braces, |client| client.expansion);
        if expansion == Expansion::Tilde {
            places::expand_tildes(&mut entry);
        }
        let was_filled =
            expansion != Expansion::Nothing && places::fill_placeholders(&mut entry, folder, self.is_for_mcpo)?;
        // Plain mcpo expands nothing either.
        if expansion == Expansion::Nothing && !self.is_for_mcpo {
            variables::escape(&mut entry);
        }
        let mut draft = reshape(entry)?;
        if was_filled {
            draft.note("filled in its editor's placeholders");
        }
        let is_zed_extension = match keys::kind_in(&draft.entry) {
            Ok(ServerKind::Local) => false,
            Ok(ServerKind::Remote | ServerKind::Rest) | Err(_) => found.entry.get("settings").is_some(),
        };
        if is_zed_extension {
            return Err(invalid("it comes from a Zed extension, whose command only Zed knows"));
        }
        let looks_like_cline = found.entry.get("autoApprove").is_some();
        let defaults_to_sse = self.client.map_or(looks_like_cline, |client| client.defaults_to_sse);
        if defaults_to_sse && found.entry.get("url").is_some() && !draft.entry.contains_key("type") {
            draft.entry.insert("type".into(), "sse".into());
            draft.note("set type to sse, which is what Cline takes a bare url for");
        }
        Ok(draft)
    }

    fn project_rules(&self, found: &Found) -> Result<Vec<(String, Restriction)>> {
        let mut all = Vec::new();
        for folder in self.sources.iter().filter_map(|source| source.project.as_ref()).collect::<BTreeSet<_>>() {
            let sources = self.sources.iter().filter(|source| source.project.as_ref() == Some(folder));
            let restriction =
                self.restriction(found, sources).map_err(|lost| invalid(format!("in {folder}, {lost}")))?;
            if restriction.off.is_some() || !restriction.lists.is_empty() {
                all.push((folder.clone(), restriction));
            }
        }
        Ok(all)
    }

    fn bare_variables(&self, found: &Found) -> Bare {
        let looks_like_gemini = GEMINI_KEYS.iter().any(|key| found.entry.get(key).is_some())
            || ["/mcp/allowed", "/mcp/excluded"].iter().any(|pointer| self.config.pointer(pointer).is_some());
        match self.client {
            Some(client) if client.expansion == Expansion::BareNames => Bare::Surely,
            None if looks_like_gemini => Bare::Surely,
            None if found.project.is_none() && self.config.get("mcpServers").is_some() => Bare::Perhaps,
            _ => Bare::Never,
        }
    }
}
