//! What the gateway answers by itself: the interface `replies` of `wit/internal`.

use mcpo_tools_shared::{Code, IDENTITY_KEY, protocol};
use memchr::memmem;
use serde::Serialize;

use crate::{
    filter,
    gateway::managed::{AWAIT_APPROVAL, VARIABLES_HINT, approval_hint, login_hint},
    internal::{CallError, Decliner, Failure, RootInfo, SpecAddress, State},
    json::{self, Json},
    names::encode,
};

const TITLE: &str = "mcpo-tools gateway";

#[derive(Serialize)]
struct RootDocument<'a> {
    openapi: &'a str,
    info: Info<'a>,
    paths: NoPaths,
    #[serde(rename = "x-mcpo-tools")]
    mark: Mark<'a>,
    #[serde(rename = "x-mcpo-tools-protocol")]
    protocol: u32,
}

#[derive(Serialize)]
struct Info<'a> {
    title: &'a str,
    description: String,
    version: &'a str,
}

#[derive(Serialize)]
struct NoPaths {}

#[derive(Serialize)]
struct Mark<'a> {
    config: &'a str,
    engine: &'a str,
}

/// Links the servers as mcpo's root document does.
pub fn root_document(
    RootInfo { servers, root_path, title, description, version, config, engine }: &RootInfo,
) -> Vec<u8> {
    let links: String = servers.iter().map(|name| format!("\n- [{name}]({root_path}/{}/docs)", encode(name))).collect();
    let info = {
        let description = description.as_deref().unwrap_or("MCP servers behind mcpo-tools:");
        Info { title: title.as_deref().unwrap_or(TITLE), description: format!("{description}\n{links}"), version }
    };
    json::to_string(&RootDocument {
        openapi: "3.1.0",
        info,
        paths: NoPaths {},
        mark: Mark { config, engine },
        protocol: protocol::NUMBER,
    })
    .into()
}

/// `state` becomes the first member. `root_path` goes before the server's address, which both engines spell alike.
pub fn present_spec(
    mut spec: Vec<u8>,
    state: Option<State>,
    address: Option<&SpecAddress>,
    access: Option<&str>,
) -> Vec<u8> {
    if let Some(access) = access {
        spec = filter::spec(&spec, access).unwrap_or_default();
    }
    const ADDRESS: &[u8] = br#""servers":[{"url":""#;
    if let Some((SpecAddress { root_path, is_at_root }, start)) = address.zip(memmem::find(&spec, ADDRESS)) {
        let start = start + ADDRESS.len();
        let own_path = if *is_at_root { memchr::memchr(b'"', &spec[start..]).unwrap_or(0) } else { 0 };
        spec.splice(start..start + own_path, if *is_at_root && root_path.is_empty() { "/" } else { root_path }.bytes());
    }
    if let Some(state) = state.filter(|_| spec.starts_with(b"{")) {
        spec.splice(1..1, format!(r#""{IDENTITY_KEY}":{{"state":"{}"}},"#, state.name()).into_bytes());
    }
    spec
}

/// The body of a refusal that our tools give as an error of that name.
#[derive(Serialize)]
struct Coded<'a> {
    detail: CodedDetail<'a>,
    fault: Code,
}

#[derive(Serialize)]
struct CodedDetail<'a> {
    error: Code,
    fault: Code,
    message: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    approval_id: Option<&'a str>,
}

fn coded(code: Code, message: &str) -> String {
    coded_with(code, message, None)
}

fn coded_with(code: Code, message: &str, approval_id: Option<&str>) -> String {
    json::to_string(&Coded { detail: CodedDetail { error: code, fault: code, message, approval_id }, fault: code })
}

/// The body of a 503 for a server that is not ready.
#[derive(Serialize)]
struct NotReady<'a> {
    detail: NotReadyDetail<'a>,
}

