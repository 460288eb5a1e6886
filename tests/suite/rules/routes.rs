//! Each way in which a caller can list and call a server's tools.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{
    draw::Caller,
    fixture::{Http, arguments, mcp_request},
    model::{Decision, LISTS, OWN_METHOD, READS, Source, TOOLS},
    replies::{Seen, of_outcome, of_plain, of_rpc, response_in},
};
use crate::{
    support::{
        Running, User,
        client::Client,
        each,
        mcpo::{free_port, listening},
        up::Up,
    },
    team::{add_key, parsed},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Route {
    Plain,
    McpSession,
    McpStateless,
    Serve,
    ServeServer,
    ServeHttp,
    Listed,
    Script,
    Page,
    SetMcp,
    SetOpenApi,
    SetSearch,
}

use Route::{
    Listed, McpSession, McpStateless, Page, Plain, Script, Serve, ServeHttp, ServeServer, SetMcp, SetOpenApi, SetSearch,
};

impl Route {
    pub const ALL: [Self; 12] = [
        Plain,
        McpSession,
        McpStateless,
        Serve,
        ServeServer,
        ServeHttp,
        Listed,
        Script,
        Page,
        SetMcp,
        SetOpenApi,
        SetSearch,
    ];

    /// The part of the caller that this route carries. Only the owner may name a project.
    pub fn carried(self, caller: &Caller) -> Caller {
        let with_key = Caller { is_in_project: caller.is_in_project && caller.key.is_none(), ..caller.clone() };
        match self {
            Plain | McpSession | McpStateless | SetMcp | SetOpenApi | SetSearch => {
                Caller { flags: Source::default(), ..with_key }
            }
            Page => Caller { key: with_key.key, ..Caller::default() },
            ServeHttp => with_key,
            Serve | ServeServer | Listed | Script => Caller { key: None, ..caller.clone() },
        }
    }

    /// The tools and methods whose listing the route shows.
    pub fn listable(self) -> Vec<&'static str> {
        match self {
            Plain | Serve | ServeHttp | Page | SetSearch => [&TOOLS[..], &LISTS, &READS].concat(),
            McpSession | McpStateless | ServeServer => [&TOOLS[..], &LISTS].concat(),
            Listed | SetMcp | SetOpenApi => TOOLS.into(),
            Script => Vec::new(),
        }
    }

    pub fn callable(self) -> Vec<&'static str> {
        match self {
            Plain | Serve | ServeHttp | Page | Script | SetSearch => [&TOOLS[..], &READS].concat(),
            McpSession | McpStateless | ServeServer => [&TOOLS[..], &READS, &[OWN_METHOD]].concat(),
            Listed | SetMcp | SetOpenApi => TOOLS.into(),
        }
    }
}

/// One caller's connections and processes, for all routes.
pub struct Connections {
    /// With the caller's project, if it is in one.
    user: User,
    flags: Vec<String>,
    gateway: Http,
    page: Http,
    sessions: BTreeMap<String, Http>,
    serve: Client,
    serve_servers: BTreeMap<String, Client>,
    serve_http: Http,
    _serve_http_process: Running,
}

fn words<'a>(first: &[&'a str], flags: &'a [String]) -> Vec<&'a str> {
    first.iter().copied().chain(flags.iter().map(String::as_str)).collect()
}

/// The rest of each name that has the prefix.
fn without_prefix(names: BTreeSet<String>, prefix: &str) -> BTreeSet<String> {
    names.iter().filter_map(|name| Some(name.strip_prefix(prefix)?.into())).collect()
}

impl Connections {
    pub fn open(up: &Up, name: &str, caller: &Caller, project: &str) -> Self {
        let in_project = |route: Route| match route.carried(caller).is_in_project {
            true => up.user.with("MCPO_PROJECT", project),
            false => up.user.clone(),
        };
        let page = match &caller.key {
            Some(limits) => Http::with_key(up, &add_key(&up.user, name, &words(&[], &limits.key_flags()))),
            None => Http::owner(up),
        };
        let gateway = match Plain.carried(caller).is_in_project {
            true => page.with(format!("Mcpo-Project: {project}")),
            false => page.clone(),
        };
        let flags = caller.flags.flags();
        let user = in_project(Serve);
        let serve = Client::start(&user.with("MCPO_DIRECT_TOOLS", "*/*"), &words(&["serve"], &flags));
        let port = free_port();
        let mut command = in_project(ServeHttp).command(&words(&["serve", "--http", &port.to_string()], &flags));
        Self {
            _serve_http_process: listening(&mut command, port),
            serve_http: Http { url: format!("http://127.0.0.1:{port}"), ..page.clone() },
            sessions: BTreeMap::new(),
            serve_servers: BTreeMap::new(),
            user,
            flags,
            gateway,
            page,
            serve,
        }
    }

    fn rpc(&mut self, route: Route, server: &str, method: &str, params: Value) -> Value {
        if route == McpStateless {
            return response_in(&self.gateway.stateless(server, method, params));
        }
        if route == ServeServer {
            let mut command = self.user.command(&words(&["serve", "--server", server], &self.flags));
            let start = || Client::greeted(&mut command, json!({})).0;
            return self.serve_servers.entry(server.into()).or_insert_with(start).request(method, params);
        }
        if !self.sessions.contains_key(server) {
            match self.gateway.session(server) {
                Ok(session) => self.sessions.insert(server.into(), session),
                Err(refusal) => return response_in(&refusal),
            };
        }
        response_in(&self.sessions[server].rpc(server, method, params))
    }

