//! An entry whose `confine` is being made or changed.

use std::{
    env, fs,
    path::{self, Path, PathBuf},
};

use mcpo_tools_gateway::credential_variables;
use mcpo_tools_os::{
    enforce,
    files::{expand_home, folder_of},
    project::{link_target, real_path_of_new},
};
use mcpo_tools_runtime::{
    internal::{Engine, EntrySurvey, Gateway, Program},
    settings::own_variables,
};
use mcpo_tools_shared::Error;
use serde_json::{Value, json};

use super::named_paths::{Use, use_of};
use crate::cli::{args::ConfineFlags, exit::Result, manage::items, output, session::Session, up::context};

pub struct Draft {
    pub entry: Value,
    /// The paths that have been added, each with whether it may be written.
    added: Vec<(PathBuf, bool)>,
    /// The folders that have to exist before the server starts.
    folders: Vec<PathBuf>,
    /// Whether all callers can share one instance, since it depends on none of them.
    is_for_all: bool,
}

impl Draft {
    pub fn new(entry: Value) -> Self {
        Self { entry, added: Vec::new(), folders: Vec::new(), is_for_all: false }
    }

    pub fn is_confined(&self) -> bool {
        self.entry["confine"].is_object() || self.entry["confine"] == true
    }

    pub fn release(&mut self) {
        self.entry.as_object_mut().map(|entry| entry.shift_remove("confine"));
    }

    /// The default, for an entry that runs a package. Where that cannot be enforced, this says so and leaves the entry.
    pub async fn confine_if_package(&mut self, session: &Session) -> Result {
        let survey = self.survey(session).await?;
        match obstacle(session).filter(|_| survey.runs_package) {
            Some(cause) => {
                output::remark("warning", &format!("it is not confined, and has all of your rights: {cause}"))
            }
            None if survey.runs_package => self.apply_default(&survey),
            None => {}
        }
        Ok(())
    }

    /// The default, for any local entry.
    pub async fn confine(&mut self, session: &Session) -> Result {
        if let Some(cause) = obstacle(session) {
            return Err(Error::usage(format!("it cannot be confined: {cause}")).into());
        }
        self.apply_default(&self.survey(session).await?);
        Ok(())
    }

    async fn survey(&self, session: &Session) -> Result<EntrySurvey> {
        let mut variables = own_variables();
        variables.extend(env::home_dir().map(|home| ("userHome".into(), home.to_string_lossy().into())));
        Ok(session.invoker.component.survey(&self.entry.to_string(), &variables).await?)
    }

    /// A server that is told which paths to work on gets those, and any other gets its caller's project.
    fn apply_default(&mut self, survey: &EntrySurvey) {
        let named = Vec::from_iter(survey.paths.iter().filter_map(|named| Some((named, use_of(named)?))));
        let has_own_paths = named.iter().any(|(_, usage)| *usage != Use::Program);
        let needs_project = !has_own_paths || survey.uses_project;
        self.entry["confine"] = if needs_project { json!({ "project": true }) } else { json!({}) };
        for (named, usage) in named {
            let is_written = matches!(usage, Use::Data | Use::NewFolder);
            self.add_path(&named.written, named.path.as_ref(), is_written, usage == Use::NewFolder);
        }
        if let Some(cwd) = self.entry["cwd"].as_str().filter(|cwd| cwd.starts_with(['/', '~'])).map(String::from) {
            self.add_path(&cwd, &expand_home(&cwd), true, true);
        }
        self.entry["confine"]["network"] = true.into();
        if !needs_project && !survey.uses_variables && self.entry.get("per").is_none() {
            self.is_for_all = true;
        }
    }

    /// Adds to the entry's `confine`. A relative path starts at the working folder, and not at the config's.
    pub fn grant(&mut self, flags: &ConfineFlags) -> Result {
        if !self.entry["confine"].is_object() {
            self.entry["confine"] = if flags.is_empty() { true.into() } else { json!({}) };
        }
        for (paths, is_written) in [(&flags.read, false), (&flags.write, true)] {
            for given in paths {
                if given.starts_with('$') {
                    self.list(if is_written { "write" } else { "read" }, given);
                    continue;
                }
                let path = path::absolute(expand_home(given)).map_err(Error::io("find", given))?;
                let plain: PathBuf = path.components().collect();
                let written = if given.starts_with('~') { given.into() } else { plain.to_string_lossy() };
                self.add_path(&written, &plain, is_written, given.ends_with('/'));
            }
        }
        if flags.no_network {
            self.entry["confine"]["network"] = false.into();
        }
        flags.allow_host.iter().for_each(|host| self.list("network", host));
        Ok(())
    }

    fn add_path(&mut self, written: &str, path: &Path, is_written: bool, is_folder: bool) {
        self.list(if is_written { "write" } else { "read" }, written);
        self.added.push((path.into(), is_written));
        if is_written && !path.exists() && (is_folder || path.extension().is_some() || folder_of(path).exists()) {
            self.folders.push(if is_folder { path } else { folder_of(path) }.into());
        }
    }

    fn list(&mut self, key: &str, target: &str) {
        let mut listed = Vec::from_iter(items(&self.entry["confine"][key]).cloned());
        listed.extend((!listed.contains(&target.into())).then(|| target.into()));
        self.entry["confine"][key] = listed.into();
    }

    /// Completes the entry. Refuses a path that would expose our own files, and names the variables with which the download signs in to the index,
    /// since the gateway may lack them. The server itself never gets those.
    pub async fn complete(&mut self, session: &Session) -> Result {
        if !self.is_confined() {
            return Ok(());
        }
        let context = context(session).await?;
        for (path, is_written) in &self.added {
            let through = link_target(&path.to_string_lossy()).map(|_| format!("{} is a link, and ", path.display()));
            context.check_grant(&real_path_of_new(path), *is_written).map_err(|error| {
                error.code.because(through.unwrap_or_default() + &error.message).hint("Nothing was changed.")
            })?;
        }
        let runner = Program {
            command: self.entry["command"].as_str().unwrap_or_default().into(),
            args: items(&self.entry["args"]).filter_map(Value::as_str).map(Into::into).collect(),
            env: Vec::new(),
            confinement: None,
        };
        for name in credential_variables(&context, &runner).await? {
            let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if is_plain && self.entry["env"].get(&name).is_none() {
                self.entry["env"][&name] = format!("${{{name}:-}}").into();
                self.is_for_all = false;
            }
        }
        if self.is_for_all {
            self.entry["per"] = "all".into();
        }
        Ok(())
    }

    pub fn create_folders(&self) -> Result {
        Ok(self
            .folders
            .iter()
            .try_for_each(|folder| fs::create_dir_all(folder).map_err(Error::io("create", folder)))?)
    }
}

/// Why the gateway that applies this config cannot confine a server well enough for a default.
fn obstacle(session: &Session) -> Option<String> {
    if let Err(error) = enforce::check_supervised() {
        return Some(error.to_string());
    }
    let invoker = &session.invoker;
    let mut target = invoker.target();
    target.note_own_gateway(&invoker.home);
    let will_start = target.base_url.is_none() && target.gateway == Some(Gateway::Managed);
    let can_confine = target.can_confine || (will_start && invoker.settings.engine() == Engine::Builtin);
    (!can_confine).then(|| "no built-in gateway of this home folder serves the config".into())
}
