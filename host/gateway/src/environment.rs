//! The variables that the gateway has, and those that it gives a server.

use std::{collections::BTreeMap, env, ffi::OsString};

use mcpo_tools_os::{
    child::{self, BEHIND_GATEWAY},
    files,
    variables::is_base,
};
use mcpo_tools_runtime::internal::Launch;

use crate::{
    context::GatewayContext,
    servers::variables::{CallerValues, Inheritance},
};

/// What is searched when there is no `PATH`.
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

type Environment = Vec<(OsString, OsString)>;

impl GatewayContext {
    /// For a program that one of our own commands runs, such as a package manager.
    pub fn environment(&self) -> Environment {
        self.with_search_path(child::environment(Some(&self.key)))
    }

    /// The gateway's own variables, with those of `up --env`. A gateway that a client has started has only the base list.
    fn own_variables(&self) -> Environment {
        let mut variables = child::without_secrets(Some(&self.key));
        variables.retain(|(name, _)| !self.is_shared || is_base(&name.to_string_lossy()));
        overlay(variables, self.added_variables.clone())
    }

    /// The values that the gateway itself has for these names.
    pub(crate) fn own_values(&self, names: &[String]) -> BTreeMap<String, String> {
        as_text(self.own_variables()).filter(|(name, _)| names.contains(name)).collect()
    }

    /// What `${VAR}` is expanded from when there is no caller.
    pub(crate) fn variables(&self) -> Vec<(String, String)> {
        self.variables_with(&BTreeMap::new())
    }

    pub(crate) fn variables_with(&self, of_caller: &BTreeMap<String, String>) -> Vec<(String, String)> {
        let mut variables = self.with_search_path(overlay(self.own_variables(), of_caller.clone()));
        variables.extend(env::home_dir().map(|home| ("userHome".into(), home.into())));
        as_text(variables).collect()
    }

    /// What `inheritEnv` passes: the caller's variables if it offers them, and otherwise the gateway's. Those of
    /// `up --env` come last, and so win.
    fn passed_variables(&self, launch: &Launch, values: &CallerValues) -> Vec<(String, String)> {
        let inheritance = Inheritance::of(launch);
        let of_gateway = || as_text(self.own_variables()).filter(|(name, _)| inheritance.passes(name)).collect();
        let is_added = |(name, value): &&(String, String)| {
            launch.confined_writes.is_none() && !name.is_empty() && *value != self.key
        };
        let added = self.added_variables.iter().filter(is_added).cloned();
        values.inherited.clone().unwrap_or_else(of_gateway).into_iter().chain(added).collect()
    }

    /// The base list, as the environment of the process that starts a server.
    pub(crate) fn base_environment(&self, launch: &Launch, values: &CallerValues) -> Environment {
        let mut variables = overlay(self.own_variables(), self.passed_variables(launch, values));
        variables.retain(|(name, _)| is_base(&name.to_string_lossy()));
        variables.push((BEHIND_GATEWAY.into(), "1".into()));
        self.with_search_path(variables)
    }

    /// What a server inherits beyond the base list. These variables join the entry's `env`, and are masked as that is.
    pub(crate) fn further_variables(&self, launch: &Launch, values: &CallerValues) -> Vec<(String, String)> {
        self.passed_variables(launch, values).into_iter().filter(|(name, _)| !is_base(name)).collect()
    }

    /// Puts the gateway's `path` before the inherited `PATH`, and this program's folder after it. A desktop client
    /// starts us with a short one, which lacks the `uvx` that was installed beside us.
    fn with_search_path(&self, mut variables: Environment) -> Environment {
        let place = variables.iter().position(|(name, _)| name.eq_ignore_ascii_case("PATH"));
        let inherited = place.map_or_else(|| SYSTEM_PATH.into(), |place| variables.remove(place).1);
        let configured = self.settings().path.unwrap_or_default();
        let first = env::split_paths(&configured).filter(|folder| !folder.as_os_str().is_empty());
        let first = first.map(|folder| self.locate(&folder.to_string_lossy()));
        let own = env::current_exe().ok().map(|program| files::folder_of(&program).to_owned());
        let joined = env::join_paths(first.chain(env::split_paths(&inherited)).chain(own));
        variables.push(("PATH".into(), joined.unwrap_or(inherited)));
        variables
    }
}

fn overlay(mut variables: Environment, winning: impl IntoIterator<Item = (String, String)>) -> Environment {
    for (name, value) in winning {
        variables.retain(|(old, _)| old != name.as_str());
        variables.push((name.into(), value.into()));
    }
    variables
}

fn as_text(variables: Environment) -> impl Iterator<Item = (String, String)> {
    variables.into_iter().map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()))
}
