//! The gateway as the tools use it: its kind, its servers' specs, and calls.

use serde_json::Value;
use std::{cell::OnceCell, time::Duration};

use mcpo_tools_shared::{Code, Result, protocol};

use super::{
    client::{Client, Freshness},
    managed,
    plain::{self, connecting::Connecting},
    spec::{linked_servers, read_catalog},
};
use crate::{
    catalog::Catalog,
    config::file::Config,
    context::Context,
    internal::{Identity, Kind, State},
    names::{ServerName, ToolName},
    platform::Reply,
    text::{did_you_mean, near},
};

const SPEC_TIMEOUT: Duration = Duration::from_secs(30);
const IDENTITY_TIMEOUT: Duration = Duration::from_secs(4);

pub struct Gateway<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) config: Option<&'a Config>,
    pub(super) connecting: Connecting<'a>,
    client: Client<'a>,
    root: OnceCell<Reply>,
    kind: OnceCell<Kind>,
}

impl<'a> Gateway<'a> {
    pub fn new(context: &'a Context<'a>, config: Option<&'a Config>) -> Result<Self> {
        let client = Client::new(context)?;
        let connecting = Connecting { client, config };
        Ok(Self { context, config, connecting, client, root: OnceCell::new(), kind: OnceCell::new() })
    }

    fn root(&self, timeout: Duration) -> Result<&Reply> {
        if let Some(root) = self.root.get() {
            return Ok(root);
        }
        let root = self.client.get("openapi.json", Freshness::FreshNow, timeout)?;
        Ok(self.root.get_or_init(|| root))
    }

    /// What the gateway says of itself in its root document.
    pub fn identity(&self) -> Identity {
        match self.root(IDENTITY_TIMEOUT) {
            Ok(root) => managed::identify(root),
            Err(error) if protocol::is_mismatch(&error) => Identity::Managed(None),
            Err(_) => Identity::Plain,
        }
    }

    /// Finding the kind can cost a request, so ask only where the answer changes a result.
    pub fn kind(&self) -> &Kind {
        if let Some(known) = &self.context.call_context.gateway {
            return known;
        }
        let ours = self.context.settings.config_path.as_ref();
        self.kind.get_or_init(|| match self.identity() {
            Identity::Plain => Kind::Plain,
            Identity::Managed(Some(theirs)) if ours.is_some_and(|ours| *ours != theirs) => Kind::OtherConfig(theirs),
            Identity::Managed(_) => Kind::Managed,
        })
    }

    pub fn is_managed(&self) -> bool {
        *self.kind() != Kind::Plain
    }

    pub fn is_builtin(&self) -> bool {
        self.root(IDENTITY_TIMEOUT).is_ok_and(managed::is_builtin)
    }

    /// Whether the gateway knows projects, `per` and `askTools`. Ours does, and plain mcpo ignores them.
    pub fn applies_rules(&self) -> Result<bool> {
        match &self.context.call_context.gateway {
            Some(kind) => Ok(*kind != Kind::Plain),
            None => managed::speaks_our_protocol(self.root(IDENTITY_TIMEOUT)?),
        }
    }

    /// Fails unless the gateway runs the built-in engine, which `what` needs.
    pub fn require_builtin(&self, what: &str) -> Result<()> {
        let root = self.root(IDENTITY_TIMEOUT)?;
        // A refusal of the key says more than this would.
        if root.status != 200 || managed::is_builtin(root) {
            return Ok(());
        }
        Err(Code::BadRequest
            .because(format!("{what} needs the built-in gateway, and this one is mcpo"))
            .hint("The tool was not called. `mcpo-tools up` runs the built-in gateway."))
    }

    /// The servers that the root document links: on plain mcpo, those that connected when it started.
    pub fn boot_servers(&self, timeout: Duration) -> Result<Vec<String>> {
        linked_servers(self.root(timeout)?, self.context.words)
    }

    /// The servers that one which the gateway lacks may be a slip for.
    pub fn near_servers(&self, server: ServerName, timeout: Duration) -> Vec<String> {
        let names = match self.config {
            Some(config) if config.server(server.as_str()).is_some() => Vec::new(),
            Some(config) => config.names(),
            None => self.boot_servers(timeout).unwrap_or_default(),
        };
        near(server.as_str(), names.iter().map(String::as_str))
    }

    pub fn post(&self, server: ServerName, tool: ToolName, body: &str, timeout: Duration) -> Result<Reply> {
        self.client.post(&format!("{}/{}", server.as_str(), tool.as_str()), body, timeout)
    }

