//! Takes a call through the audit log, the grant and the sandbox.

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::{FutureExt, future::BoxFuture};
use mcpo_tools_protocol::client_info::ClientInfo;
use mcpo_tools_shared::{Code, Error, people::name_in, text};
use mcpo_tools_store::{Audit, ConfigCopy, Home};
use tokio::sync::watch;

use super::{consent, script};
use crate::{
    edit::{Change, Edit},
    grant::{Files, Grant, grant},
    internal::{ListedTool, Plan},
    python::{self, Runtime},
    sandbox::{CallScope, Component, Finished},
    settings::{Settings, own_variables},
    target::Target,
    tool::{Access, Call, CallOptions, Outcome},
};

pub struct Invoker {
    pub settings: Settings,
    pub home: Home,
    pub component: Arc<Component>,
    pub runtime: Arc<Runtime>,
    /// What the gateway is told of this process.
    client: watch::Sender<Arc<ClientInfo>>,
}

impl Invoker {
    /// `many_calls` makes each call cheaper, at a cost in set-up.
    pub fn new(settings: Settings, home: Home, many_calls: bool) -> Result<Self, Error> {
        let fits_a_header = |key: &String| key.chars().all(|c| c == ' ' || c.is_ascii_graphic());
        if !settings.api_key.as_ref().is_none_or(fits_a_header) {
            return Err(Error::usage("MCPO_API_KEY has a character that an HTTP header cannot hold"));
        }
        let settings = settings.with_absolute_paths();
        let component = Arc::new(Component::load(&settings, &home, many_calls)?);
        let runtime = Arc::new(Runtime::new(&settings, &home));
        let client = watch::Sender::new(Arc::new(settings.client()));
        Ok(Self { settings, home, component, runtime, client })
    }

    pub fn client(&self) -> Arc<ClientInfo> {
        self.client.borrow().clone()
    }

    pub fn client_changes(&self) -> watch::Receiver<Arc<ClientInfo>> {
        self.client.subscribe()
    }

    pub fn introduce(&self, client: ClientInfo) {
        if *self.client() != client {
            // A name may mean another server in another project.
            self.component.forget_specs();
            self.client.send_replace(client.into());
        }
    }

    pub fn target(&self) -> Target {
        Target { client: self.client(), ..Target::find(&self.settings, &self.home) }
    }

    /// What a gateway would make of the config. `None` if there is none that can be read.
    pub async fn plan(&self) -> Option<Plan> {
        let config = ConfigCopy::read(&self.target().config?).ok()??;
        self.component.plan(&config.bytes, &own_variables()).await.ok()
    }

    /// The tools that `MCPO_DIRECT_TOOLS` selects. Waits up to `wait` for servers that are starting.
    pub async fn listed_tools(&self, wait: Duration) -> Result<Vec<ListedTool>, Error> {
        let target = self.target();
        let config = target.config.as_deref().map(|config| self.component.snapshot(config));
        let scope = CallScope { config: config.as_deref(), ..CallScope::of(&target) };
        self.component.listed_tools(scope, &self.settings.listed_tools, wait).await
    }

    /// Runs a tool that is named in text, with its parameters as a JSON object.
    pub async fn invoke(&self, name: &str, parameters: &str, options: CallOptions) -> Outcome {
        self.recorded(name, Call::parse(name, parameters), self.target(), options).await
    }

    pub async fn call(&self, call: Call, target: Target, options: CallOptions) -> Outcome {
        self.recorded(call.tool.name, Ok(call), target, options).await
    }

    /// For a look that no one has asked for, such as the page's at the servers. It is not audited.
    pub async fn call_unaudited(&self, call: Call, target: Target, options: CallOptions) -> Outcome {
        let key = target.key.clone().unwrap_or_default();
        self.dispatch(&call, target, options).await.map_or_else(Outcome::from, |ran| ran.outcome).mask(&key)
    }

    /// A call that could not even be read is recorded too.
    pub async fn recorded(
        &self,
        name: &str,
        call: Result<Call, Error>,
        target: Target,
        options: CallOptions,
    ) -> Outcome {
        let audited = target.clone();
        let subject = call.as_ref().ok().and_then(Call::subject);
        let label = call.as_ref().map_or("an unreadable call", |call| call.tool.name);
        let work = async { self.dispatch(&call?, self.as_audited(target), options).await };
        self.audited(name, label, subject, &audited, work).await
    }

