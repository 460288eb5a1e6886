//! The `MCPO_*` variables, read in one place.

use mcpo_tools_shared::{Code, Result, defaults};

const DEFAULT_MAX_RESULT_CHARS: usize = 500_000;

#[derive(Clone)]
pub struct Settings {
    pub base_url: Option<String>,
    /// Absent under the bundled host, which adds the key itself.
    pub api_key: Option<String>,
    pub config_path: Option<String>,
    pub project: Option<String>,
    pub privileged: bool,
    /// Whether the caller has the CONFINED_EXEC privilege.
    pub may_add_confined: bool,
    pub check_arguments: bool,
    pub read_only: bool,
    pub allow_tools: Vec<String>,
    pub deny_tools: Vec<String>,
    pub registry_url: String,
    pub results_dir: Option<String>,
    /// `None` if the value is not a number, which stops only the tools that use it.
    max_result_chars: Option<usize>,
    /// `None` if the value is not a number, which stops only the tools that use it.
    preview_chars: Option<usize>,
}

impl Settings {
    pub fn parse(environment: &[(String, String)]) -> Self {
        let text = |name| variable(environment, name).map(str::to_owned);
        let list = |name| items(variable(environment, name).unwrap_or_default());
        let count = |name, default| variable(environment, name).map_or(Some(default), |count| count.parse().ok());
        Self {
            base_url: text("MCPO_BASE_URL"),
            api_key: text("MCPO_API_KEY"),
            config_path: text("MCPO_CONFIG_PATH"),
            project: text("MCPO_PROJECT"),
            privileged: list("MCPO_PRIVILEGES").iter().any(|privilege| privilege == "UNSANDBOXED_EXEC"),
            may_add_confined: list("MCPO_PRIVILEGES").iter().any(|privilege| privilege == "CONFINED_EXEC"),
            check_arguments: !variable(environment, "MCPO_CHECK_ARGUMENTS").is_some_and(means_no),
            read_only: variable(environment, "MCPO_READ_ONLY").is_some_and(|value| !means_no(value)),
            allow_tools: list("MCPO_ALLOW_TOOLS"),
            deny_tools: list("MCPO_DENY_TOOLS"),
            registry_url: text("MCPO_REGISTRY_URL").unwrap_or_else(|| defaults::REGISTRY_URL.into()),
            results_dir: text("MCPO_RESULTS_DIR"),
            max_result_chars: count("MCPO_MAX_RESULT_CHARS", DEFAULT_MAX_RESULT_CHARS),
            preview_chars: count("MCPO_PREVIEW_CHARS", usize::MAX),
        }
    }

    pub fn max_result_chars(&self) -> Result<usize> {
        self.max_result_chars.ok_or_else(|| Code::BadRequest.because("MCPO_MAX_RESULT_CHARS is not a whole number"))
    }

    pub fn preview_chars(&self) -> Result<usize> {
        self.preview_chars.ok_or_else(|| Code::BadRequest.because("MCPO_PREVIEW_CHARS is not a whole number"))
    }

    /// A size parameter, whose default the result cap lowers.
    pub fn budget(&self, given: Option<u32>, default: usize) -> Result<usize> {
        match given {
            Some(chars) => Ok(chars as usize),
            None => Ok(default.min(self.max_result_chars()?)),
        }
    }
}

/// A blank variable counts as unset, as a Compose file leaves many so.
fn variable<'a>(environment: &'a [(String, String)], name: &str) -> Option<&'a str> {
    let (_, value) = environment.iter().find(|(key, _)| key == name)?;
    let value = value.trim();
    (!value.is_empty()).then_some(value)
}

fn items(list: &str) -> Vec<String> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

fn means_no(value: &str) -> bool {
    ["false", "0", "no", "off"].contains(&value.to_lowercase().as_str())
}
