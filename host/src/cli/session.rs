//! Runs tools for a command, and decides how their results are shown.

use std::{collections::BTreeMap, sync::Arc};

use mcpo_tools_gateway::interactive_call::{InteractiveCall, Remembered};
use mcpo_tools_os::project::{real_path, scoped_name};
use mcpo_tools_protocol::{client_info::Abilities, event::Listener};
use mcpo_tools_runtime::{
    invoke::Invoker,
    target::Target,
    tool::{
        self, Call, CallOptions, Outcome, Privilege, Tool,
        request::{ListServers, Request},
    },
};
use mcpo_tools_shared::{Code, Error, text};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    exit::{Exit, Result},
    output,
    terminal::{self, Terminal},
};

/// What a result that is no error says of the servers that it wrote, or of the tool that it ran.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ServerOutcomes {
    is_error: bool,
    ok: bool,
    state: Option<String>,
    states: BTreeMap<String, String>,
}

#[derive(Clone)]
pub struct Session {
    pub invoker: Arc<Invoker>,
    pub options: CallOptions,
    /// Whether to print results as they are.
    pub json: bool,
}

impl Session {
    /// For a person who has agreed to what the command will do.
    pub fn granted(&self) -> Self {
        Self { options: CallOptions { privilege: Privilege::UnsandboxedExec, ..self.options }, ..self.clone() }
    }

    /// Runs a tool that is named in text.
    pub async fn invoke(&self, name: &str, parameters: &str) -> Outcome {
        self.with_progress(tool::find(name), self.run_interactively(name, Call::parse(name, parameters))).await
    }

    /// For a tool that reaches servers, which may report or ask.
    pub async fn call_interactively<R: Request>(&self, request: R) -> Outcome {
        self.run_interactively(R::tool().name, Ok(request.into())).await
    }

    /// With the lesser privilege, the person may be asked, and a spinner would draw over that.
    pub async fn call_gated<R: Request>(&self, request: R) -> Outcome {
        if self.options.privilege.opens_gate() {
            self.call(request).await
        } else {
            self.call_interactively(request).await
        }
    }

    async fn run_interactively(&self, name: &str, call: std::result::Result<Call, Error>) -> Outcome {
        let (listener, events) = Listener::new();
        let mut target = self.invoker.target();
        if terminal::has_person() {
            Arc::make_mut(&mut target.client).abilities = Abilities::of_person();
        }
        let call = call.map(|call| Call { listener: Some(listener), ..call });
        let mut interactive_call =
            InteractiveCall::new(self.invoker.recorded(name, call, target, self.options), events);
        let ran = interactive_call.run(&Terminal::new(&self.invoker.component), &Remembered::default()).await;
        ran.unwrap_or_else(|_| Error::internal("the terminal has put off a question").into())
    }

    /// For a gated command that is no tool.
    pub fn require_grant(&self, action: &str) -> Result {
        if self.options.privilege.opens_gate() {
            return Ok(());
        }
        let refusal = Code::Forbidden.because(format!("{action} needs the UNSANDBOXED_EXEC privilege"));
        Err(refusal.hint("Add --grant unsandboxed-exec.").into())
    }

    pub async fn call<R: Request>(&self, request: R) -> Outcome {
        let calling = self.invoker.call(request.into(), self.invoker.target(), self.options);
        self.with_progress(Some(R::tool()), calling).await
    }

    /// The name under which a server's log, pins and tokens are kept. A project's own server has its own.
    pub async fn store_name(&self, server: &str) -> String {
        let request = ListServers { probe_openapi: Some(false) };
        let target = Target { base_url: None, ..self.invoker.target() };
        let listing: Value =
            self.invoker.call_unaudited(request.into(), target, self.options).await.read().unwrap_or_default();
        let listed = listing["servers"].as_array().into_iter().flatten().find(|listed| listed["name"] == server);
        let project = listed.and_then(|listed| listed["project"].as_str()).map(|folder| real_path(folder.as_ref()));
        scoped_name(server, project.as_deref())
    }

    /// Runs a tool and prints its result: formatted by `show`, or unchanged under `--json`.
    pub async fn present<T: DeserializeOwned>(&self, request: impl Request, show: impl FnOnce(T) -> Result) -> Result {
        self.show(&self.call(request).await, show)
    }

    pub fn show<T: DeserializeOwned>(&self, outcome: &Outcome, show: impl FnOnce(T) -> Result) -> Result {
        if self.json {
            print_json(outcome)?;
        } else {
            show(outcome.read()?)?;
        }
        // A script must not go on after writing a server that does not start.
        let after: ServerOutcomes = outcome.read().unwrap_or_default();
        let mut states = after.state.iter().chain(after.states.values());
        if after.is_error || (after.ok && states.any(|state| state == "failed")) { Err(Exit::Failed) } else { Ok(()) }
    }

    /// Shows a spinner on a terminal while a gated tool, which can take long, is at work.
    async fn with_progress<T>(&self, tool: Option<&Tool>, work: impl Future<Output = T>) -> T {
        if tool.is_some_and(Tool::is_gated) && self.options.privilege.opens_gate() {
            output::spin(self.invoker.runtime.progress.subscribe(), work).await
        } else {
            work.await
        }
    }
}

pub fn print_json(outcome: &Outcome) -> Result {
    output::line(text::json(outcome.as_json()))?;
    if outcome.is_failure() { Err(Exit::Failed) } else { Ok(()) }
}
