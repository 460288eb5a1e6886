//! Each setting, described once. Its field, flag, help, row in the manual and way to the guest all
//! follow from its entry here.

use std::{
    collections::BTreeMap,
    env, fmt,
    path::{self, PathBuf},
    time::Duration,
};

use super::value::{Pinning, Value};
use crate::{
    client_info::{ClientInfo, Policy},
    error::Error,
    project,
    seam::{AskMode, Engine},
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
}

impl Scope {
    pub const ALL: [Self; 4] = [Self::Host, Self::Gateway, Self::Guest, Self::Secret];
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
        /// Each field stands for the `MCPO_*` variable that it names. Start from [`Settings::default`]
        /// or [`Settings::from_env`].
        #[derive(Clone, Default)]
        #[non_exhaustive]
        pub struct Settings {$(
            #[doc = concat!("`", $variable, "`:", $($line),+)]
            $visibility $field: $kind,
        )+}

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

settings! {
    /// Where the gateway answers, over http or https and with any path prefix. The default is the
    /// gateway that `up` is running.
    pub base_url: Option<String> = "MCPO_BASE_URL", "URL", Guest;

    /// The bearer token for that URL, or the key that `up` requires. Prefer the variable, since `ps`
    /// shows flags.
    pub api_key: Option<String> = "MCPO_API_KEY", "KEY", Secret;

    /// The config file, in mcpo's format. It has a default only without a base URL.
    pub config_path: Option<PathBuf> = "MCPO_CONFIG_PATH", "FILE", Guest, "config";

    /// The folder of the project that calls are for. The default is the client's first root, or else the working folder.
    pub project: Option<PathBuf> = "MCPO_PROJECT", "FOLDER", Guest;

    /// The cap on a call's body and on a search. The default is 500,000, or 60,000 under `serve`. It
    /// also lowers the default sizes of listings and schemas.
    pub max_result_chars: Option<u32> = "MCPO_MAX_RESULT_CHARS", "COUNT", Guest;

    /// How much is shown of a body that is over the cap. The default is the cap, or 8,000 under `serve`.
    pub preview_chars: Option<u32> = "MCPO_PREVIEW_CHARS", "COUNT", Guest;

    /// `false` withdraws `mcpo_run_script`.
    pub scripts: Option<bool> = "MCPO_SCRIPTS", "BOOL", Host;

    /// Comma-separated `server/tool` globs of tools that `serve` lists beside its own.
    pub(crate) direct_tools: Vec<String> = "MCPO_DIRECT_TOOLS", "GLOBS", Host;

    /// `false` turns off the check for unknown arguments before a call.
    pub check_arguments: Option<bool> = "MCPO_CHECK_ARGUMENTS", "BOOL", Guest;

    /// Comma-separated `server/tool` globs. If there are any, nothing else may be called.
    pub allow_tools: Vec<String> = "MCPO_ALLOW_TOOLS", "GLOBS", Guest;

    /// Globs that are hidden and may not be called. Deny wins over allow.
    pub deny_tools: Vec<String> = "MCPO_DENY_TOOLS", "GLOBS", Guest;

    /// `true` lists and calls only the tools that their servers say are read-only.
    pub read_only: Option<bool> = "MCPO_READ_ONLY", "BOOL", Guest;

    /// The folder where oversized results wait. The default is in the home folder.
    pub results_dir: Option<PathBuf> = "MCPO_RESULTS_DIR", "FOLDER", Guest;

    /// The MCP registry in which servers are found. The default is the official one.
    pub registry_url: Option<String> = "MCPO_REGISTRY_URL", "URL", Guest;

    /// A JSON Lines file that gets a line for each call.
    pub audit_log: Option<PathBuf> = "MCPO_AUDIT_LOG", "FILE", Host;

    /// The interpreter that has or gets mcpo. The default is a private virtual environment.
    pub python: Option<PathBuf> = "MCPO_PYTHON", "FILE", Host;

    /// One folder for all that is stored. The default is the platform's user folders.
    pub home: Option<PathBuf> = "MCPO_TOOLS_HOME", "FOLDER", Host, "home";

    /// How long an edit waits for a new server. The default is 30.
    pub edit_wait: Option<Duration> = "MCPO_EDIT_WAIT_SECONDS", "SECONDS", Host;

    /// How long calls in flight get when the gateway is told to stop. The default, and the least, is 10.
    pub(crate) drain: Option<Duration> = "MCPO_DRAIN_SECONDS", "SECONDS", Host;
    /// What the gateway of `up` runs the servers with: `builtin`, which is the default, or `mcpo`.
    pub(crate) engine: Option<Engine> = "MCPO_ENGINE", "ENGINE", Host;

    /// `true` has the gateway start a server at its first call, if it remembers that server's tools.
    pub(crate) lazy: Option<bool> = "MCPO_LAZY", "BOOL", Gateway;

    /// The gateway stops a server that has had no call for this long. The default is never, and an
    /// entry's `idleSeconds` wins.
    pub(crate) idle: Option<Duration> = "MCPO_IDLE_SECONDS", "SECONDS", Gateway;

    /// What the gateway does with a tool that is new or has changed: `warn`, which is the default,
    /// `block` or `off`.
    pub(crate) pinning: Option<Pinning> = "MCPO_PIN_TOOLS", "MODE", Gateway;

    /// Folders in which the gateway looks for commands before its own `PATH`. Servers get them in theirs too.
    pub(crate) path: Option<String> = "MCPO_PATH", "FOLDERS", Gateway;

    /// Which tools run only after a person's yes: `listed`, which is the default, for those in `askTools`, or `writes`
    /// for all that are not read-only too.
    pub(crate) ask: Option<AskMode> = "MCPO_ASK", "MODE", Gateway;

    /// Whether shared servers are told that they may ask a person. The default is `true` only for a gateway that a
    /// client has started, or that has taken over from one.
    pub(crate) elicitation: Option<bool> = "MCPO_ELICITATION", "BOOL", Gateway;
}

impl Settings {
    /// Reads the `MCPO_*` variables. A blank one counts as unset.
    pub fn from_env() -> Result<Self, Error> {
        Self::from_lookup(variable)
    }