    /// GETs the servers' specs at the same time, but for those that a GET would harm.
    pub fn specs(&self, servers: &[ServerName], wanted: Freshness, timeout: Duration) -> Vec<Result<Reply>> {
        let mut stand_ins = Vec::new();
        let mut safe_paths = Vec::new();
        for &server in servers {
            let stand_in = if self.connecting.was_just_added(server) { self.connecting.stand_in(server) } else { None };
            if stand_in.is_none() {
                safe_paths.push(spec_path(server));
            }
            stand_ins.push(stand_in);
        }
        let mut replies = self.client.get_all(&safe_paths, wanted, timeout).into_iter();
        stand_ins.into_iter().filter_map(|stand_in| stand_in.or_else(|| replies.next())).collect()
    }

    /// The search indexes of those servers whose specs the host has in its cache.
    pub fn indexes(&self, servers: &[ServerName]) -> Vec<Option<Vec<u8>>> {
        let spec = |server: &ServerName| (server.as_str().into(), self.client.full_path(&spec_path(*server)));
        match self.context.platform.bundled_host() {
            Some(host) => host.search_indexes(&Vec::from_iter(servers.iter().map(spec))),
            None => vec![None; servers.len()],
        }
    }

    /// The result of each server's `tools/list`, from the built-in gateway. It waits so long for those that are starting.
    pub fn own_tools(&self, servers: &[ServerName], wait: Duration) -> Vec<Result<Reply>> {
        let paths: Vec<_> = servers.iter().map(|server| format!("{}/@tools", server.as_str())).collect();
        let wanted = if wait.is_zero() { Freshness::RecentNow } else { Freshness::Recent };
        self.client.get_all(&paths, wanted, wait.max(IDENTITY_TIMEOUT))
    }

    /// The request schema that an earlier call of the same tool has kept. Like a cached spec, it may be out of date.
    pub fn kept_schema(&self, server: ServerName) -> Option<Value> {
        let kept = self.context.platform.bundled_host()?.kept_schema(&self.client.full_path(&spec_path(server)))?;
        serde_json::from_str(&kept).ok()
    }

    pub fn keep_schema(&self, server: ServerName, schema: Option<&Value>) {
        if let Some((host, schema)) = self.context.platform.bundled_host().zip(schema) {
            host.keep_schema(&self.client.full_path(&spec_path(server)), &schema.to_string());
        }
    }

    pub fn spec(&self, server: ServerName, wanted: Freshness, timeout: Duration) -> Result<Reply> {
        self.specs(&[server], wanted, timeout).swap_remove(0)
    }

    /// For a caller that has made sure by itself that the GET does no harm.
    pub(super) fn spec_unguarded(&self, server: ServerName, timeout: Duration) -> Result<Reply> {
        self.client.get(&spec_path(server), Freshness::FreshNow, timeout)
    }

    /// Waits until the managed gateway has started the server, and says whether it has.
    pub(super) fn await_start(&self, server: ServerName, timeout: Duration) -> bool {
        self.client.get(&spec_path(server), Freshness::Fresh, timeout).is_ok_and(|reply| reply.status == 200)
    }

    /// Whether the managed gateway would hold a call to this server until it has started.
    pub fn is_holding(&self, server: ServerName, spec: &Reply) -> bool {
        managed::state_in(spec) == Some(State::Starting) && !self.connecting.was_just_added(server)
    }

    /// Runs `read` on a server's catalogue. If it fails on a cached one, it gets a fresh one.
    pub fn with_catalog<T>(&self, server: ServerName, read: impl Fn(&Catalog) -> Result<T>) -> Result<T> {
        let attempt = |reply: &Reply| read(&read_catalog(reply, self.context.words)?);
        let reply = self.spec(server, Freshness::Recent, SPEC_TIMEOUT)?;
        match attempt(&reply) {
            Err(_) if reply.cached => attempt(&self.spec(server, Freshness::Fresh, SPEC_TIMEOUT)?),
            Err(error) if reply.status == 404 => {
                let others = self.near_servers(server, SPEC_TIMEOUT);
                let hint = did_you_mean(&others, error.hint.as_deref().unwrap_or_default());
                Err(error.hint(hint))
            }
            outcome => outcome,
        }
    }

    /// Fails with `code` for a catalogue that lists nothing.
    pub fn require_listing(&self, catalog: &Catalog, code: Code) -> Result<()> {
        if !catalog.is_blank {
            return Ok(());
        }
        let words = self.context.words;
        if self.is_managed() && !self.context.caller_rules.limits.is_empty() {
            // The gateway has applied the caller's own limits, which may leave nothing.
            return Ok(());
        }
        if self.is_managed() {
            return Err(code.because(format!("the server {}", managed::NO_TOOLS)).hint(managed::no_tools_hint(words)));
        }
        Err(code
            .because(format!("the server {}", plain::replies::NO_TOOLS))
            .hint(format!("{} tells which; the reason is in mcpo's log.", words.get_server)))
    }
}

fn spec_path(server: ServerName) -> String {
    format!("{}/openapi.json", server.as_str())
}
