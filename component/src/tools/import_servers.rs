//! mcpo_import_servers: adds the servers of another client's config.

use std::collections::BTreeMap;

use mcpo_tools_shared::{Code, Result};
use serde::Serialize;
use serde_json::Value;

use crate::{
    config::{
        entry::{
            confine,
            normalise::{Normalised, normalise},
            own, validate,
        },
        file::{
            Document,
            pasted::{is_blank, parse_foreign},
        },
        import::{self, Candidate, ImportedServer, Restriction, adoption},
        strings::{invalid, tighten},
    },
    context::Context,
    gateway::{Action, EditEffects, Effect},
    names::ServerName,
    text::{quote, shorten},
    words::Words,
};

const ASKING: &str = "A client's default of asking before every tool is not carried over. To be asked before each tool \
    that may write, set ask: \"writes\" in the config's gateway section.";

#[derive(Default, Serialize)]
struct Imported<'a> {
    ok: bool,
    path: &'a str,
    imported: Vec<String>,
    /// The names in `imported` that replaced another entry.
    updated: Vec<String>,
    skipped: Vec<Skipped>,
    /// The other client's name for each server that was renamed.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    renamed: BTreeMap<String, String>,
    /// The servers that went to a project. For `connect`, every imported server.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    placed: Vec<Placed>,
    changes: Vec<String>,
    warnings: Vec<String>,
    #[serde(flatten)]
    effect: Option<Effect>,
}

#[derive(Serialize)]
struct Placed {
    name: String,
    project: Option<String>,
    /// The keys that lead to it in the other client's file.
    source: Vec<String>,
    is_new: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_wrapped: bool,
}

#[derive(Serialize)]
struct Skipped {
    name: String,
    reason: String,
}

/// Adds the servers of another client's config in one write.
pub fn import_servers<'a>(
    context: &'a Context,
    text: &str,
    overwrite: Option<bool>,
) -> Result<impl Serialize + use<'a>> {
    context.require_privilege()?;
    let path = context.require_config_path()?;
    let origin = context.call_context.origin.as_ref();
    // Some clients start their config as an empty file.
    let is_unused = origin.is_some_and(|origin| origin.client.is_some()) && is_blank(text);
    let source = if is_unused { Default::default() } else { parse_foreign(text)? };
    let effects = EditEffects::new(context);
    let is_for_mcpo = effects.is_plain() && context.has_base_url();
    let candidates = import::servers(&source, origin, is_for_mcpo)?;
    if candidates.is_empty() {
        return Err(Code::NoMcpServersInConfig
            .because("this is no MCP client's config, or it has no servers under mcpServers, servers, context_servers, mcp or mcp_servers")
            .hint(format!("For a single entry with no name, use {}.", context.words.upsert)));
    }
    let config = Document::load(context, path, Code::ExistingConfigInvalidJson)?.unwrap_or_default();
    let mut import = Import {
        config,
        result: Imported { ok: true, path, ..Imported::default() },
        action: Action::Unchanged,
        overwrite: overwrite.unwrap_or(false),
        is_moving: origin.is_some_and(|origin| origin.is_moving),
        moved: origin.map_or(&[], |origin| &origin.moved),
        is_for_mcpo,
        words: context.words,
    };
    for Candidate { name: given, source, server } in candidates {
        match server.and_then(|server| import.admit(&given, &source, server)) {
            Ok((name, server)) => import.add(name, &given, source, server, &effects),
            Err(error) => import.result.skipped.push(Skipped { name: shorten(&given, 256), reason: error.message }),
        }
    }

    let Import { config, mut result, action, is_moving, .. } = import;
    if action != Action::Unchanged || (!result.imported.is_empty() && config.has_changed()) {
        result.warnings.extend(config.save(context, path, effects.is_managed())?);
        result.warnings.extend(effects.file_warnings(&config));
    }
    if origin.is_some_and(|origin| origin.client.is_some() && !origin.is_wrapping) && !result.imported.is_empty() {
        result.warnings.push(ASKING.into());
    }
    if !is_moving {
        result.placed.retain(|placed| placed.project.is_some());
    }
    let mut effect = effects.effect(action);
    if result.imported.is_empty() {
        effect.hint = "Nothing was imported, since every server was skipped. Each is listed with its reason.".into();
    }
    Ok(Imported { effect: Some(effect), ..result })
}

struct Import<'a> {
    config: Document,
    result: Imported<'a>,
    /// The most that it has done to any entry.
    action: Action,
    overwrite: bool,
    /// `connect` adopts a server that is here already.
    is_moving: bool,
    /// The sources of the servers that `connect` has moved here before. Their entries here may have been edited since.
    moved: &'a [Vec<String>],
    is_for_mcpo: bool,
    words: &'a Words,
}

