//! The one call that every adapter is built on.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use serde_json::Value;
use tokio::sync::watch;

use crate::{
    Error, Outcome, Privilege, Settings,
    audit::Audit,
    catalog::{self, Access, Tool},
    edit, files,
    home::Home,
    outcome::Fault,
    parameters::{Parameters, clip},
    results, runtime,
    sandbox::{Folder, Grant, Network, Sandbox, Stage},
    target::Target,
};

/// Where the guest sees the results folder.
const GUEST_RESULTS: &str = "/.mcpo-results";
/// How long the guest may run beyond the time that its parameters give it.
const SPARE_TIME: Duration = Duration::from_secs(150);

/// Runs tools. Clones are cheap and share compiled code and connections, so make one and give a
/// clone to each task. It needs a Tokio runtime with time and I/O enabled.
#[derive(Clone)]
pub struct McpoTools(pub(crate) Arc<Host>);

impl McpoTools {
    /// Loads the component: in milliseconds once its compiled code is cached.
    pub async fn new(settings: Settings) -> Result<Self, Error> {
        let options = Options::default();
        let host = tokio::task::spawn_blocking(move || Host::new(settings, options)).await;
        Ok(Self(Arc::new(host.map_err(|error| Error(error.to_string()))??)))
    }

    /// Runs a tool in a fresh sandbox. `parameters_json` is a JSON object, as a model sends it.
    ///
    /// Dropping the future cancels the call, though a server that has the request may finish it.
    pub async fn invoke(&self, tool: &str, parameters_json: &str, privilege: Privilege) -> Outcome {
        self.0.invoke(tool, parameters_json, privilege).await
    }
}

impl std::fmt::Debug for McpoTools {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_tuple("McpoTools").field(&self.0.settings).finish()
    }
}

/// What the binary's commands ask for beyond the settings.
#[derive(Clone, Default)]
pub(crate) struct Options {
    /// In place of the one that the settings give.
    pub home: Option<Home>,
    /// The process makes only a few calls, so a pool of instances would not repay its set-up.
    pub few_calls: bool,
    /// Return images under `images`, whole, instead of in the body.
    pub lift_images: bool,
    /// Run edits, but keep nothing.
    pub dry_run: bool,
}

pub(crate) struct Host {
    pub settings: Settings,
    pub options: Options,
    pub home: Home,
    pub sandbox: Sandbox,
    /// What an installation is doing now.
    pub progress: watch::Sender<String>,
    /// The copy of the config that reading tools share while the file stays the same.
    snapshot: Mutex<Option<Arc<Stage>>>,
}

impl Host {
    pub fn new(settings: Settings, options: Options) -> Result<Self, Error> {
        if settings.api_key.as_ref().is_some_and(|key| !key.chars().all(|c| c == ' ' || c.is_ascii_graphic())) {
            return Err(Error("MCPO_API_KEY has a character that an HTTP header cannot hold".into()));
        }
        let home = options.home.clone().map_or_else(|| Home::new(settings.home.as_deref()), Ok)?;
        let sandbox = Sandbox::new(crate::COMPONENT, Some(&home.cache.join("compiled")), !options.few_calls)
            .map_err(|error| Error(format!("cannot load the component: {error:#}")))?;
        Ok(Self { settings, options, home, sandbox, progress: watch::Sender::default(), snapshot: Mutex::default() })
    }

    pub fn target(&self) -> Target {
        Target::find(&self.settings, &self.home)
    }

    pub async fn invoke(&self, name: &str, json: &str, privilege: Privilege) -> Outcome {
        let target = self.target();
        let request = catalog::find(name).ok_or_else(|| unknown_tool(name));
        let request = request.and_then(|tool| Ok((tool, Parameters::parse(tool, json)?)));
        let audit = self.settings.audit_log.as_ref().map(|path| {
            let called = request.as_ref().ok().and_then(|(_, parameters)| parameters.target());
            Audit::begin(path, name, called, target.key.clone())
        });
        let audit = match audit.transpose() {
            Ok(audit) => audit,
            Err(fault) => return fault.into(),
        };
        let outcome = match request {
            Ok((tool, parameters)) => self.dispatch(tool, &parameters, &target, privilege).await,
            Err(fault) => Err(fault),
        };
        let outcome = outcome.unwrap_or_else(Outcome::from).hide(target.key.as_deref().unwrap_or_default());
        if let Some(audit) = audit {
            audit.end(&outcome);
        }
        outcome
    }

    async fn dispatch(
        &self,
        tool: &'static Tool,
        parameters: &Parameters,
        target: &Target,
        privilege: Privilege,
    ) -> Result<Outcome, Fault> {
        match (tool.access, &target.config) {
            (Access::Install, _) => Box::pin(runtime::install(self, parameters.text("package_spec"), privilege)).await,
            (Access::Edit, Some(config)) if privilege.opens_gate() => {
                Box::pin(edit::run(self, tool, parameters, target, config)).await
            }
            (Access::Edit | Access::Results, _) | (_, None) => {
                self.run(tool, parameters, target, None, privilege).await
            }
            (Access::Gateway | Access::Call, Some(config)) => {
                let stage = self.snapshot(config)?;
                let outcome = self.run(tool, parameters, target, Some(&stage), privilege).await?;
                // The guest only saw that it had no file.
                match (outcome.error_code(), stage.unreadable()) {
                    (Some("io_error"), Some(fault)) => Err(fault),
                    _ => Ok(outcome),
                }
            }
        }
    }

