//! The settings as a struct, and how they are read from variables and written to them.

use mcpo_tools_store::{Database, Home};
use std::{
    collections::BTreeMap,
    env, fmt,
    path::{self, PathBuf},
    time::Duration,
};

use mcpo_tools_os::project;
use mcpo_tools_protocol::client_info::{ClientInfo, Surroundings};
use mcpo_tools_shared::{
    Error,
    rules::{Limits, Policy},
};

use super::value::{Pinning, Value};
use crate::{
    internal::{AskMode, Engine},
    with_settings_table,
};

/// Who reads a setting.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// The host alone.
    Host,
    /// The gateway, which also takes it from the config's `gateway` section.
    Gateway,
    /// The component too, from its WASI environment.
    Guest,
    /// The component under other hosts. This one keeps it from the guest.
    Secret,
    /// The host alone, which never writes it to a file.
    Store,
}

impl Scope {
    pub const ALL: [Self; 5] = [Self::Host, Self::Gateway, Self::Guest, Self::Secret, Self::Store];
}

pub struct Setting {
    pub variable: &'static str,
    /// What the help calls its value.
    pub placeholder: &'static str,
    pub scope: Scope,
    /// A shorter name for its flag.
    pub nickname: Option<&'static str>,
    pub repeats: bool,
    pub description: &'static str,
    read: fn(&mut Settings, &str) -> Result<(), &'static str>,
    spell: fn(&Settings) -> String,
}

impl Setting {
    /// The flag of `MCPO_BASE_URL` is `base-url`.
    pub fn flag(&self) -> String {
        self.variable.trim_start_matches("MCPO_").replace('_', "-").to_lowercase()
    }
}

