//! `up` and `serve`, and the gateway's `key` and `logs`.

use std::{env, ffi::OsString, pin::pin, sync::Arc};

use serde::de::IgnoredAny;

use super::{
    args::Up,
    exit::{Exit, Result, interruption},
    output,
    session::Session,
};
use crate::{
    child::BEHIND_GATEWAY,
    daemon::{Gateway, Launcher, shared},
    error::Fault,
    http::server::listen,
    invoke::Invoker,
    mcp,
    os::{ancestors, keeper, process::CAN_FORK},
    page::Page,
    seam::{self, Engine},
    store::{Claim, Home, Log, Record, keys::gateway_key},
    text,
    tool::{
        Privilege,
        request::{InstallRuntime, ListServers},
    },
};

fn already_running(home: &Home) -> Exit {
    let place = Record::of_running(home).map(|record| format!(" at {}", record.url)).unwrap_or_default();
    let fault = Fault::new("io_error", format!("a gateway is already running for this home folder{place}"));
    fault.hint("Use that one, stop it with `mcpo-tools down`, or give this one another --home.").into()
}

/// `up --detach`.
pub async fn detach(home: &Home, up: &Up) -> Result {
    if !up.shared && Record::of_running(home).is_some() {
        return Err(already_running(home));
    }
    let arguments: Vec<OsString> = env::args_os().skip(1).chain(["--detached".into()]).collect();
    let Record { url, config, .. } = shared::start_detached(home, arguments).await?;
    output::line(format!("Serving {} at {url} in the background. `mcpo-tools down` stops it.", config.display()))
}

/// A mistyped or broken config does not stop a gateway, and one in the background says so only in its log.
pub async fn remark_on_config(session: &Session) -> Result {
    match session.call(ListServers { probe_openapi: Some(false) }).await.read::<IgnoredAny>() {
        Err(fault) => output::remark("warning", &format!("no server will start: {}", fault.message)),
        Ok(_) if session.invoker.target().config.is_some_and(|path| !path.exists()) => {
            output::remark("note", "That file does not exist yet. `mcpo-tools add` creates it.");
        }
        Ok(_) => {}
    }
    Ok(())
}

pub async fn up(session: &Session, up: &Up) -> Result {
    let home = &session.invoker.home;
    let mut interrupted = pin!(interruption()?);
    let starting = async {
        match if up.shared { shared::contend(home).await? } else { Claim::take(home)? } {
            Some(claim) => start_announced(session, claim, up).await.map(Some),
            None if up.shared => Ok(None),
            None => Err(already_running(home)),
        }
    };
    let started = tokio::select! {
        gateway = starting => gateway?,
        () = &mut interrupted => return Err(Exit::Interrupted),
    };
    let Some(gateway) = started else { return Ok(()) };
    let _lease = tokio::select! {
        () = interrupted => None,
        () = gateway.dismissed.cancelled() => None,
        lease = shared::await_desertion(home), if up.shared => lease,
        never = shared::trim_log(home), if up.detached => match never {},
    };
    // A second signal skips the wait. The processes end by themselves once this one has.
    tokio::select! {
        () = gateway.stop() => Ok(()),
        () = interruption()? => Err(Exit::Interrupted),
    }
}

pub async fn serve(session: &Session, up: bool, http: &mcp::http::Options) -> Result {
    let (invoker, mut privilege, mut up) = (&session.invoker, session.caller.privilege, up);
    if is_behind_gateway() {
        // Any caller of that gateway would get the gated tools, and a share in it would keep it alive for ever.
        output::remark("warning", "a gateway has started this `serve`, so --grant and --up are ignored");
        (privilege, up) = (Privilege::None, false);
    }
    if up && invoker.settings.base_url.is_some() {
        return Err(Fault::usage("--up runs a gateway of its own, but a base URL names another").into());
    }
    let membership = up.then(|| Arc::new(shared::Membership::new(&invoker.settings, &invoker.home, privilege)));
    let server = mcp::Server { invoker: invoker.clone(), privilege, membership: membership.clone() };
    let serving = async {
        match &http.http {
            Some(address) => mcp::http::serve(server, address, http).await,
            None => mcp::stdio::serve(server).await,
        }
    };
    // The client's handshake does not wait for the gateway.
    tokio::select! {
        biased;
        () = interruption()? => Ok(()),
        Err(fault) = join(membership.as_deref(), invoker) => Err(fault.into()),
        outcome = serving => outcome.map_err(Exit::from),
    }
}

/// A launcher may have cleared the variable, and plain mcpo never sets it.
fn is_behind_gateway() -> bool {
    let is_gateway = |words: Vec<String>| match words.as_slice() {
        [first, second, ..] if first == "mcpo-tools" && second == keeper::FLAG => true,
        words => words.iter().take(2).any(|word| word.rsplit('/').next() == Some("mcpo")),
    };
    env::var_os(BEHIND_GATEWAY).is_some() || ancestors::command_lines().any(is_gateway)
}

async fn join(membership: Option<&shared::Membership>, invoker: &Invoker) -> std::result::Result<(), Fault> {
    let Some(membership) = membership else { return Ok(()) };
    membership.join().await?;
    match invoker.target().gateway {
        Some(seam::Gateway::OtherConfig(path)) => {
            let fault = Fault::new("io_error", format!("this home folder's gateway serves another config, {path}"));
            Err(fault.hint("Use that config, or give this one another --home."))
        }
        _ => Ok(()),
    }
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

pub fn launcher(invoker: &Invoker) -> Result<Launcher> {
    Ok(Launcher::new(&invoker.settings, invoker.runtime.clone(), invoker.component.clone(), invoker.home.clone())?)
}

pub async fn start_gateway(session: &Session, claim: Claim, host: &str, port: u16, root_path: &str) -> Result<Gateway> {
    let (listener, address) =
        listen(host, port).await.map_err(|fault| fault.hint("Choose another --port, or 0 for a free one."))?;
    let mut gateway = Gateway::start(launcher(&session.invoker)?, claim, address, root_path)?;
    let page = Arc::new(Page::new(&gateway, session.invoker.clone(), session.caller.privilege));
    gateway.serve(listener, move |request| page.clone().handle(request));
    Ok(gateway)
}

async fn start_announced(session: &Session, claim: Claim, up: &Up) -> Result<Gateway> {
    // First, since whoever sees the port open expects other commands to find the gateway.
    if session.invoker.settings.engine() == Engine::Mcpo {
        require_mcpo(session).await?;
    }
    let gateway = start_gateway(session, claim, &up.host, up.port, &up.root_path).await?;
    tracing::info!(
        "Serving {} at {} (`mcpo-tools key` prints the API key, and `mcpo-tools open` opens its page)",
        gateway.config.display(),
        gateway.url
    );
    Ok(gateway)
}

/// Installs mcpo if it is missing and the privilege allows.
async fn require_mcpo(session: &Session) -> Result {
    if !CAN_FORK {
        let hint = "Use the built-in engine, or start mcpo yourself and set MCPO_BASE_URL to it.";
        return Err(Fault::usage("`up` cannot run mcpo on this system").hint(hint).into());
    }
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