    pub fn snapshot(&self, config: &std::path::Path) -> Result<Arc<Stage>, Fault> {
        let content = Stage::read(config);
        let mut snapshot = self.snapshot.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(stage) = snapshot.as_ref().filter(|stage| stage.holds(config, &content)) {
            return Ok(stage.clone());
        }
        self.sandbox.forget_specs();
        Ok(snapshot.insert(Arc::new(Stage::new(config, content, &self.home.cache)?)).clone())
    }

    /// Runs a tool for the host's own purposes, unprivileged and unaudited.
    pub async fn ask(
        &self,
        tool: &str,
        parameters: Value,
        target: &Target,
        stage: Option<&Stage>,
    ) -> Result<Outcome, Fault> {
        let tool = catalog::find(tool).ok_or_else(|| unknown_tool(tool))?;
        self.run(tool, &Parameters::parse(tool, &parameters.to_string())?, target, stage, Privilege::None).await
    }

    /// Runs a tool in the sandbox with the least that it needs.
    pub async fn run(
        &self,
        tool: &Tool,
        parameters: &Parameters,
        target: &Target,
        stage: Option<&Stage>,
        privilege: Privilege,
    ) -> Result<Outcome, Fault> {
        let asked = parameters.seconds("timeout_seconds").or(parameters.seconds("wait_seconds"));
        let asked = asked.map_or(Ok(Duration::ZERO), |seconds| Duration::try_from_secs_f64(seconds.max(0.0)));
        let mut grant = Grant::nothing(asked.unwrap_or(Duration::MAX).saturating_add(SPARE_TIME));
        grant.environment = self.environment(target, privilege);
        grant
            .folders
            .extend(stage.and_then(|stage| stage.folder(tool.access == Access::Edit && privilege.opens_gate())));
        if matches!(tool.access, Access::Gateway | Access::Call) {
            let post = parameters.target().filter(|_| tool.access == Access::Call);
            let connect = match tool.name {
                "mcpo_call_tool" => 10,
                "mcpo_list_servers" | "mcpo_get_server" => 5,
                _ => 8,
            };
            grant.network = Network::new(target, post, Duration::from_secs(connect));
        }
        let results = self.settings.results_dir.clone().unwrap_or_else(|| self.home.cache.join("results"));
        if tool.access == Access::Results {
            results::tidy(&results);
        }
        if matches!(tool.access, Access::Call | Access::Results)
            && (results.is_dir() || files::create_folder(&results).is_ok())
        {
            grant.environment.push(("MCPO_RESULTS_DIR", GUEST_RESULTS.into()));
            let writable = tool.access == Access::Call;
            grant.folders.push(Folder { host: results.clone(), guest: GUEST_RESULTS.into(), writable });
        }

        let outcome = Outcome::parse(self.sandbox.call(&[tool.export], &parameters.values, grant).await?);
        if outcome.head.result_id.is_some() {
            results::tidy(&results);
        }
        Ok(outcome)
    }

    /// The guest's settings. The key is not among them.
    fn environment(&self, target: &Target, privilege: Privilege) -> Vec<(&'static str, String)> {
        let settings = &self.settings;
        let variables = [
            ("MCPO_BASE_URL", target.base_url.clone()),
            ("MCPO_CONFIG_PATH", target.config.as_ref().map(|path| path.to_string_lossy().into_owned())),
            ("MCPO_PRIVILEGES", privilege.opens_gate().then(|| "UNSANDBOXED_EXEC".into())),
            ("MCPO_MAX_RESULT_CHARS", settings.max_result_chars.map(|chars| chars.to_string())),
            ("MCPO_CHECK_ARGUMENTS", settings.check_arguments.map(|check| check.to_string())),
            ("MCPO_ALLOW_TOOLS", Some(settings.allow_tools.join(","))),
            ("MCPO_DENY_TOOLS", Some(settings.deny_tools.join(","))),
            ("MCPO_HOST_MANAGES_GATEWAY", target.managed.then(|| "true".into())),
            ("MCPO_HOST_CONNECTING", Some(edit::connecting(&self.home, target).join(","))),
            ("MCPO_HOST_SHOWS_IMAGES", self.options.lift_images.then(|| "true".into())),
        ];
        variables
            .into_iter()
            .filter_map(|(name, value)| Some((name, value.filter(|value| !value.is_empty())?)))
            .collect()
    }
}

fn unknown_tool(name: &str) -> Fault {
    let name = clip(name);
    let near = catalog::tools().iter().map(|tool| (strsim::damerau_levenshtein(tool.name, &name), tool.name)).min();
    let near =
        near.filter(|(edits, _)| *edits <= 5).map(|(_, name)| format!("Did you mean {name}? ")).unwrap_or_default();
    Fault::new("unknown_tool", format!("there is no tool {name:?}"))
        .hint(format!("{near}An MCP server's own tools run through mcpo_call_tool."))
}