macro_rules! settings {
    ($(
        $(#[doc = $line:literal])+
        $visibility:vis $field:ident: $kind:ty = $variable:literal, $placeholder:literal, $scope:ident $(, $nickname:literal)?;
    )+) => {
        /// Each field stands for the `MCPO_*` variable of its row in the table.
        #[derive(Clone, Default)]
        pub struct Settings {
            $(pub $field: $kind,)+
        }

        pub const SETTINGS: &[Setting] = &[$(Setting {
            variable: $variable,
            placeholder: $placeholder,
            scope: Scope::$scope,
            nickname: [$(Some($nickname),)? None][0],
            repeats: <$kind>::REPEATS,
            description: concat!($($line),+).trim_ascii(),
            read: |settings, text| {
                settings.$field = Value::parse(text).ok_or(<$kind>::EXPECTED)?;
                Ok(())
            },
            spell: |settings| settings.$field.spell(),
        }),+];
    };
}

with_settings_table!(settings);

impl Settings {
    /// Where these settings have things stored.
    pub fn find_home(&self) -> Result<Home, Error> {
        let database = self.store_url.as_deref().map(|url| Database::new(url, self.store_key.as_deref()));
        Ok(Home { database: database.transpose()?, ..Home::new(self.home.as_deref())? })
    }

    pub fn allows_scripts(&self) -> bool {
        self.scripts != Some(false)
    }

    /// What these settings and the working folder say of this process.
    pub fn client(&self) -> ClientInfo {
        let text = |path: PathBuf| path.to_string_lossy().into_owned();
        let working_folder = self.project.is_none().then(project::of_working_folder).flatten();
        let surroundings = working_folder.as_ref().map(|folder| Surroundings {
            repository: project::repository_around(folder).map(text),
            is_dot_folder: project::is_in_dot_folder(folder),
        });
        ClientInfo {
            project: self.project.clone().or(working_folder).map(text),
            surroundings,
            names_project: self.project.is_some(),
            folder: env::current_dir().ok().map(text),
            limits: self.limits(),
            ..ClientInfo::default()
        }
    }

    /// The restrictions among these settings. They bind a client's own calls, or under an explicit `up` every caller's.
    pub fn limits(&self) -> Limits {
        Limits {
            policy: Policy::new(&self.allow_tools, &self.deny_tools, self.read_only == Some(true)),
            asks_for_writes: self.ask == Some(AskMode::Writes),
            blocks_changes: self.pinning == Some(Pinning::Block),
        }
    }

    /// The settings for a gateway that this client starts. What concerns only this client's calls is left out, so that
    /// it neither binds nor frees another client.
    pub fn for_shared_gateway(&self) -> Self {
        Self {
            project: None,
            allow_tools: Vec::new(),
            deny_tools: Vec::new(),
            read_only: None,
            check_arguments: None,
            ask: None,
            pinning: None,
            ..self.clone()
        }
    }

    pub fn with_config(&self, config_path: Option<PathBuf>) -> Self {
        Self { config_path, ..self.clone() }
    }

    pub fn engine(&self) -> Engine {
        self.engine.unwrap_or(Engine::Builtin)
    }

    pub fn from_lookup(lookup: impl Fn(&str) -> Option<String>) -> Result<Self, Error> {
        let mut settings = Self::default();
        for setting in SETTINGS {
            let text = lookup(setting.variable).unwrap_or_default();
            if !text.trim().is_empty() {
                let read = (setting.read)(&mut settings, text.trim());
                read.map_err(|expected| Error::usage(format!("{} must be {expected}", setting.variable)))?;
            }
        }
        Ok(settings)
    }

    /// Takes from `variables` the settings that are not set.
    pub fn or_variables(&self, variables: &BTreeMap<String, String>) -> Result<Self, Error> {
        let own = BTreeMap::from_iter(self.variables(&Scope::ALL));
        Self::from_lookup(|name| own.get(name).or(variables.get(name)).cloned())
    }

    /// The working folder may be deleted while this process runs.
    pub fn with_absolute_paths(mut self) -> Self {
        for place in
            [&mut self.home, &mut self.config_path, &mut self.results_dir, &mut self.audit_log, &mut self.project]
        {
            *place = place.take().map(|place| path::absolute(&place).unwrap_or(place));
        }
        self
    }

    /// The variables that a gateway hands on to an `up` that takes over from it.
    pub fn inherited_variables(&self) -> Vec<(&'static str, String)> {
        let audit = Self { audit_log: self.audit_log.clone(), ..Self::default() };
        [self.variables(&[Scope::Gateway]), audit.variables(&Scope::ALL)].concat()
    }

    /// The variables of those settings that are set, and whose scope is among `scopes`.
    pub fn variables(&self, scopes: &[Scope]) -> Vec<(&'static str, String)> {
        let wanted = SETTINGS.iter().filter(|setting| scopes.contains(&setting.scope));
        let spelt = wanted.map(|setting| (setting.variable, (setting.spell)(self)));
        spelt.filter(|(_, value)| !value.is_empty()).collect()
    }
}

impl fmt::Debug for Settings {
    /// Leaves out the key and the base URL, which can hold secrets.
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = formatter.debug_struct("Settings");
        fields.field("config_path", &self.config_path).field("home", &self.home).finish_non_exhaustive()
    }
}

/// All of this process's variables.
pub fn own_variables() -> Vec<(String, String)> {
    env::vars_os().map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into())).collect()
}

pub fn variable(name: &str) -> Option<String> {
    env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn read(path: &str) -> String {
        fs::read_to_string(format!("{}/../../{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
    }

    #[test]
    fn the_manual_has_each_settings_row() {
        let page = read("docs/settings.md");
        for setting in SETTINGS {
            let nickname = setting.nickname.map(|name| format!(", `--{name}`")).unwrap_or_default();
            let scope = match setting.scope {
                Scope::Host | Scope::Store => "*Host.* ",
                Scope::Gateway => "*Gateway.* ",
                Scope::Guest | Scope::Secret => "",
            };
            let Setting { variable, description, .. } = setting;
            let row = format!("| `{variable}` | `--{}`{nickname} | {scope}{description} |\n", setting.flag());
            assert!(page.contains(&row), "docs/settings.md should have:\n{row}");
        }
    }

    #[test]
    fn the_component_reads_exactly_the_settings_that_are_not_the_hosts_alone() {
        let source = read("component/src/settings.rs");
        for Setting { variable, scope, .. } in SETTINGS {
            assert_eq!(
                source.contains(&format!("\"{variable}\"")),
                matches!(scope, Scope::Guest | Scope::Secret),
                "{variable}"
            );
        }
    }
}
