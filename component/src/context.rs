//! One call's platform and settings.

use crate::{
    error::{Code, Error, Result},
    platform::Platform,
};

const DEFAULT_MAX_RESULT_CHARS: usize = 500_000;

/// What a tool runs in.
pub struct Context<'a> {
    pub(crate) platform: &'a dyn Platform,
    environment: Vec<(String, String)>,
}

impl<'a> Context<'a> {
    /// Reads the settings from the platform's environment.
    pub fn new(platform: &'a dyn Platform) -> Self {
        Self { platform, environment: platform.environment() }
    }

    /// A blank variable counts as unset, as a Compose file leaves many so.
    pub(crate) fn setting(&self, name: &str) -> Option<&str> {
        let (_, value) = self.environment.iter().find(|(key, _)| key == name)?;
        Some(value.trim()).filter(|value| !value.is_empty())
    }

    pub(crate) fn list(&self, name: &str) -> impl Iterator<Item = &str> {
        let items = self.setting(name).unwrap_or_default().split(',');
        items.map(str::trim).filter(|item| !item.is_empty())
    }

    pub(crate) fn privileged(&self) -> bool {
        self.list("MCPO_PRIVILEGES").any(|privilege| privilege == "UNSANDBOXED_EXEC")
    }

    pub(crate) fn require_privilege(&self) -> Result<()> {
        if self.privileged() {
            return Ok(());
        }
        Err(Code::Forbidden
            .because("editing the config needs the UNSANDBOXED_EXEC privilege, since mcpo runs what it says")
            .hint("The operator can grant it with --grant unsandboxed-exec or MCPO_PRIVILEGES=UNSANDBOXED_EXEC."))
    }

    pub(crate) fn config_path(&self) -> Option<&str> {
        self.setting("MCPO_CONFIG_PATH")
    }

    pub(crate) fn require_config_path(&self) -> Result<&str> {
        self.config_path().ok_or_else(|| {
            Code::NoConfig
                .because("no config path is set")
                .hint("Set MCPO_CONFIG_PATH (--config-path) to mcpo's config file.")
        })
    }

    pub(crate) fn base_url(&self) -> Option<&str> {
        self.setting("MCPO_BASE_URL")
    }

    pub(crate) fn require_any_config(&self) -> Result<()> {
        self.base_url().or(self.config_path()).map(drop).ok_or_else(|| {
            Code::NoConfig
                .because("neither a base URL nor a config path is set")
                .hint("Set MCPO_BASE_URL and MCPO_CONFIG_PATH.")
        })
    }

    pub(crate) fn require_base_url(&self) -> Result<&str> {
        self.require_any_config()?;
        self.base_url().ok_or_else(no_gateway)
    }

    /// Whether the gateway is `mcpo-tools up`, which applies all that plain mcpo ignores.
    pub(crate) fn managed(&self) -> bool {
        self.setting("MCPO_HOST_MANAGES_GATEWAY") == Some("true")
    }

    pub(crate) fn checks_arguments(&self) -> bool {
        let setting = self.setting("MCPO_CHECK_ARGUMENTS");
        !setting.is_some_and(|value| ["false", "0", "no", "off"].contains(&value.to_lowercase().as_str()))
    }

    pub(crate) fn max_result_chars(&self) -> Result<usize> {
        self.setting("MCPO_MAX_RESULT_CHARS").map_or(Ok(DEFAULT_MAX_RESULT_CHARS), |text| {
            let problem = "MCPO_MAX_RESULT_CHARS is not a whole number";
            text.parse().map_err(|_| Code::BadRequest.because(problem))
        })
    }

    /// A size parameter, whose default the result cap lowers.
    pub(crate) fn budget(&self, given: Option<u32>, default: usize) -> Result<usize> {
        match given {
            Some(chars) => Ok(chars as usize),
            None => Ok(default.min(self.max_result_chars()?)),
        }
    }
}

pub fn no_gateway() -> Error {
    Code::McpoBaseUrlNotConfigured
        .because("no gateway is running and no base URL is set")
        .hint("Start one with `mcpo-tools up`, or set MCPO_BASE_URL to where mcpo answers.")
}