    /// Tells the gateway which log has this call's line already.
    fn as_audited(&self, mut target: Target) -> Target {
        if let Some(path) = &self.settings.audit_log {
            Arc::make_mut(&mut target.client).audit_log = Audit::identity(path);
        }
        target
    }

    /// An edit that is no tool. `name` is that of its command.
    pub async fn change(&self, name: &str, change: Change<'_>, options: CallOptions) -> Outcome {
        let target = self.target();
        let audited = target.clone();
        let subject = if let Change::Switch { server, .. } = change { Some(server.into()) } else { None };
        let changing = async {
            let grant = grant(Access::Edit, None, Duration::ZERO, options.privilege);
            match (grant.config, target.config.clone()) {
                (Files::Write, Some(config)) => self.edit(change, &grant, target, &config, options).await,
                // The guest says what is missing.
                _ => Ok(change
                    .make(&self.component, &grant, CallScope { target: &target, config: None, options })
                    .await?
                    .into()),
            }
        };
        self.audited(name, name, subject, &audited, changing).await
    }

    /// `name` is the caller's text, and `label` our own word for the work.
    async fn audited(
        &self,
        name: &str,
        label: &str,
        subject: Option<String>,
        Target { key, person, .. }: &Target,
        work: impl Future<Output = Result<Finished, Error>>,
    ) -> Outcome {
        let started = Instant::now();
        let audit = self.settings.audit_log.as_ref().map(|path| Audit::begin(path, name, subject, key.clone()));
        let audit = match audit.transpose() {
            Ok(audit) => audit.map(|audit| audit.by(person.as_deref().map(name_in))),
            Err(error) => return error.into(),
        };
        let Finished { outcome, stored: _stored } = work.await.unwrap_or_else(|error| Outcome::from(error).into());
        let outcome = outcome.mask(key.as_deref().unwrap_or_default());
        tracing::debug!("{label}: {} after {:.1?}", text::line(outcome.verdict()), started.elapsed());
        if let Some(audit) = audit {
            audit.end(outcome.verdict(), outcome.status_code());
        }
        outcome
    }

    async fn edit(
        &self,
        change: Change<'_>,
        grant: &Grant,
        target: Target,
        config: &Path,
        options: CallOptions,
    ) -> Result<Finished, Error> {
        let component = &*self.component;
        let home = &self.home;
        let wait = self.settings.edit_wait;
        Box::pin(Edit { component, home, change, grant, options, target, config, wait }.run()).await.map(Finished::from)
    }

    /// Boxed, since the script's own calls come back to [`Self::call`].
    fn run_script<'a>(
        &'a self,
        call: &'a Call,
        grant: &'a Grant,
        target: &'a Target,
        options: CallOptions,
    ) -> BoxFuture<'a, Result<Finished, Error>> {
        Box::pin(async move {
            if !self.settings.allows_scripts() {
                return Err(Code::UnknownTool
                    .because("scripts are switched off")
                    .hint("MCPO_SCRIPTS=false withdraws them."));
            }
            let invoke = |call, options| self.call(call, target.clone(), options).boxed();
            script::run(&self.component, call, grant, CallScope { target, config: None, options }, &invoke).await
        })
    }

    async fn dispatch(&self, call: &Call, target: Target, options: CallOptions) -> Result<Finished, Error> {
        let grant = grant(call.tool.access, call.subject(), call.wait(), options.privilege);
        if call.tool.access == Access::Install {
            let installing = python::install(&self.runtime, &self.component, call.text("package_spec"), &grant);
            return Box::pin(installing).await.map(Finished::from);
        }
        if call.tool.access == Access::Script {
            return self.run_script(call, &grant, &target, options).await;
        }
        let copy = match (grant.config, target.config.clone()) {
            (Files::Write, Some(config)) => {
                let edit =
                    async |call: &Call| self.edit(Change::Tool(call), &grant, target.clone(), &config, options).await;
                let edited = edit(call).await;
                let Some(approvals) = edited.as_ref().err().and_then(consent::wanted) else { return edited };
                return match consent::obtain(call, &target.client, &approvals).await? {
                    true => edit(&Call { approvals, ..call.clone() }).await,
                    false => edited,
                };
            }
            (Files::Read, Some(config)) => Some(self.component.snapshot(&config)),
            (Files::Hidden, _) | (_, None) => None,
        };
        self.component.run(call, &grant, CallScope { target: &target, config: copy.as_deref(), options }).await
    }
}
