//! mcpo_upsert_server: adds an entry to the config, or replaces it.

use mcpo_tools_shared::{APPROVALS_KEY, Code, Result};
use serde::Serialize;
use serde_json::Value;

use crate::{
    config::{
        entry::{
            agent_entry_policy,
            keys::{self, Shape},
            kind::ServerKind,
            normalise::{Normalised, normalise_pasted, normalise_stored},
            validate,
        },
        file::{Document, pasted::parse_pasted},
        import,
    },
    context::Context,
    gateway::{Action, EditEffects, Effect},
    names::ServerName,
    text::shorten,
};

#[derive(Serialize)]
struct Upserted<'a> {
    ok: bool,
    path: &'a str,
    server: &'a str,
    action: Action,
    changes: Vec<String>,
    /// The rules of the old entry that the new one has taken over.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    kept: Vec<&'static str>,
    /// The keys of the old entry that the new one lacks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    dropped: Vec<String>,
    warnings: Vec<String>,
    #[serde(flatten)]
    effect: Effect,
}

/// Adds or replaces one entry of `mcpServers`.
pub fn upsert_server<'a>(context: &'a Context, name: &'a str, text: &str) -> Result<impl Serialize + use<'a>> {
    context.require_privilege_or_confinement()?;
    let path = context.require_config_path()?;
    // A broken file is reported last, but the checks before that need to know what is stored.
    let config = Document::load(context, path, Code::ExistingConfigInvalidJson);
    let readable = config.as_ref().ok().and_then(Option::as_ref);
    let project = readable.and_then(|config| config.project_of(context, name));
    let stored = readable.and_then(|config| config.server(project.as_deref(), name));
    match stored {
        Some(_) => ServerName::existing(name, Code::InvalidServerName)?,
        None => ServerName::new(name)?,
    };
    let pasted = parse_pasted(text, "the server's config")?;
    let is_restricted = !context.settings.privileged;
    stored.filter(|_| is_restricted).into_iter().try_for_each(agent_entry_policy::require_own)?;
    let Normalised { kind, entry, mut changes, kept } = normalise_pasted(&pasted, stored, context.words)?;
    let carried = import::carry_pasted(&entry, &pasted)?;
    changes.extend(carried.changes);
    let mut entry = Value::from(carried.entry);
    validate::check_values(&entry)?;
    if is_restricted {
        let link_target = |path: &str| context.platform.bundled_host()?.link_target(path);
        require_approvals(context, agent_entry_policy::admit(name, &mut entry, link_target)?)?;
    }
    let action = Action::of_writing(&entry, stored);
    let dropped = stored.map(|stored| dropped(stored, &entry)).unwrap_or_default();
    let mut config = config?.unwrap_or_default();

    let effects = EditEffects::new(context);
    if effects.is_plain() {
        validate::refuse_for_plain_mcpo(&entry)?;
    }
    let is_new_program = action == Action::Added && matches!(kind, ServerKind::Local);
    if context.call_context.fills_defaults && is_new_program && !is_restricted && !effects.is_plain() {
        fill_defaults(&mut entry);
    }
    let mut warnings = effects.entry_warnings(&entry);
    if action != Action::Unchanged || !(config.is_strict || effects.is_managed()) {
        config.insert(project.as_deref(), name, entry);
        warnings.extend(config.save(context, path, effects.is_managed())?);
        warnings.extend(effects.file_warnings(&config));
    }
    Ok(Upserted {
        ok: true,
        path,
        server: name,
        action,
        changes,
        kept,
        dropped,
        warnings,
        effect: effects.effect(action),
    })
}

/// What `add` writes for a new local server.
fn fill_defaults(entry: &mut Value) {
    if entry.get("per").is_none() {
        entry["per"] = "folder".into();
    }
}

/// The bundled host puts the questions to the caller's person, if there is one, and then makes the edit again.
fn require_approvals(context: &Context, elicitation: Vec<String>) -> Result<()> {
    if elicitation.iter().all(|question| context.call_context.approvals.contains(question)) {
        return Ok(());
    }
    Err(Code::Forbidden
        .because("each path and host in confine needs a person's yes, and this caller cannot ask for one")
        .hint("Leave them out, or have your user run `mcpo-tools add` with --read, --write or --allow-host.")
        .with(APPROVALS_KEY, elicitation))
}

/// Such as `cwd` and `env.TOKEN`. What says how to reach the server is replaced as a matter of course.
fn dropped(stored: &Value, entry: &Value) -> Vec<String> {
    let stored = normalise_stored(stored.clone()).unwrap_or_else(|_| stored.clone());
    let mut dropped = Vec::new();
    for (key, value) in stored.as_object().into_iter().flatten() {
        match (keys::named(key), value) {
            (Some(known), _) if known.identifies_server() => {}
            (Some(known), Value::Object(pairs)) if known.shape == Shape::Pairs => {
                let gone = pairs.keys().filter(|name| entry[key].get(name).is_none());
                dropped.extend(gone.map(|name| shorten(&format!("{key}.{name}"), 80)));
            }
            _ if entry.get(key).is_none() => dropped.push(shorten(key, 80)),
            _ => {}
        }
    }
    dropped
}