#[derive(Serialize)]
struct NotReadyDetail<'a> {
    state: State,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    stderr_tail: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    server: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<&'a str>,
}

/// The body of any other refusal. With only `detail`, it has FastAPI's form.
#[derive(Default, Serialize)]
struct Refusal<'a> {
    detail: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    fault: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    server: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    remote_status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after: Option<&'a str>,
}

fn fault<'a>(kind: &'a str, detail: &'a str) -> Refusal<'a> {
    Refusal { detail, fault: Some(kind), ..Refusal::default() }
}

fn detail<'a>(state: State, message: String) -> NotReadyDetail<'a> {
    NotReadyDetail { state, message, stderr_tail: None, server: None, hint: None }
}

fn not_ready(detail: NotReadyDetail) -> String {
    json::to_string(&NotReady { detail })
}

/// The body of the reply to a request that has none from its server.
pub fn explain(error: &CallError, page: Option<&str>) -> Vec<u8> {
    body_of(error, page).into()
}

/// The error in words, for a client that uses the server directly.
pub fn describe(error: &CallError, page: Option<&str>) -> String {
    let body = body_of(error, page);
    let detail = Json::parse(&body).ok().and_then(|body| body.get("detail")).unwrap_or(Json::NULL);
    let advice = match error {
        CallError::ApprovalRequired(_) => AWAIT_APPROVAL.into(),
        CallError::NeedsLogin(login) | CallError::NeedsScope(login) if page.is_none() => login_hint(&login.server),
        CallError::Withdrawn => "Call it again in a moment.".into(),
        CallError::ToolChanged(server) => approval_hint(server),
        CallError::Failed(failure) => {
            format!("{} {}", advice_for(failure).unwrap_or_default(), failure.stderr_tail).trim_start().into()
        }
        _ => String::new(),
    };
    format!("mcpo-tools: {}. {advice}", detail.text_at("message").or(detail.text()).unwrap_or_default())
        .trim_end()
        .into()
}

fn advice_for(failure: &Failure) -> Option<String> {
    let parts = [failure.refusal_hint.as_deref(), failure.lacks_variables.then_some(VARIABLES_HINT)];
    Some(Vec::from_iter(parts.into_iter().flatten()).join(" ")).filter(|advice| !advice.is_empty())
}

