//! Lists and calls the members of a set. The set is one more limit on its caller, so the one decision applies it.

use std::{sync::Arc, time::Duration};

use futures::future::join_all;
use http::HeaderMap;
use mcpo_tools_protocol::event::{EventSender, Listener};
use mcpo_tools_runtime::{
    internal::{CallError, ListedTool},
    target::Target,
    tool::{self, Call, CallOptions, Outcome, Privilege, Tool, offer},
};
use mcpo_tools_shared::Code;
use tokio::time::timeout;

use crate::calls::{
    CallService,
    forwarding::forwardable,
    request::{Caller, DocumentRequest, Reply},
};

/// How long a listing waits for the servers that are starting.
const LIST_TIME: Duration = Duration::from_secs(20);
const HASH_DIGITS: usize = 8;

/// A set as one caller has it.
pub struct Toolset {
    pub name: String,
    pub caller: Caller,
    /// Whether it offers our own few tools in place of its members.
    pub searches: bool,
    pub(super) calls: Arc<CallService>,
}

pub(super) struct Listing {
    pub tools: Vec<ListedTool>,
    /// The servers that list nothing until the caller has stored a secret, or has signed in.
    pub awaiting_credentials: Vec<String>,
}

impl Toolset {
    pub async fn find(calls: &Arc<CallService>, caller: &Caller, name: &str) -> Result<Self, CallError> {
        let searches = calls.supervisor.identities().await.team.toolset(name).ok_or(CallError::NotFound)?.search;
        Ok(Self { name: name.into(), caller: caller.within(name), searches, calls: calls.clone() })
    }

    pub(super) async fn servers(&self) -> Vec<String> {
        self.calls
            .supervisor
            .visible(&self.caller)
            .await
            .iter()
            .map(|entry| entry.definition.launch.name.clone())
            .collect()
    }

    pub(super) async fn document_of(&self, server: &str, name: &str) -> Result<Reply, CallError> {
        let request = DocumentRequest { server: server.into(), name: name.into(), waits: true, is_fresh: false };
        timeout(LIST_TIME, self.calls.document(&self.caller, &request)).await.unwrap_or(Err(CallError::Starting))
    }

    async fn documents(&self, name: &str) -> Vec<(String, Result<Reply, CallError>)> {
        let fetch = async |server: String| {
            let document = self.document_of(&server, name).await;
            (server, document)
        };
        join_all(self.servers().await.into_iter().map(fetch)).await
    }

    /// A server that does not answer is left out, so that the others can be used.
    pub(super) async fn listing(&self) -> Result<Listing, CallError> {
        let mut listed = Vec::new();
        let mut awaiting_credentials = Vec::new();
        for (server, document) in self.documents("@tools").await {
            match document {
                Ok(reply) if reply.status.is_success() => listed.push((server, reply.body.into())),
                Err(CallError::NeedsLogin(_)) => awaiting_credentials.push(server),
                Err(CallError::Failed(failure)) if failure.lacks_secret => awaiting_credentials.push(server),
                Err(CallError::NeedsBuiltin) => return Err(CallError::NeedsBuiltin),
                Ok(_) | Err(_) => {}
            }
        }
        Ok(Listing { tools: self.calls.supervisor.context.component.name_tools(&listed).await?, awaiting_credentials })
    }

    /// The OpenAPI document, which is served at `path`.
    pub async fn document(&self, path: &str) -> Result<String, CallError> {
        if self.searches {
            return Ok(offer::openapi_document(self.own_tools()?).to_string());
        }
        let component = &self.calls.supervisor.context.component;
        let mut specs = Vec::new();
        for (server, document) in self.documents("openapi.json").await {
            let Some(spec) = document.ok().filter(|spec| spec.status.is_success()) else { continue };
            specs.push((server, component.present_spec(&spec.body, None, None, spec.filter.as_deref()).await?));
        }
        Ok(component.merge_specs(&self.name, path, &specs).await?)
    }

    /// The server and the tool that `SERVER__TOOL` stands for.
    pub async fn member(&self, name: &str) -> Result<(String, String), CallError> {
        // A name that had to be changed ends in a hash, and only a listing knows it.
        let ending = name.rsplit('_').next().unwrap_or_default();
        if ending.len() == HASH_DIGITS
            && ending.bytes().all(|byte| byte.is_ascii_hexdigit())
            && let Some(listed) = self.listing().await?.tools.into_iter().find(|tool| tool.name == name)
        {
            return Ok((listed.server, listed.tool));
        }
        name.split_once("__").map(|(server, tool)| (server.into(), tool.into())).ok_or(CallError::NotFound)
    }

    pub(super) fn own_tools(&self) -> Result<impl Iterator<Item = &'static Tool> + use<>, CallError> {
        Ok(tool::offered(Privilege::None, self.calls.supervisor.context.own_tools()?.settings.allows_scripts()))
    }

    /// Runs one of our few tools in the sandbox, from where it calls the gateway as this caller.
    pub async fn run_own_tool(
        &self,
        name: &str,
        parameters: &[u8],
        headers: &HeaderMap,
        events: Option<EventSender>,
    ) -> Result<Outcome, CallError> {
        let context = &self.calls.supervisor.context;
        self.own_tools()?.find(|tool| tool.name == name).ok_or(CallError::NotFound)?;
        let loan = context.loans.lend(&self.caller);
        let target = Target {
            client: self.caller.client.clone(),
            forwarded: forwardable(headers),
            ..context.own_target.clone()
        };
        let listener = events.map(|events| Listener { events, clock: <_>::default(), wants_progress: true });
        let parameters =
            str::from_utf8(parameters).map_err(|_| Code::InvalidParameters.because("the parameters are not UTF-8"));
        let call =
            parameters.and_then(|parameters| Call::parse(name, parameters)).map(|call| Call { listener, ..call });
        let options = CallOptions { shows_images: true, ..CallOptions::model(Privilege::None) };
        Ok(context.own_tools()?.recorded(name, call, self.caller.user.target(target, &loan.key), options).await)
    }
}
