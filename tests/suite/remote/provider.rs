//! One loopback server that is both an MCP server and its authorization server. Refresh tokens are good for one use.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{BufRead, BufReader, Write},
    sync::{Arc, Mutex, MutexGuard},
};

use serde_json::{Value, json};
use url::{Url, form_urlencoded};

use crate::support::{
    Ran, User,
    mock::{Message, Mock, mcp_reply, reply_with},
};

pub type Form = BTreeMap<String, String>;
/// An HTTP status and an OAuth error code.
type Refusal = (u16, &'static str);

#[derive(Default)]
pub struct State {
    /// What is added to the metadata.
    pub metadata: Value,
    /// The path of the issuer.
    pub tenant: &'static str,
    /// Says why a request for tokens is refused.
    pub refusal: Option<fn(&Form) -> Option<Refusal>>,
    pub gives_no_refresh_token: bool,
    pub access_tokens: BTreeSet<String>,
    pub refresh_tokens: BTreeSet<String>,
    pub token_requests: Vec<Form>,
}

pub struct Provider {
    pub mock: Mock,
    state: Arc<Mutex<State>>,
}

impl Provider {
    pub fn start(state: State) -> Self {
        let state = Arc::new(Mutex::new(state));
        let shared = state.clone();
        Self { mock: Mock::raw(move |request, stream| answer(&mut shared.lock().unwrap(), request, stream)), state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn entry(&self, oauth: Value) -> Value {
        json!({ "url": format!("{}/mcp", self.mock.url), "oauth": oauth })
    }

    pub fn grants(&self) -> Vec<String> {
        self.state().token_requests.iter().map(|form| form["grant_type"].clone()).collect()
    }
}

fn answer(state: &mut State, request: &Message, stream: &mut impl Write) -> std::io::Result<()> {
    let header =
        |name: &str| request.head.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default().to_owned();
    let origin = format!("http://{}", header("host: "));
    let issuer = format!("{origin}{}", state.tenant);
    let (status, body) = match request.second_word() {
        "/mcp" => {
            let token = header("authorization: Bearer ");
            if state.access_tokens.contains(&token) {
                return mcp_reply(request, stream, "", token.split('-').next().unwrap());
            }
            let challenge = format!("www-authenticate: Bearer resource_metadata=\"{origin}/resource\"\r\n");
            return reply_with(stream, 401, &challenge, "{}");
        }
        "/resource" => (200, json!({ "resource": format!("{origin}/mcp"), "authorization_servers": [issuer] })),
        path if path == format!("{}/.well-known/openid-configuration", state.tenant) => {
            let endpoints = ["authorization", "token", "registration", "revocation"];
            let mut metadata =
                Value::from_iter(endpoints.map(|name| (format!("{name}_endpoint"), format!("{origin}/{name}"))));
            metadata["issuer"] = issuer.into();
            metadata["token_endpoint_auth_methods_supported"] = json!(["client_secret_post"]);
            let added: Value = serde_json::from_str(&state.metadata.to_string().replace("ORIGIN", &origin)).unwrap();
            metadata.as_object_mut().unwrap().extend(added.as_object().cloned().unwrap_or_default());
            (200, metadata)
        }
        "/registration" => (201, json!({ "client_id": "registered" })),
        "/token" => issue(state, form_urlencoded::parse(request.body.as_bytes()).into_owned().collect()),
        "/revocation" => (200, json!(state.refresh_tokens.pop_first())),
        _ => (404, json!({})),
    };
    reply_with(stream, status, "", &body.to_string())
}

/// Each token starts with whose it is.
fn issue(state: &mut State, form: Form) -> (u16, Value) {
    state.token_requests.push(form.clone());
    if let Some((status, error)) = state.refusal.and_then(|refusal| refusal(&form)) {
        return (status, json!({ "error": error }));
    }
    let subject = match form["grant_type"].as_str() {
        "authorization_code" => &form["code"],
        "refresh_token" if state.refresh_tokens.remove(&form["refresh_token"]) => {
            form["refresh_token"].split('-').next().unwrap()
        }
        "client_credentials" => "application",
        _ => return (400, json!({ "error": "invalid_grant" })),
    };
    let [access, refresh] =
        ["access", "refresh"].map(|kind| format!("{subject}-{kind}-{}", state.token_requests.len()));
    state.access_tokens.insert(access.clone());
    let refresh = (subject != "application" && !state.gives_no_refresh_token).then_some(refresh);
    state.refresh_tokens.extend(refresh.clone());
    (200, json!({ "access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": 3600 }))
}

pub fn redirect_for(address: &str, subject: &str) -> (Form, String) {
    let asked: Form =
        Url::parse(address).map(|address| address.query_pairs().into_owned().collect()).unwrap_or_default();
    let redirect = format!("http://localhost/?code={subject}&state={}", asked.get("state").map_or("", String::as_str));
    (asked, redirect)
}

/// Signs in to the server `s` as `person`. Gives the parameters of the sign-in address.
pub fn login(user: &User) -> (Form, Ran) {
    let mut child = user.command(&["login", "s", "--no-browser"]).spawn().unwrap();
    let mut address = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut address).unwrap();
    let (asked, redirect) = redirect_for(&address, "person");
    let _ = writeln!(child.stdin.as_mut().unwrap(), "{redirect}");
    (asked, child.wait_with_output().unwrap().into())
}
