//! `open`, `down` and `restart`.

use std::time::Duration;

use serde_json::Value;
use tokio::time::{sleep, timeout};
use url::form_urlencoded::Serializer;

use super::{
    browse::state_of,
    exit::{Exit, Result},
    manage::remarks,
    output,
    session::{Session, print_json},
};
use crate::{
    daemon::control::{self, Order},
    error::Fault,
    os::desktop::open_in_browser,
    store::{Claim, Home, Record, keys::new_key},
    text,
    tool::request::GetServer,
};

/// Calls in flight get 10 s, and then their servers get a few to end.
const STOP_TIME: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(10);
const DEFAULT_WAIT_SECONDS: f64 = 30.0;

pub async fn open(home: &Home, server: Option<&str>, no_browser: bool) -> Result {
    let gateway = Record::of_running(home).ok_or_else(|| {
        Fault::new("mcpo_base_url_not_configured", "no gateway is running for this home folder")
            .hint("Start one with `mcpo-tools up --detach`.")
    })?;
    let ticket = new_key().map_err(Fault::internal)?;
    if !control::send(&gateway, Order::Expect(&ticket)).await? {
        let fault = Fault::new("http_error", format!("the gateway at {} has no page", gateway.url));
        return Err(fault
            .hint("It is of an older release. Stop it with `mcpo-tools down`, and start it again.")
            .into());
    }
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
    let Some(gateway) = Record::of_running(home) else { return output::line("No gateway is running.") };
    // It may end before its answer is on the way.
    let ordered = control::send(&gateway, Order::Stop).await;
    let is_running = || Record::of_running(home).map(|record| record.control == gateway.control);
    if is_running() == Some(true) {
        ordered?;
    }
    let ended = async {
        // Another record means that a client has started the next one already.
        while is_running().unwrap_or_else(|| matches!(Claim::take(home), Ok(None))) {
            sleep(POLL).await;
        }
    };
    timeout(STOP_TIME, ended)
        .await
        .map_err(|_| Fault::new("io_error", format!("the gateway has not ended within {STOP_TIME:?}")))?;
    output::line(format!("Stopped the gateway at {}", gateway.url))
}

/// This home folder's gateway, if it is the one that the settings lead to.
pub fn own_gateway(session: &Session) -> Option<Record> {
    let url = session.invoker.target().base_url?;
    Record::of_running(&session.invoker.home).filter(|record| record.url == url.trim_end_matches('/'))
}

pub async fn restart(session: &Session, server: &str) -> Result {
    let Some(gateway) = own_gateway(session) else {
        let fault =
            Fault::new("mcpo_base_url_not_configured", "no `mcpo-tools up` of this home folder runs that config");
        return Err(fault
            .hint("Start one with `mcpo-tools up --detach`. Any other gateway has to be restarted where it runs.")
            .into());
    };
    let is_known = control::send(&gateway, Order::Restart(server)).await?;
    let wait = session.invoker.settings.edit_wait.map_or(DEFAULT_WAIT_SECONDS, |wait| wait.as_secs_f64());
    let outcome = session.call(GetServer { server_name: server.into(), wait_seconds: is_known.then_some(wait) }).await;
    if session.json {
        print_json(&outcome)?;
    }
    let report: Value = outcome.read()?;
    if !session.json {
        output::line(format!("{}: {}", text::line(server), state_of(&report)))?;
        remarks(&report);
    }
    if ["ready", "starting"].iter().any(|state| report["state"] == *state) { Ok(()) } else { Err(Exit::Failed) }
}
