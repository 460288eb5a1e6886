mod arguments;
mod images;

use std::time::Duration;

use serde::Serialize;

use self::{arguments::Arguments, images::Image};
use crate::{
    config::Config,
    context::Context,
    error::{Code, Result},
    gateway::{
        Gateway, Wanted,
        failure::{self, Explanation},
        parse_spec,
    },
    json::{Compact, Json, shrink::shrink},
    names::{ServerName, ToolName},
    openapi::signature::signature,
    platform::Reply,
    policy::Policy,
    results,
    text::{did_you_mean, near, quote},
};

const DEFAULT_TIMEOUT_SECONDS: f64 = 120.0;
/// For each spec that is fetched to check or explain a call.
const SPEC_TIMEOUT: Duration = Duration::from_secs(5);

const START_POLL: Duration = Duration::from_millis(100);

#[derive(Serialize)]
struct Called {
    status_code: u16,
    #[serde(flatten)]
    explanation: Option<Explanation>,
    body: Compact<'static>,
    #[serde(flatten)]
    cut: Option<Cut>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    images: Vec<Image>,
}

#[derive(Serialize)]
struct Cut {
    truncated: bool,
    total_chars: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    result_id: Option<String>,
}

/// One tool, and the time left for it.
struct Call<'a> {
    context: &'a Context<'a>,
    gateway: Gateway<'a>,
    policy: Policy<'a>,
    server: ServerName<'a>,
    tool: ToolName<'a>,
    deadline: Duration,
}

/// POSTs the arguments to a tool, once.
pub fn call_tool(
    context: &Context,
    server_name: &str,
    tool_name: &str,
    arguments_json: Option<&str>,
    timeout_seconds: Option<f64>,
) -> Result<impl Serialize + use<>> {
    context.require_base_url()?;
    let server = ServerName::existing(server_name, Code::InvalidName)?;
    let tool = ToolName::parse(tool_name)?;
    let mut arguments = Arguments::parse(arguments_json.unwrap_or_default())?;
    // A file that is being edited must not stop calls, but the caller should know what that costs.
    let (config, unreadable) = Config::current(context).map_or((None, true), |config| (config, false));
    let gateway = Gateway::new(context, config.as_ref())?;
    let deadline = context.platform.now().saturating_add(timeout(timeout_seconds)?);
    let cap = context.max_result_chars()?;
    let policy = Policy::new(context, config.as_ref());
    policy.check(server_name, tool_name)?;
    config.as_ref().map(|config| config.require_server(server_name)).transpose()?;

    let call = Call { context, gateway, policy, server, tool, deadline };
    let mut notes = if context.checks_arguments() { arguments.check(&call)? } else { Vec::new() };
    notes.extend(
        unreadable.then(|| "The config cannot be read, so its disabled and disabledTools were not applied.".into()),
    );
    let reply = call.gateway.post(server, tool, arguments.as_str(), call.time_left())?;

    let text = String::from_utf8_lossy(&reply.body);
    let json = Json::parse(&text).ok().and_then(Json::compact);
    let text_chars = json.is_none().then(|| text.chars().count());
    let body = json.unwrap_or_else(|| Compact::of(&text));
    let explanation = (reply.status >= 300).then(|| call.explain(reply.status, body.json()));
    let (body, images) =
        if context.setting("MCPO_HOST_SHOWS_IMAGES") == Some("true") { images::lift(body) } else { (body, Vec::new()) };
    let (body, cut) = if body.json().fits(cap) {
        (body.into_owned(), None)
    } else {
        let result_id = results::store(context, body.json());
        notes.push(match result_id {
            Some(_) => "The body was cut. mcpo_read_result reads any part of it by result_id.".into(),
            None => "The body was cut, and no results folder could take the rest.".into(),
        });
        let total_chars = text_chars.unwrap_or_else(|| body.json().chars());
        (shrink(body.json(), cap), Some(Cut { truncated: true, total_chars, result_id }))
    };
    Ok(Called { status_code: reply.status, explanation, body, cut, notes, images })
}

fn timeout(seconds: Option<f64>) -> Result<Duration> {
    let seconds = seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
    if !(seconds.is_finite() && seconds > 0.0) {
        return Err(Code::BadRequest.because("timeout_seconds must be a positive number"));
    }
    Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

impl Call<'_> {
    fn time_left(&self) -> Duration {
        self.deadline.saturating_sub(self.context.platform.now())
    }

    /// A slow spec must leave the call most of its time.
    fn spec_timeout(&self) -> Duration {
        SPEC_TIMEOUT.min(self.time_left() / 3)
    }

    /// `None` if the spec cannot be had. A call that the gateway would hold for a starting server waits
    /// here instead, or it would run unchecked.
    fn spec_once_started(&self, wanted: Wanted) -> Result<Option<Reply>> {
        loop {
            match self.gateway.spec(self.server, wanted, self.spec_timeout()) {
                Ok(reply) if self.gateway.is_holding(self.server, &reply) => self.context.platform.sleep(START_POLL),
                reply => return Ok(reply.ok().filter(|reply| reply.status == 200)),
            }
            if self.time_left() < START_POLL {
                let problem = "the server is still starting, so the tool was not called";
                return Err(Code::HttpError.because(problem).hint("Call it again.").with("timed_out", true));
            }
        }
    }

    fn explain(&self, status: u16, body: Json) -> Explanation {
        if failure::is_unrouted(status, body) {
            return self.explain_unrouted();
        }
        failure::explain_call(status, body, || {
            let reply = self.gateway.spec(self.server, Wanted::Recent, self.spec_timeout()).ok()?;
            let spec = parse_spec(&reply).ok()?;
            let tool = spec.tool(self.tool.as_str())?;
            Some(signature(&tool.name, spec.request_schema(&tool).as_ref()))
        })
    }

    /// mcpo's 404 does not say whether it lacks the server or the tool; the spec does.
    fn explain_unrouted(&self) -> Explanation {
        let (server, tool) = (self.server.as_str(), self.tool.as_str());
        let reply = self.gateway.spec(self.server, Wanted::FreshNow, self.spec_timeout()).ok();
        let (message, hint) = match reply.as_ref().map(|reply| (reply.status, parse_spec(reply))) {
            Some((_, Ok(spec))) if spec.tools().next().is_none() => (
                format!("the server {} has no tools: it failed to start, or is still starting", quote(server)),
                "mcpo_get_server tells which.".into(),
            ),
            Some((_, Ok(spec))) => {
                let names: Vec<_> =
                    spec.tools().map(|tool| tool.name).filter(|name| self.policy.allows(server, name)).collect();
                let hint =
                    did_you_mean(&near(tool, names.iter().map(String::as_str)), "mcpo_search_tools finds tools.");
                (format!("unknown tool: the server {} has no tool {}", quote(server), quote(tool)), hint)
            }
            Some((404, _)) => {
                let others = self.gateway.near_servers(self.server, self.spec_timeout());
                let hint = did_you_mean(&others, "mcpo_list_servers gives each server's state.");
                (format!("unknown server: the gateway has not mounted {}", quote(server)), hint)
            }
            _ => (
                "the gateway lacks this server or this tool".into(),
                "mcpo_get_server gives the server's state.".into(),
            ),
        };
        Explanation::new(&message, hint)
    }
}
