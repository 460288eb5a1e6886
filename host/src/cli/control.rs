//! The commands about a running gateway: `open`, `down`, `restart`, `key` and `logs`.

use std::time::Duration;

use mcpo_tools_gateway::control::{self, ControlCommand};
use mcpo_tools_os::desktop::open_in_browser;
use mcpo_tools_runtime::{invoke::Invoker, tool::request::GetServer};
use mcpo_tools_shared::{Code, Error, defaults, text};
use mcpo_tools_store::{
    Claim, Contact, Home, Log, Record,
    keys::{gateway_key, new_key},
};
use serde_json::Value;
use tokio::time::{sleep, timeout};
use url::form_urlencoded::Serializer;

use super::{
    browse::{show_instances, state_of},
    exit::{Exit, Result},
    manage::remarks,
    output,
    session::{Session, print_json},
};

/// Calls in flight get 10 s, and then their servers get a few to end.
const STOP_TIME: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(10);

pub async fn open(invoker: &Invoker, server: Option<&str>, no_browser: bool) -> Result {
    let gateway = Record::of_running(&invoker.home)?.ok_or_else(|| {
        Code::McpoBaseUrlNotConfigured
            .because("no gateway is running for this home folder")
            .hint("Start one with `mcpo-tools up --detach`.")
    })?;
    let ticket = new_key().map_err(Error::internal)?;
    control::send(&gateway, ControlCommand::Expect { ticket: ticket.clone(), client: invoker.client() }).await?;
    // A browser sends no fragment to anyone.
    let place = server.iter().flat_map(|server| [("view", "tools"), ("server", server)]);
    let fragment = Serializer::new(String::new()).append_pair("ticket", &ticket).extend_pairs(place).finish();
    let address = format!("{}/#{fragment}", gateway.url);
    output::line(&address)?;
    if !no_browser && let Err(error) = open_in_browser(&address) {
        output::remark("note", &format!("No browser could be opened: {error}."));
    }
    output::remark("note", "This address signs in once, within five minutes.");
    Ok(())
}

pub async fn down(home: &Home) -> Result {
    let Some(gateway) = Contact::of_running(home)? else { return output::line("No gateway is running.") };
    // The gateway may exit before it has sent its answer.
    let sent = control::stop(&gateway).await;
    let is_running = || Contact::of_running(home).ok().flatten().map(|running| running == gateway);
    if is_running() == Some(true) {
        sent?;
    }
    let ended = async {
        // Another record means that a client has started the next one already.
        while is_running().unwrap_or_else(|| matches!(Claim::take(home), Ok(None))) {
            sleep(POLL).await;
        }
    };
    timeout(STOP_TIME, ended)
        .await
        .map_err(|_| Code::IoError.because(format!("the gateway has not ended within {STOP_TIME:?}")))?;
    output::line(format!("Stopped the gateway at {}", gateway.url))
}

/// This home folder's gateway, if it is the one that the settings lead to.
pub fn own_gateway(session: &Session) -> Option<Record> {
    let url = session.invoker.target().base_url?;
    Record::of_running(&session.invoker.home).ok()?.filter(|record| record.url == url.trim_end_matches('/'))
}

pub fn require_own_gateway(session: &Session) -> Result<Record> {
    if let Some(mismatch) = session.invoker.target().mismatch {
        return Err(mismatch.into());
    }
    let error = || {
        Code::McpoBaseUrlNotConfigured
            .because("no `mcpo-tools up` of this home folder runs that config")
            .hint("Start one with `mcpo-tools up --detach`. Any other gateway has to be managed where it runs.")
    };
    Ok(own_gateway(session).ok_or_else(error)?)
}

pub fn restart_command(session: &Session, server: &str) -> ControlCommand {
    ControlCommand::Restart { server: server.into(), client: session.invoker.client() }
}

pub async fn restart(session: &Session, server: &str) -> Result {
    let gateway = require_own_gateway(session)?;
    let is_known = control::send(&gateway, restart_command(session, server)).await?;
    let wait = session.invoker.settings.edit_wait.unwrap_or(defaults::START_WAIT).as_secs_f64();
    let outcome = session.call(GetServer { server_name: server.into(), wait_seconds: is_known.then_some(wait) }).await;
    if session.json {
        print_json(&outcome)?;
    }
    let report: Value = outcome.read()?;
    if !session.json {
        output::line(format!("{}: {}", text::line(server), state_of(&report)))?;
        show_instances(&report)?;
        remarks(&report);
    }
    if ["ready", "starting", "idle"].iter().any(|state| report["state"] == *state) { Ok(()) } else { Err(Exit::Failed) }
}

pub async fn key(invoker: &Invoker) -> Result {
    match Record::of_running(&invoker.home)? {
        Some(record) => output::line(record.key),
        None => output::line(gateway_key(&invoker.home, invoker.settings.api_key.as_deref()).await?),
    }
}

pub async fn logs(session: &Session, server: &str) -> Result {
    let Some(log) = Log::new(&session.invoker.home, &session.store_name(server).await).read() else {
        let hint =
            "Logs are kept for the servers that `mcpo-tools up` has started; `mcpo-tools servers` has their names.";
        return Err(Code::ServerNotFound.because(format!("there is no log for {server:?}")).hint(hint).into());
    };
    output::bytes(text::lines(&log).as_bytes())
}
