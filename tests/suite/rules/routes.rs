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
}

use Route::{Listed, McpSession, McpStateless, Page, Plain, Script, Serve, ServeHttp, ServeServer};

impl Route {
    pub const ALL: [Self; 9] = [Plain, McpSession, McpStateless, Serve, ServeServer, ServeHttp, Listed, Script, Page];

    /// The part of the caller that this route carries. Only the owner may name a project.
    pub fn carried(self, caller: &Caller) -> Caller {
        let with_key = Caller { is_in_project: caller.is_in_project && caller.key.is_none(), ..caller.clone() };
        match self {
            Plain | McpSession | McpStateless => Caller { flags: Source::default(), ..with_key },
            Page => Caller { key: with_key.key, ..Caller::default() },
            ServeHttp => with_key,
            Serve | ServeServer | Listed | Script => Caller { key: None, ..caller.clone() },
        }
    }

    /// The tools and methods whose listing the route shows.
    pub fn listable(self) -> Vec<&'static str> {
        match self {
            Plain | Serve | ServeHttp | Page => [&TOOLS[..], &LISTS, &READS].concat(),
            McpSession | McpStateless | ServeServer => [&TOOLS[..], &LISTS].concat(),
            Listed => TOOLS.into(),
            Script => Vec::new(),
        }
    }

    pub fn callable(self) -> Vec<&'static str> {
        match self {
            Plain | Serve | ServeHttp | Page | Script => [&TOOLS[..], &READS].concat(),
            McpSession | McpStateless | ServeServer => [&TOOLS[..], &READS, &[OWN_METHOD]].concat(),
            Listed => TOOLS.into(),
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
            _ => self.serve.invoke(tool, parameters),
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
            Serve | ServeHttp => {
                let outcome = self.invoke(route, "mcpo_list_tools", json!({ "server_name": server }));
                outcome.get("tools").map_or_else(|| unlisted(of_outcome(&outcome)), |tools| Ok(names(tools, "name")))
            }
            Listed => {
                let all = names(&self.serve.request("tools/list", json!({}))["result"]["tools"], "name");
                Ok(all.iter().filter_map(|name| Some(name.strip_prefix(&format!("{server}__"))?.into())).collect())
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
            Serve | ServeHttp => {
                let call = json!({ "server_name": server, "tool_name": name, "arguments_json": arguments });
                of_outcome(&self.invoke(route, "mcpo_call_tool", call))
            }
            Listed => {
                let call = json!({ "name": format!("{server}__{name}"), "arguments": arguments });
                of_rpc(&self.serve.request("tools/call", call))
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
