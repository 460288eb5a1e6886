//! `up` and `serve`, and the gateway's `key` and `logs`.

use std::{convert::Infallible, pin::pin, time::Duration};

use serde::de::IgnoredAny;

use super::{
    exit::{Exit, Result, interruption},
    output,
    session::Session,
};
use crate::{
    daemon::{Gateway, Launcher},
    error::Fault,
    http::server::listen,
    invoke::Invoker,
    mcp,
    sandbox::Component,
    seam::{self, Engine},
    store::{Claim, Log, Record, keys::gateway_key},
    text,
    tool::request::InstallRuntime,
};

/// How soon a `serve --up` takes over from a gateway that has ended.
const TAKEOVER_POLL: Duration = Duration::from_millis(200);

pub async fn up(session: &Session, host: &str, port: u16) -> Result {
    let home = &session.invoker.home;
    let mut interrupted = pin!(interruption()?);
    let Some(claim) = Claim::take(home)? else {
        let place = Record::of_running(home).map(|record| format!(" at {}", record.url)).unwrap_or_default();
        let fault = Fault::new("io_error", format!("a gateway is already running for this home folder{place}"));
        return Err(fault.hint("Use that one, or give this one another --home.").into());
    };
    let gateway = tokio::select! {
        gateway = start_announced(session, claim, host, port) => gateway?,
        () = &mut interrupted => return Err(Exit::Interrupted),
    };
    interrupted.await;
    stop(gateway).await
}

pub async fn serve(session: &Session, up: bool, http: &mcp::http::Options) -> Result {
    if up && session.invoker.settings.base_url.is_some() {
        return Err(Fault::usage("--up runs a gateway of its own, but a base URL names another").into());
    }
    let server =
        mcp::Server { invoker: session.invoker.clone(), privilege: session.caller.privilege, awaits_gateway: up };
    let serving = async {
        match &http.http {
            Some(address) => mcp::http::serve(server, address, http).await,
            None => mcp::stdio::serve(server).await,
        }
    };
    let mut gateway = None;
    let outcome = tokio::select! {
        biased;
        () = interruption()? => Ok(()),
        Err(exit) = keep_gateway(session, &mut gateway), if up => Err(exit),
        outcome = serving => outcome.map_err(Exit::from),
    };
    if let Some(gateway) = gateway {
        stop(gateway).await?;
    }
    outcome
}

pub fn key(invoker: &Invoker) -> Result {
    match Record::of_running(&invoker.home) {
        Some(record) => output::line(record.key),
        None => output::line(gateway_key(&invoker.home, invoker.settings.api_key.as_deref())?),
    }
}

pub fn logs(invoker: &Invoker, server: &str) -> Result {
    let Some(log) = Log::new(&invoker.home, server).read() else {
        let hint =
            "Logs are kept for the servers that `mcpo-tools up` has started; `mcpo-tools servers` has their names.";
        return Err(Fault::new("server_not_found", format!("there is no log for {server:?}")).hint(hint).into());
    };
    output::bytes(text::lines(&log).as_bytes())
}

pub async fn start_gateway(invoker: &Invoker, claim: Claim, host: &str, port: u16) -> Result<Gateway> {
    let listener =
        listen(host, port).await.map_err(|fault| fault.hint("Choose another --port, or 0 for a free one."))?;
    // A sandbox of its own, or calls that hold all of one's instances would wait for each other.
    let component = Component::load(&invoker.settings, &invoker.home, true).map_err(Fault::usage)?;
    let launcher =
        Launcher::new(invoker.settings.engine(), invoker.runtime.clone(), component.into(), invoker.home.clone());
    Ok(Gateway::start(launcher, &invoker.settings, claim, listener)?)
}

async fn start_announced(session: &Session, claim: Claim, host: &str, port: u16) -> Result<Gateway> {
    // First, since whoever sees the port open expects other commands to find the gateway.
    if session.invoker.settings.engine() == Engine::Mcpo {
        require_mcpo(session).await?;
    }
    let gateway = start_gateway(&session.invoker, claim, host, port).await?;
    tracing::info!("Serving {} at {} (`mcpo-tools key` prints the API key)", gateway.config.display(), gateway.url);
    Ok(gateway)
}

/// Installs mcpo if it is missing and the privilege allows.
async fn require_mcpo(session: &Session) -> Result {
    if session.invoker.runtime.python().mcpo_version().await.is_some() {
        return Ok(());
    }
    if !session.caller.privilege.opens_gate() {
        let hint = "Run `mcpo-tools install --grant unsandboxed-exec`, or add that flag here.";
        return Err(Fault::new("forbidden", "mcpo is not installed").hint(hint).into());
    }
    session.call(InstallRuntime::default()).await.read::<IgnoredAny>()?;
    Ok(())
}

/// Uses the running gateway for as long as there is one, and then starts its own.
async fn keep_gateway(session: &Session, own: &mut Option<Gateway>) -> Result<Infallible> {
    loop {
        if let Some(claim) = Claim::take(&session.invoker.home)? {
            *own = Some(start_announced(session, claim, "127.0.0.1", 0).await?);
            return std::future::pending().await;
        }
        if let Some(seam::Gateway::OtherConfig(path)) = session.invoker.target().gateway {
            let fault = Fault::new("io_error", format!("this home folder's gateway serves another config, {path}"));
            return Err(fault.hint("Use that config, or give this one another --home.").into());
        }
        tokio::time::sleep(TAKEOVER_POLL).await;
    }
}

/// A second signal skips the wait. The processes end by themselves once this one has.
async fn stop(gateway: Gateway) -> Result {
    tokio::select! {
        () = gateway.stop() => Ok(()),
        () = interruption()? => Err(Exit::Interrupted),
    }
}
