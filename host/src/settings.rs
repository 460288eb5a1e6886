//! What the operator decides.

use std::{env, path::PathBuf, str::FromStr, time::Duration};

/// Why the settings are unusable, or the sandbox cannot be set up. A failed call is an
/// [`Outcome`](crate::Outcome), never this.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);

/// What the caller of a tool may do.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub enum Privilege {
    /// List, search and call.
    #[default]
    None,
    /// Also install mcpo and edit its config, either of which runs any program outside the sandbox.
    UnsandboxedExec,
}

impl Privilege {
    pub(crate) fn opens_gate(self) -> bool {
        self == Self::UnsandboxedExec
    }
}

/// Each field stands for the `MCPO_*` variable that it names. Start from [`Settings::default`] or
/// [`Settings::from_env`].
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Settings {
    /// `MCPO_BASE_URL`: where mcpo answers. Default: the gateway of `mcpo-tools up`, if it runs.
    pub base_url: Option<String>,
    /// `MCPO_API_KEY`: the key for `base_url`.
    pub api_key: Option<String>,
    /// `MCPO_CONFIG_PATH`: mcpo's config file. It has a default only without `base_url`.
    pub config_path: Option<PathBuf>,
    /// `MCPO_MAX_RESULT_CHARS`: the cap on a call's body. Default 500,000.
    pub max_result_chars: Option<u32>,
    /// `MCPO_CHECK_ARGUMENTS`: whether to refuse unknown arguments before a call. Default true.
    pub check_arguments: Option<bool>,
    /// `MCPO_ALLOW_TOOLS`: `server/tool` globs. If there are any, nothing else may be called.
    pub allow_tools: Vec<String>,
    /// `MCPO_DENY_TOOLS`: `server/tool` globs that may not be called.
    pub deny_tools: Vec<String>,
    /// `MCPO_RESULTS_DIR`: where oversized results wait. Default: in the home folder.
    pub results_dir: Option<PathBuf>,
    /// `MCPO_AUDIT_LOG`: a JSON Lines file that gets a line for each call.
    pub audit_log: Option<PathBuf>,
    /// `MCPO_PYTHON`: the interpreter to install into. Default: a private virtual environment.
    pub python: Option<PathBuf>,
    /// `MCPO_TOOLS_HOME`: one folder for all that is stored. Default: the platform's user folders.
    pub home: Option<PathBuf>,
    /// `MCPO_EDIT_WAIT_SECONDS`: how long an edit waits for a new server. Default 30 s.
    pub edit_wait: Option<Duration>,
}

impl std::fmt::Debug for Settings {
    /// Leaves out the key and the base URL, which can hold secrets.
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let mut fields = formatter.debug_struct("Settings");
        fields.field("config_path", &self.config_path).field("home", &self.home).finish_non_exhaustive()
    }
}

impl Settings {
    /// Reads the `MCPO_*` variables. A blank one counts as unset.
    pub fn from_env() -> Result<Self, Error> {
        Self::from_lookup(variable)
    }

    pub(crate) fn from_lookup(lookup: impl Fn(&str) -> Option<String>) -> Result<Self, Error> {
        let text = |name: &str| lookup(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        let path = |name: &str| text(name).map(expand_tilde);
        let seconds = |value: &str| Duration::try_from_secs_f64(value.parse().ok()?).ok();
        let flag = |value: &str| match value.to_lowercase().as_str() {
            "true" | "1" | "yes" | "on" => Some(true),
            "false" | "0" | "no" | "off" => Some(false),
            _ => None,
        };
        Ok(Self {
            base_url: text("MCPO_BASE_URL"),
            api_key: text("MCPO_API_KEY"),
            config_path: path("MCPO_CONFIG_PATH"),
            max_result_chars: parsed(text, "MCPO_MAX_RESULT_CHARS", "a whole number", |value| {
                u32::from_str(value).ok()
            })?,
            check_arguments: parsed(text, "MCPO_CHECK_ARGUMENTS", "true or false", flag)?,
            allow_tools: text("MCPO_ALLOW_TOOLS").iter().flat_map(|globs| globs.split(',')).map(Into::into).collect(),
            deny_tools: text("MCPO_DENY_TOOLS").iter().flat_map(|globs| globs.split(',')).map(Into::into).collect(),
            results_dir: path("MCPO_RESULTS_DIR"),
            audit_log: path("MCPO_AUDIT_LOG"),
            python: path("MCPO_PYTHON"),
            home: path("MCPO_TOOLS_HOME"),
            edit_wait: parsed(text, "MCPO_EDIT_WAIT_SECONDS", "a number of seconds", seconds)?,
        })
    }
}

pub(crate) fn variable(name: &str) -> Option<String> {
    env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

fn parsed<T>(
    text: impl Fn(&str) -> Option<String>,
    name: &str,
    expected: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>, Error> {
    text(name).map(|value| parse(&value).ok_or_else(|| Error(format!("{name} must be {expected}")))).transpose()
}

/// An MCP client passes `~/mcpo.json` on with no shell to expand it.
fn expand_tilde(path: String) -> PathBuf {
    path.strip_prefix("~/").zip(env::home_dir()).map_or_else(|| path.clone().into(), |(rest, home)| home.join(rest))
}