fn body_of(error: &CallError, page: Option<&str>) -> String {
    // The address signs no one in, so a model may read it.
    let place =
        |view: &str| page.map(|page| format!(". The place for that is {page}/#view={view}")).unwrap_or_default();
    match error {
        CallError::NotFound => json::to_string(&Refusal { detail: "Not Found", ..Refusal::default() }),
        CallError::MethodNotAllowed => json::to_string(&Refusal { detail: "Method Not Allowed", ..Refusal::default() }),
        CallError::Starting => not_ready(detail(State::Starting, "the server is still starting".into())),
        CallError::Failed(failure) => {
            let place = if failure.lacks_secret { place("credentials") } else { String::new() };
            let detail = detail(State::Failed, format!("the server failed: {}{place}", failure.message));
            let advice = advice_for(failure);
            not_ready(NotReadyDetail { stderr_tail: Some(&failure.stderr_tail), hint: advice.as_deref(), ..detail })
        }
        CallError::NeedsLogin(login) => {
            let message = format!(
                "the server needs a sign-in, which a person gives on the gateway's page: {}{}",
                login.message,
                place("servers")
            );
            not_ready(NotReadyDetail { server: Some(&login.server), ..detail(State::NeedsLogin, message) })
        }
        CallError::Restarted(times) => {
            let message = format!("the server died or lost its session {times} times before it took the request");
            not_ready(detail(State::Failed, message))
        }
        CallError::NoProject(None) => {
            coded(Code::NoProject, "this server works in its caller's project, and the caller has none")
        }
        CallError::NoProject(Some(folder)) => coded(
            Code::NoProject,
            &format!("this server works in its caller's project, and {folder} is no folder where the gateway runs"),
        ),
        CallError::ApprovalRequired(id) => {
            let message = "the tool has not run, since it needs a person's yes and this caller has not got one";
            coded_with(Code::ApprovalRequired, &format!("{message}{}", place("pending")), Some(id))
        }
        CallError::Declined(decliner) => coded(
            Code::Declined,
            match decliner {
                Decliner::Person => "the tool has not run, since a person has said no",
                Decliner::Client => {
                    "the tool has not run, since the client declined its question. It does that on its user's word, or by \
                 itself where it may not ask"
                }
                Decliner::Nobody => "the tool has not run, since its question got no answer",
            },
        ),
        CallError::ToolChanged(_) => coded(Code::ToolChanged, "the tool has not run, since it is new or has changed"),
        CallError::AwaitsRoots => {
            coded(Code::NoProject, "a project has rules for this server, and the client has not sent its roots yet")
        }
        CallError::HoldsPlaceholder(placeholder) => {
            let message = format!(
                "the tool has not run, since its arguments hold {placeholder}. That placeholder hides a secret, and \
                 sending it could overwrite the real value. Leave that part out, or have a person change it by hand"
            );
            coded(Code::BadRequest, &message)
        }
        CallError::NeedsPins => {
            coded(Code::BadRequest, "the caller blocks changed tools, and this gateway keeps no pins to enforce that")
        }
        CallError::NeedsBuiltin => {
            coded(Code::BadRequest, "an MCP endpoint needs the built-in engine, and this gateway runs mcpo")
        }
        CallError::NoTurn => json::to_string(&fault(
            "busy",
            "callers take turns on this server, since it asks questions, and another caller's turn has not ended",
        )),
        CallError::TooManyInstances(limit) => json::to_string(&fault(
            "too_many_instances",
            &format!("the server has {limit} instances in use, which is the limit"),
        )),
        CallError::TooManyCalls(limit) => {
            json::to_string(&fault("busy", &format!("this key has {limit} calls in flight, which is its limit")))
        }
        CallError::Forbidden(reason) => coded(Code::Forbidden, reason),
        CallError::Stopping => json::to_string(&fault("stopping", "the gateway is stopping")),
        CallError::Withdrawn => json::to_string(&fault(
            "stopping",
            "the tool has not run, since the gateway is stopping and has withdrawn the approval prompt",
        )),
        CallError::Busy => json::to_string(&fault("busy", "the server has not read the requests that wait for it")),
        CallError::Unlisted => {
            json::to_string(&fault("unlisted", "the server has changed its tools, and has not listed them since"))
        }
        CallError::Lost(reason) => {
            let message =
                format!("the server died or was stopped before it replied: {reason}; the request was not sent again");
            json::to_string(&fault("lost", &message))
        }
        CallError::TooLarge(message) => json::to_string(&fault("too_large", message)),
        CallError::Unreadable(message) => json::to_string(&fault("unreadable", message)),
        CallError::NeedsScope(login) => {
            json::to_string(&Refusal { server: Some(&login.server), ..fault("needs_scope", &login.message) })
        }
        CallError::Remote(refusal) => {
            let remote_status = Some(refusal.status);
            let retry_after = refusal.retry_after.as_deref();
            json::to_string(&Refusal { remote_status, retry_after, ..fault("remote", &refusal.message) })
        }
        CallError::InputRequired => json::to_string(&fault(
            "input_required",
            "the tool stopped to ask its client for input, which this caller cannot give",
        )),
        CallError::Unfinished(rounds) => {
            json::to_string(&fault("unfinished", &format!("the server had not finished after {rounds} rounds")))
        }
        CallError::Internal(error) => {
            let text = |key| Json::parse(error).ok().and_then(|error| error.text_at(key)).unwrap_or_default();
            json::to_string(&fault(&text("error"), &text("message")))
        }
    }
}
