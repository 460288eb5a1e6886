//! Makes MCP requests of the calls to one server, and mcpo's replies of its answers.

use std::{sync::Arc, time::Duration};

use mcpo_tools_protocol::rpc::CALL_TOOL;
use mcpo_tools_runtime::{
    internal::{self, Action, CallError, Form, Rendered, Route, Rpc},
    sandbox::Component,
};

use super::{
    error::RequestError,
    listing::{ListError, pages},
    masks::ReplyMasks,
    offload::share_out,
    remote::health,
    session::Session,
    tool_list::{Snapshot, ToolList},
};
use crate::calls::{
    caller_channel::CallerChannel,
    permit::{Lookup, Needs, Permit},
    request::{DocumentRequest, Reply, SendError, ToolCall},
};

const DOCS: &str =
    r#"<!DOCTYPE html><title>mcpo-tools</title><p>This server's tools are in <a href="openapi.json">openapi.json</a>."#;
/// How long a request for the spec waits for a changed list. It is less than a search waits for the spec.
const SPEC_WAIT: Duration = Duration::from_secs(3);
/// How long a call waits for one, if the old list cannot decide it.
const CALL_WAIT: Duration = Duration::from_secs(10);

pub struct McpBackend {
    pub(super) tools: Arc<ToolList>,
    /// False if its entry says so.
    pub(super) may_elicit: bool,
    pub(super) refuses_unknown_arguments: bool,
    /// Tells this connection from all others.
    pub(super) number: u64,
}

/// A call whose arguments fit its tool.
pub struct FittedCall {
    pub(super) backend: Arc<McpBackend>,
    pub(super) route: Arc<Route>,
    pub(super) rpc: Rpc,
}

/// Whether a route is for one of the server's own tools, and not for its resources or prompts.
fn is_own(route: &Route) -> bool {
    matches!(&route.action, Action::Request(method) if method == CALL_TOOL)
}

impl McpBackend {
    pub(super) fn session(&self) -> &Session {
        &self.tools.session
    }

    pub(super) fn component(&self) -> &Arc<Component> {
        &self.tools.publisher.component
    }

    /// Names the calls that may share a wasm instance with this one.
    pub(super) fn affinity(&self, channel: &CallerChannel) -> String {
        format!("{} {}", self.number, channel.origin)
    }

    pub fn describe(&self) -> String {
        format!("with MCP {}", self.session().peer.protocol_version)
    }

    pub fn masks(&self) -> Arc<ReplyMasks> {
        self.session().dispatcher.log.reply_masks()
    }

    pub fn is_dead(&self) -> bool {
        self.session().dispatcher.has_ended()
    }

    pub async fn document(&self, request: &DocumentRequest) -> Result<Reply, SendError> {
        // The check of a call's arguments asks in this way, and must not hold the call up.
        let takes_any = !request.waits && !request.is_fresh;
        let Snapshot { listing, is_stale } =
            self.tools.current(if takes_any { Duration::ZERO } else { SPEC_WAIT }).await;
        match request.name.as_str() {
            _ if request.is_for_spec() => {
                if request.is_fresh {
                    health::check_now(self.session()).await;
                }
                if self.is_dead() {
                    return Err(SendError::Unsent);
                }
                Ok(Reply { has_stale_tools: is_stale, ..Reply::json(listing.spec.clone()) })
            }
            _ if request.is_for_own_tools() => {
                Ok(Reply::json(self.own_tools(false).await?.unwrap_or_else(|| "{}".into())))
            }
            "docs" | "redoc" => Ok(Reply { media_type: "text/html".into(), ..Reply::json(DOCS) }),
            name if listing.routes.contains_key(name) => Err(CallError::MethodNotAllowed.into()),
            _ => Err(CallError::NotFound.into()),
        }
    }

    pub fn keeps_pins(&self) -> bool {
        self.tools.publisher.keeps_pins()
    }

