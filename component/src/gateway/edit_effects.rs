//! Foresees what the gateway that applies the config will make of an edit.

use serde_json::Value;

use super::{
    effect::{Action, Effect},
    handle::Gateway,
    managed, plain,
    running::Running,
};
use crate::{
    config::{
        entry::{command, keys, kind::ServerKind},
        file::Document,
    },
    context::Context,
    internal::Kind,
};

pub struct EditEffects<'a> {
    context: &'a Context<'a>,
    kind: Kind,
}

impl<'a> EditEffects<'a> {
    /// Asks the gateway what kind it is, unless the host has already said.
    pub fn new(context: &'a Context<'a>) -> Self {
        let kind = match Gateway::new(context, None) {
            Ok(gateway) => gateway.kind().clone(),
            Err(_) => context.call_context.gateway.clone().unwrap_or(Kind::Plain),
        };
        Self { context, kind }
    }

    pub fn is_plain(&self) -> bool {
        self.kind == Kind::Plain
    }

    /// Whether `up` is known to be the one that reads the file.
    pub fn is_managed(&self) -> bool {
        self.kind == Kind::Managed
    }

    pub fn effect(&self, action: Action) -> Effect {
        if let Some(other_gateway) = self.context.other_gateway() {
            return Effect::without_restart(format!(
                "Nothing runs this config: {}. {}",
                other_gateway.cause(),
                other_gateway.fix()
            ));
        }
        // The bundled host reports this as an error, once it has written the file.
        if !self.is_plain()
            && self.context.platform.bundled_host().is_none()
            && let Some(sentence) = Running::ask(self.context).and_then(|running| running.not_applied())
        {
            return Effect::without_restart(format!("{sentence} {}", managed::NOT_APPLIED_HINT));
        }
        match &self.kind {
            Kind::Plain => plain::edits::effect(action, self.context.words),
            Kind::Managed => managed::effect(action, self.context.words),
            Kind::OtherConfig(path) => managed::other_config_effect(action, path),
        }
    }

    /// What an entry asks for that will not happen.
    pub fn entry_warnings(&self, entry: &Value) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.is_plain() {
            warnings.extend(plain::edits::ignored_in(entry, self.context.words));
        }
        match keys::kind_of(entry) {
            Ok(ServerKind::Local) => {
                warnings.extend(self.command_warnings(entry["command"].as_str().unwrap_or_default()))
            }
            Ok(ServerKind::Remote | ServerKind::Rest) | Err(_) => {}
        }
        warnings
    }

    fn command_warnings(&self, command: &str) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.is_plain() && command.starts_with("~/") {
            warnings.push("Plain mcpo does not expand the ~ in command: give the full path.".into());
        }
        if command::is_doubtful(command) {
            warnings.push("command is taken as one program's name, spaces and all: arguments belong in args.".into());
        }
        warnings
    }

    /// What stands between a file that was just saved and its servers running.
    pub fn file_warnings(&self, document: &Document) -> Vec<String> {
        match &self.kind {
            Kind::Plain => plain::edits::faults_of_saved(document, self.context.words),
            Kind::OtherConfig(path) if self.context.has_base_url() => vec![managed::other_config_warning(path)],
            Kind::OtherConfig(_) | Kind::Managed => Vec::new(),
        }
    }
}
