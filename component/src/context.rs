//! One call's platform, settings and context.

use mcpo_tools_shared::{
    Code, Error, Result,
    rules::{CallerRules, Operation, Policy, ServerRules, Source, decide},
};

use crate::{
    internal::{CallContext, Kind},
    platform::Platform,
    settings::Settings,
    words::Words,
};

/// What a tool runs in.
#[derive(Clone)]
pub struct Context<'a> {
    pub(crate) platform: &'a dyn Platform,
    pub(crate) settings: Settings,
    pub(crate) call_context: CallContext,
    pub(crate) caller_rules: CallerRules,
    pub(crate) words: &'static Words,
    /// Whether the operator or the caller wants only read-only tools called.
    pub(crate) is_read_only: bool,
}

impl<'a> Context<'a> {
    /// Asks the platform for the settings and the call's context.
    pub fn new(platform: &'a dyn Platform) -> Self {
        let call_context = match platform.bundled_host() {
            Some(host) => host.call_context(),
            None => CallContext::default(),
        };
        let settings = Settings::parse(&platform.environment());
        let of_host = call_context.caller_rules.as_deref().and_then(|rules| serde_json::from_str(rules).ok());
        let caller_rules = of_host.unwrap_or_else(|| {
            let policy = Policy::new(&settings.allow_tools, &settings.deny_tools, settings.read_only);
            CallerRules::new([(Source::Client, policy.into())], false)
        });
        Self {
            platform,
            caller_rules,
            is_read_only: settings.read_only,
            settings,
            words: Words::of(call_context.reader),
            call_context,
        }
    }

    /// Whether the caller's key lets it know of a server.
    pub(crate) fn may_see(&self, server: &str) -> bool {
        let server = ServerRules { name: server.into(), ..ServerRules::default() };
        !decide(&self.caller_rules, &server, Operation::See).is_hidden()
    }

    /// For mcpo_call_read_only_tool.
    pub fn read_only(self) -> Self {
        Self { is_read_only: true, ..self }
    }

    pub(crate) fn require_privilege(&self) -> Result<()> {
        if self.settings.privileged {
            return Ok(());
        }
        Err(Code::Forbidden
            .because("finding and editing servers needs the UNSANDBOXED_EXEC privilege, since the gateway runs what the config says")
            .hint("The operator can grant it with --grant unsandboxed-exec or MCPO_PRIVILEGES=UNSANDBOXED_EXEC."))
    }

    pub(crate) fn require_any_privilege(&self) -> Result<()> {
        if self.settings.may_add_confined { Ok(()) } else { self.require_privilege() }
    }

    /// For an edit that CONFINED_EXEC allows, if its entry cannot harm.
    pub(crate) fn require_privilege_or_confinement(&self) -> Result<()> {
        self.require_any_privilege()?;
        if self.settings.privileged || self.call_context.can_confine {
            return Ok(());
        }
        Err(Code::Forbidden
            .because("CONFINED_EXEC edits a config only while a built-in gateway that can confine is serving it")
            .hint("The operator can start one with `mcpo-tools up`, on Linux 6.7 or newer."))
    }

    pub(crate) fn require_config_path(&self) -> Result<&str> {
        self.settings.config_path.as_deref().ok_or_else(|| {
            Code::NoConfig
                .because("no config path is set")
                .hint("Set MCPO_CONFIG_PATH (--config-path) to mcpo's config file.")
        })
    }

    pub(crate) fn has_base_url(&self) -> bool {
        self.settings.base_url.is_some()
    }

    pub(crate) fn require_any_config(&self) -> Result<()> {
        if self.has_base_url() || self.settings.config_path.is_some() {
            return Ok(());
        }
        Err(Code::NoConfig
            .because("neither a base URL nor a config path is set")
            .hint("Set MCPO_BASE_URL and MCPO_CONFIG_PATH."))
    }

    pub(crate) fn require_base_url(&self) -> Result<&str> {
        self.require_any_config()?;
        self.settings.base_url.as_deref().ok_or_else(|| self.no_gateway())
    }

    fn no_gateway(&self) -> Error {
        match self.other_gateway() {
            Some(other_gateway) => Code::McpoBaseUrlNotConfigured
                .because(format!("no base URL is set, and {}", other_gateway.cause()))
                .hint(other_gateway.fix()),
            None => Code::McpoBaseUrlNotConfigured
                .because("no gateway is running and no base URL is set")
                .hint("Start one with `mcpo-tools up` (with --detach to keep your terminal), or set MCPO_BASE_URL to where mcpo answers."),
        }
    }

    pub(crate) fn other_gateway(&self) -> Option<OtherGateway<'_>> {
        match &self.call_context.gateway {
            Some(Kind::OtherConfig(config)) if !self.has_base_url() => Some(OtherGateway { config }),
            _ => None,
        }
    }
}

/// An `up` that runs for this home folder, and is not used because it reads another config.
pub struct OtherGateway<'a> {
    config: &'a str,
}

impl OtherGateway<'_> {
    pub fn cause(&self) -> String {
        format!("the `mcpo-tools up` of this home folder reads another config, {}", self.config)
    }

    pub fn fix(&self) -> String {
        format!(
            "To use that gateway, set MCPO_CONFIG_PATH (--config-path) to {}. To run this config, start \
             `mcpo-tools up` with another --home.",
            self.config
        )
    }
}