    fn invoke(&mut self, route: Route, tool: &str, parameters: Value) -> Value {
        match route {
            ServeHttp => parsed(&self.serve_http.send(&format!("POST /{tool}"), &parameters)),
            SetSearch => parsed(&self.gateway.send(&format!("POST /@tools/search/{tool}"), &parameters)),
            _ => self.serve.invoke(tool, parameters),
        }
    }

    /// For the routes that name a tool `SERVER__TOOL` over MCP.
    fn merged_rpc(&mut self, route: Route, method: &str, params: Value) -> Value {
        match route {
            SetMcp => response_in(&self.gateway.stateless_at("/@tools/all/mcp", method, params)),
            _ => self.serve.request(method, params),
        }
    }

    fn ask_page(&self, request: Value) -> Value {
        parsed(&self.page.send("POST /@page/api", &request))
    }

    /// The error is a reply that is neither a listing nor a sign that the server is hidden.
    pub fn list(&mut self, route: Route, server: &str) -> Result<BTreeSet<String>, String> {
        let names = |items: &Value, key| BTreeSet::from_iter(each(items, key).into_iter().map(String::from));
        let unlisted = |seen: Seen| match seen? {
            Decision::Hidden => Ok(BTreeSet::new()),
            other => Err(format!("the listing was answered as {other:?}")),
        };
        match route {
            Plain => {
                let reply = self.gateway.send(&format!("GET /{server}/openapi.json"), &json!({}));
                let spec = parsed(&reply);
                let Some(paths) = spec["paths"].as_object() else { return unlisted(of_plain(&reply)) };
                Ok(paths.keys().map(|path| path[1..].replace("%2F", "/")).collect())
            }
            McpSession | McpStateless | ServeServer => {
                let response = self.rpc(route, server, "tools/list", json!({}));
                let Some(tools) = response["result"].get("tools") else { return unlisted(of_rpc(&response)) };
                let mut listed = names(tools, "name");
                for method in LISTS {
                    let response = self.rpc(route, server, method, json!({}));
                    match response["result"][method.trim_end_matches("/list")].as_array() {
                        Some(items) if items.is_empty() => continue,
                        None if of_rpc(&response) != Ok(Decision::Ask) => return Err(response.to_string()),
                        _ => listed.insert(method.into()),
                    };
                }
                Ok(listed)
            }
            Serve | ServeHttp | SetSearch => {
                let outcome = self.invoke(route, "mcpo_list_tools", json!({ "server_name": server }));
                outcome.get("tools").map_or_else(|| unlisted(of_outcome(&outcome)), |tools| Ok(names(tools, "name")))
            }
            Listed | SetMcp => {
                let response = self.merged_rpc(route, "tools/list", json!({}));
                Ok(without_prefix(names(&response["result"]["tools"], "name"), &format!("{server}__")))
            }
            SetOpenApi => {
                let spec = parsed(&self.gateway.send("GET /@tools/all/openapi.json", &json!({})));
                let paths = spec["paths"].as_object().ok_or_else(|| spec.to_string())?;
                Ok(without_prefix(paths.keys().cloned().collect(), &format!("/{server}__")))
            }
            Page => {
                let found = self.ask_page(json!({ "ask": "search", "query": "", "server": server, "limit": 20 }));
                found.get("results").map_or_else(|| unlisted(of_outcome(&found)), |hits| Ok(names(hits, "tool")))
            }
            Script => Ok(BTreeSet::new()),
        }
    }

    /// No approval is ever given, so only an allowed call may reach the server.
    pub fn call(&mut self, route: Route, server: &str, name: &str, tag: &str) -> Seen {
        let arguments = arguments(name, tag);
        match route {
            Plain => of_plain(&self.gateway.send(&format!("POST /{server}/{}", name.replace('/', "%2F")), &arguments)),
            McpSession | McpStateless | ServeServer => {
                let (method, params) = mcp_request(name, tag);
                of_rpc(&self.rpc(route, server, method, params))
            }
            Serve | ServeHttp | SetSearch => {
                let call = json!({ "server_name": server, "tool_name": name, "arguments_json": arguments });
                of_outcome(&self.invoke(route, "mcpo_call_tool", call))
            }
            SetOpenApi => of_plain(&self.gateway.send(&format!("POST /@tools/all/{server}__{name}"), &arguments)),
            Listed | SetMcp => {
                let call = json!({ "name": format!("{server}__{name}"), "arguments": arguments });
                of_rpc(&self.merged_rpc(route, "tools/call", call))
            }
            Script => {
                let script = format!(
                    "return call({server:?}, {name:?}, {arguments})
                        .then(() => ({{status: 200}}), ({{code, status, message}}) => ({{code, status, message}}))"
                );
                let ran = self.invoke(route, "mcpo_run_script", json!({ "script": script }));
                of_outcome(ran.get("value").ok_or_else(|| ran.to_string())?)
            }
            Page => {
                let call = json!({ "ask": "call", "server": server, "tool": name, "arguments": arguments.to_string() });
                let reply = self.ask_page(call);
                if reply["question"]["is_approval"] != true {
                    return of_outcome(&reply);
                }
                self.ask_page(json!({ "ask": "answer", "state": reply["question"]["state"], "action": "decline" }));
                self.ask_page(json!({ "ask": "wait", "state": reply["running"], "news": reply["news"] }));
                Ok(Decision::Ask)
            }
        }
    }
}