impl Import<'_> {
    /// The name and entry to store, or the reason to skip the server.
    fn admit(&self, given: &str, source: &[String], server: ImportedServer) -> Result<(String, ImportedServer)> {
        if self.is_for_mcpo {
            // Our own tools can stand in for a list of tools that the gateway ignores, but not for a sandbox.
            if confine::is_asked_for(&server.entry) {
                return Err(invalid("it is sandboxed, and plain mcpo would run it with all of your rights"));
            }
            validate::refuse_for_plain_mcpo(&server.entry)?;
        }
        let name = ServerName::repair(given)
            .ok_or_else(|| invalid("its name has no ASCII letter or digit: add it under another name"))?;
        let stored = self.config.server(server.project.as_deref(), &name);
        let normalised = normalise(&server.entry, stored);
        let was_moved = self.moved.iter().any(|moved| moved == source);
        let is_adopted =
            |stored: &&Value| was_moved || (self.is_moving && adoption::is_same_server(stored, &server.entry));
        if normalised.as_ref().is_ok_and(|normalised| own::starts_us(&normalised.entry)) {
            Err(invalid("it is mcpo-tools itself"))
        } else if self.result.placed.iter().any(|placed| placed.name == name && placed.project == server.project) {
            Err(invalid(format!("an earlier server of this import is already named {name}")))
        } else if let Some(stored) = stored.filter(is_adopted) {
            let entry = adoption::merge(stored, &normalise(&server.entry, None)?.entry, was_moved)?;
            Ok((name, ImportedServer { entry, ..server }))
        } else if was_moved {
            Err(invalid("it has been removed from our config since it was moved here"))
        } else if stored.is_some() && self.is_moving {
            Err(invalid(format!(
                "the config already has a server named {name}, which is another one. Rename either of them"
            )))
        } else if stored.is_some() && !self.overwrite {
            Err(invalid(format!("the config already has a server named {name}; {} replaces it", self.words.overwrite)))
        } else {
            let Normalised { mut entry, mut changes, kept, .. } = normalised?;
            if !kept.is_empty() {
                changes.push(format!("kept the old entry's {}", kept.join(", ")));
            }
            // The client's rules left resources and prompts alone, but a list of the old entry goes on hiding them.
            let has_own_list = kept.iter().any(|key| ["disabledTools", "enabledTools"].contains(key));
            if server.hides_tools() && !has_own_list && entry.get("resources").is_none() {
                entry["resources"] = true.into();
                changes.push("set resources to true, since its client hides no resources or prompts".into());
            }
            Ok((name, ImportedServer { entry, changes: [server.changes, changes].concat(), ..server }))
        }
    }

    fn add(&mut self, name: String, given: &str, source: Vec<String>, server: ImportedServer, effects: &EditEffects) {
        let ImportedServer { entry, project, project_rules, is_wrapped, mut changes, mut warnings } = server;
        if name != given {
            changes.insert(0, format!("renamed from {}", quote(given)));
            self.result.renamed.insert(name.clone(), shorten(given, 256));
        }
        changes.extend(project.iter().map(|folder| format!("made it a server of the project {folder}")));
        if effects.is_plain() && (project.is_some() || !project_rules.is_empty()) {
            warnings.push("Plain mcpo ignores projects; `mcpo-tools up` honours them.".into());
        }
        for (folder, restriction) in project_rules {
            changes.extend(self.restrict(&folder, &name, &entry, restriction));
        }
        let labelled = |line: String| format!("{name}: {line}");
        self.result.changes.extend(changes.into_iter().map(labelled));
        self.result.warnings.extend(warnings.into_iter().chain(effects.entry_warnings(&entry)).map(labelled));
        let action = Action::of_writing(&entry, self.config.server(project.as_deref(), &name));
        if action == Action::Updated {
            self.result.updated.push(name.clone());
        }
        if action == Action::Updated || self.action == Action::Unchanged {
            self.action = action;
        }
        self.config.insert(project.as_deref(), &name, entry);
        self.result.imported.push(name.clone());
        self.result.placed.push(Placed { name, project, source, is_new: action == Action::Added, is_wrapped });
    }

    /// Stores a project's restriction of a global server, and says what it has stored.
    fn restrict(&mut self, folder: &str, name: &str, entry: &Value, restriction: Restriction) -> Vec<String> {
        if restriction.off.is_some() {
            self.config.disable_in(folder, name);
            return vec![format!("switched it off in {folder}")];
        }
        let mut changes = Vec::new();
        for (key, tools) in restriction.lists.iter().filter(|(key, tools)| entry[*key] != **tools) {
            tighten(self.config.rule_mut(folder, name), key, tools);
            changes.push(format!("turned the rules of {folder} for its tools into {key} there"));
        }
        changes
    }
}