    /// An old listing will do for a tool that is in it, unless the decision needs the current one.
    pub async fn look_up(&self, call: &ToolCall, needs: Needs) -> Result<Lookup, SendError> {
        if !call.is_for_tool() && !needs.all_tools {
            return Ok(Lookup::default());
        }
        let mut tools = self.tools.current(Duration::ZERO).await;
        if tools.is_stale && (needs.current_listing || !tools.listing.routes.contains_key(&call.tool)) {
            tools = self.tools.current(CALL_WAIT).await;
        }
        let routes = &tools.listing.routes;
        // At an MCP endpoint, resources and prompts are methods and not tools.
        let is_callable = |route: &&Arc<Route>| call.is_for_tool() && (call.passthrough.is_none() || is_own(route));
        let route = routes.get(&call.tool).filter(is_callable).cloned();
        if tools.is_stale && self.is_dead() {
            return Err(SendError::Unsent);
        }
        if tools.is_stale && needs.current_listing && (route.is_some() || needs.all_tools) {
            return Err(CallError::Unlisted.into());
        }
        let names = || routes.values().filter(|route| is_own(route)).map(|route| route.name.clone()).collect();
        Ok(Lookup { route, tools: if needs.all_tools { names() } else { Vec::new() } })
    }

    pub async fn prepare(
        self: &Arc<Self>,
        call: &ToolCall,
        permit: &Permit,
        channel: &CallerChannel,
    ) -> Result<FittedCall, SendError> {
        if let Some(passthrough) = &call.passthrough {
            return self.prepare_passthrough(call, passthrough, permit).await;
        }
        let route = permit.route().filter(|route| !route.is_for_apps).ok_or(CallError::NotFound)?.clone();
        self.session().dispatcher.roots.settle().await;
        let component = self.component().clone();
        let affinity = self.affinity(channel);
        let own_route = route.clone();
        let arguments = call.arguments.clone();
        let refuses_unknown = self.refuses_unknown_arguments;
        let fitting = async move { component.fit(&affinity, &own_route, &arguments, refuses_unknown).await };
        match share_out(channel.is_among_many, call.arguments.len(), fitting).await? {
            Ok(rpc) => Ok(FittedCall { backend: self.clone(), route, rpc }),
            Err(refusal) => Err(SendError::Refused(self.reply(refusal))),
        }
    }

    /// The server's tools as a `tools/list` result. The stored listing is used, so these are the tools that were
    /// checked against the pins.
    pub(super) async fn own_tools(&self, is_fresh: bool) -> Result<Option<String>, SendError> {
        if is_fresh {
            self.session().dispatcher.note_list_change();
        }
        let listing = self.tools.current(CALL_WAIT).await.listing;
        let Some(pages) = &listing.tool_pages else { return Ok(None) };
        let changed: Vec<_> =
            listing.routes.values().filter(|route| route.has_changed).map(|route| route.name.clone()).collect();
        Ok(Some(self.component().merge_tools(&pages.results, &changed).await?))
    }

    pub(super) fn reply(&self, reply: internal::Reply) -> Reply {
        Reply { has_stale_tools: self.tools.has_changed(), ..reply.into() }
    }

    /// A server may have resources and no templates, or the reverse, and refuse the list that it lacks.
    pub(super) async fn gather(
        &self,
        methods: &[String],
        form: Form,
        channel: &Arc<CallerChannel>,
    ) -> Result<internal::Reply, SendError> {
        let mut lists = Vec::new();
        let mut refusal = String::new();
        for method in methods {
            match pages(self.session(), self.component(), method, Some(channel)).await {
                Ok(list) => lists.push(list),
                Err(ListError::Refused(error)) => refusal = error,
                Err(ListError::Request(error)) => return Err(self.failure(error)),
            }
        }
        if lists.is_empty()
            && let Rendered::Done(reply) = self.component().render(None, "", Err(&refusal), form).await?
        {
            return Ok(reply);
        }
        Ok(self.component().render_lists(&lists, form).await?)
    }

    pub(super) fn failure(&self, error: RequestError) -> SendError {
        error.into_send_error(&self.session().dispatcher.log)
    }
}
