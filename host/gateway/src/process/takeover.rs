//! How an `up` takes over from the gateway that MCP clients share.
//!
//! The `up` repeats its request until the gateway agrees. The gateway keeps nothing from one request to the next, so an
//! `up` that is interrupted or suspended before then has changed nothing.

use std::time::{Duration, Instant};

use mcpo_tools_shared::{Code, Error, defaults, text};
use mcpo_tools_store::{Claim, Home, Record, Takeover};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::{
    control::{self, ControlCommand},
    shared::{RESTORE_TIME, STOP_TIME, poll},
};
use crate::routes::GatewayState;

/// How long an `up` waits for a moment with no running call.
const WAIT_TIME: Duration = Duration::from_secs(defaults::TIMEOUT_SECONDS as u64);
/// How much of that time one request takes.
const REQUEST_TIME: Duration = Duration::from_millis(500);
/// The key under which a refusal lists the servers that are in use.
const IN_USE_KEY: &str = "servers_in_use";
const SHOWN_NAMES: usize = 10;

/// What an `up` lets the gateway interrupt.
#[derive(Clone, Copy)]
pub struct Terms {
    /// Servers that a connected client has used may be restarted.
    pub restarts_used_servers: bool,
    /// Calls that are still running may be cut short.
    pub ends_running_calls: bool,
}

/// The gateway's reply to one request.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Handover {
    /// The gateway is stopping, and has withdrawn the prompts of these tools.
    Begun {
        withdrawn: Vec<String>,
    },
    ServersInUse(Vec<String>),
    CallsRunning(Vec<String>),
}

/// The gateway's side. `None` if the `up` that sent the request has gone.
pub(crate) async fn hand_over(state: &GatewayState, terms: Terms) -> Option<Handover> {
    let in_flight = &state.calls.in_flight;
    let is_quiet = timeout(REQUEST_TIME, in_flight.await_none_running()).await.is_ok();
    if !terms.restarts_used_servers {
        let servers = state.calls.supervisor.servers_in_use().await;
        if !servers.is_empty() {
            return Some(Handover::ServersInUse(servers));
        }
    }
    if !is_quiet && !terms.ends_running_calls {
        return Some(Handover::CallsRunning(in_flight.running()));
    }
    Takeover::is_under_way(&state.context().home).then(|| {
        state.handover_requested.cancel();
        Handover::Begun { withdrawn: in_flight.withdraw_prompts() }
    })
}

/// Keeps clients from starting a gateway until the result is dropped.
pub async fn begin(home: &Home) -> Result<Takeover, Error> {
    poll(RESTORE_TIME, || Takeover::begin(home)).await
}

/// Has a shared gateway end once its running calls have. `report` is told what this waits for.
pub async fn take_over(
    home: &Home,
    shared: &Record,
    restarts_used_servers: bool,
    report: impl Fn(&str),
) -> Result<Claim, Error> {
    let deadline = Instant::now() + WAIT_TIME;
    let mut awaited = Vec::new();
    let withdrawn = loop {
        let terms = Terms { restarts_used_servers, ends_running_calls: Instant::now() >= deadline };
        match control::query(shared, ControlCommand::HandOver(terms)).await {
            Ok(Some(Handover::Begun { withdrawn })) => break withdrawn,
            Ok(Some(Handover::ServersInUse(servers))) => return Err(refusal(servers)),
            Ok(Some(Handover::CallsRunning(tools))) => {
                if tools.iter().any(|tool| !awaited.contains(tool)) {
                    let seconds = deadline.saturating_duration_since(Instant::now()).as_secs();
                    report(&format!(
                        "Waiting up to {seconds} s for the running calls of {} before taking over. \
                         Ctrl-C leaves the gateway as it is.",
                        listed(&tools)
                    ));
                    awaited = tools;
                }
            }
            // The shared gateway has ended by itself meanwhile.
            Ok(None) | Err(_) if Record::open(home).is_none() => break Vec::new(),
            Ok(None) => return Err(Code::IoError.because("the gateway that a client started did not hand over")),
            Err(error) => return Err(error),
        }
    };
    if !withdrawn.is_empty() {
        report(&format!("Withdrew the prompts of {}, which were waiting for an answer.", listed(&withdrawn)));
    }
    report("Taking over from the gateway that a client started, and waiting for its servers to stop.");
    poll(STOP_TIME, || Claim::take(home)).await
}

fn refusal(servers: Vec<String>) -> Error {
    Code::IoError
        .because(format!(
            "a connected MCP client has used {}, which would restart and lose any state if this `up` took over",
            listed(&servers)
        ))
        .hint("The client's gateway is running, and commands can use it. To take over all the same, add --take-over.")
        .with(IN_USE_KEY, servers)
}

/// Whether [`take_over`] has failed only because it was not to restart servers that are in use.
pub fn needs_consent(error: &Error) -> bool {
    error.details.contains_key(IN_USE_KEY)
}

fn listed(names: &[String]) -> String {
    let shown = Vec::from_iter(names.iter().take(SHOWN_NAMES).map(|name| text::line(name))).join(", ");
    match names.len().saturating_sub(SHOWN_NAMES) {
        0 => shown,
        rest => format!("{shown} and {rest} more"),
    }
}