    pub(crate) fn allows_scripts(&self) -> bool {
        self.scripts != Some(false)
    }

    pub(crate) fn asks_for_writes(&self) -> bool {
        self.ask == Some(AskMode::Writes)
    }

    /// What these settings and the working folder say of this process.
    pub(crate) fn client(&self) -> ClientInfo {
        let text = |path: PathBuf| path.to_string_lossy().into_owned();
        ClientInfo {
            project: self.project.clone().or_else(project::of_working_folder).map(text),
            names_project: self.project.is_some(),
            folder: env::current_dir().ok().map(text),
            asks_for_writes: self.asks_for_writes(),
            ..ClientInfo::default()
        }
    }

    /// `None` if it allows every tool.
    pub(crate) fn policy(&self) -> Option<Policy> {
        let globs = |given: &[String]| {
            given.iter().map(|glob| glob.trim().to_owned()).filter(|glob| !glob.is_empty()).collect()
        };
        let policy = Policy {
            allow: globs(&self.allow_tools),
            deny: globs(&self.deny_tools),
            read_only: self.read_only == Some(true),
        };
        (policy != Policy::default()).then_some(policy)
    }

    pub(crate) fn with_config(&self, config_path: Option<PathBuf>) -> Self {
        Self { config_path, ..self.clone() }
    }

    pub(crate) fn engine(&self) -> Engine {
        self.engine.unwrap_or(Engine::Builtin)
    }

    pub(crate) fn from_lookup(lookup: impl Fn(&str) -> Option<String>) -> Result<Self, Error> {
        let mut settings = Self::default();
        for setting in SETTINGS {
            let text = lookup(setting.variable).unwrap_or_default();
            if !text.trim().is_empty() {
                let read = (setting.read)(&mut settings, text.trim());
                read.map_err(|expected| Error(format!("{} must be {expected}", setting.variable)))?;
            }
        }
        Ok(settings)
    }

    /// Takes from `variables` the settings that are not set.
    pub(crate) fn or_variables(&self, variables: &BTreeMap<String, String>) -> Result<Self, Error> {
        let own = BTreeMap::from_iter(self.variables(&Scope::ALL));
        Self::from_lookup(|name| own.get(name).or(variables.get(name)).cloned())
    }

    /// The working folder may be deleted while this process runs.
    pub(crate) fn with_absolute_paths(mut self) -> Self {
        for place in
            [&mut self.home, &mut self.config_path, &mut self.results_dir, &mut self.audit_log, &mut self.project]
        {
            *place = place.take().map(|place| path::absolute(&place).unwrap_or(place));
        }
        self
    }

    /// Those that a gateway hands on to an `up` that takes over from it.
    pub(crate) fn inherited_variables(&self) -> Vec<(&'static str, String)> {
        let audit = Self { audit_log: self.audit_log.clone(), ..Self::default() };
        [self.variables(&[Scope::Gateway]), audit.variables(&Scope::ALL)].concat()
    }

    /// The variables of those settings that are set, and whose scope is among `scopes`.
    pub(crate) fn variables(&self, scopes: &[Scope]) -> Vec<(&'static str, String)> {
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

pub fn variable(name: &str) -> Option<String> {
    env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn read(path: &str) -> String {
        fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
    }

    #[test]
    fn the_manual_has_each_settings_row() {
        let page = read("docs/settings.md");
        for setting in SETTINGS {
            let nickname = setting.nickname.map(|name| format!(", `--{name}`")).unwrap_or_default();
            let scope = match setting.scope {
                Scope::Host => "*Host.* ",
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
