//! `up`.

use std::{collections::BTreeMap, env, ffi::OsString, pin::pin};

use serde::de::IgnoredAny;

use super::{
    args::Up,
    exit::{Exit, Result, interruption},
    output,
    session::Session,
};
use crate::{
    common::defaults,
    daemon::{Gateway, Launcher, Listen, Stop, detached, shared},
    error::{Code, Fault},
    http::server::listen,
    invoke::Invoker,
    os::{files::same_file, process::CAN_FORK},
    page,
    seam::Engine,
    settings::Settings,
    store::{Claim, ConfigCopy, Home, Record},
    tool::request::{InstallRuntime, ListServers},
};

const PORT_HINT: &str = "Choose another --port or gateway.port, or 0 for a free one.";

fn already_running(home: &Home) -> Exit {
    let place = Record::of_running(home).map(|record| format!(" at {}", record.url)).unwrap_or_default();
    let fault = Fault::new(Code::IoError, format!("a gateway is already running for this home folder{place}"));
    fault.hint("Use that one, stop it with `mcpo-tools down`, or give this one another --home.").into()
}

/// `up --detach`.
pub async fn detach(home: &Home, up: &Up) -> Result {
    if !up.shared && Record::of_running(home).is_some_and(|record| record.shared.is_none()) {
        return Err(already_running(home));
    }
    let arguments: Vec<OsString> = env::args_os().skip(1).chain(["--detached".into()]).collect();
    let Record { url, config, .. } =
        detached::start(home, arguments, |record| up.shared || record.shared.is_none()).await?;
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
    let mut interrupted = pin!(interruption()?);
    let started = tokio::select! {
        gateway = start(session, up) => gateway?,
        () = &mut interrupted => return Err(Exit::Interrupted),
    };
    let Some(mut gateway) = started else { return Ok(()) };
    tracing::info!(
        "Serving {} at {} (`mcpo-tools key` prints the API key, and `mcpo-tools open` opens its page)",
        gateway.record.config.display(),
        gateway.record.url
    );
    let cause = tokio::select! {
        () = interrupted => Stop::Requested,
        cause = gateway.await_stop() => cause,
        never = detached::trim_log(&session.invoker.home), if up.detached => match never {},
    };
    // A second signal skips the wait. The processes end by themselves once this one has.
    tokio::select! {
        () = gateway.stop(cause) => Ok(()),
        () = interruption()? => Err(Exit::Interrupted),
    }
}

/// `None` for a shared gateway that is not needed, since another has got there first.
pub async fn start(session: &Session, up: &Up) -> Result<Option<Gateway>> {
    let (invoker, home) = (&session.invoker, &session.invoker.home);
    let running = Record::of_running(home);
    let inherited = running.as_ref().and_then(|record| record.shared.clone()).filter(|_| !up.shared);
    let settings =
        invoker.settings.or_variables(inherited.as_ref().unwrap_or(&BTreeMap::new())).map_err(Fault::usage)?;
    let launcher = launcher_with(invoker, &settings)?;
    let predecessor = match running {
        None => None,
        Some(_) if up.shared => return Ok(None),
        Some(record) if inherited.is_some() && same_file(&record.config, &launcher.config) => Some(record),
        Some(_) => return Err(already_running(home)),
    };
    // All that can fail comes first: a gateway that is running stays, and whoever sees the port open finds the record.
    let configured_port = configure(invoker, &launcher).await?;
    let port = up.port.or(configured_port).unwrap_or(if up.shared { 0 } else { defaults::PORT });
    if settings.engine() == Engine::Mcpo {
        require_mcpo(session).await?;
    }
    let bind = async || listen(&up.host, port).await.map_err(|fault| fault.hint(PORT_HINT));
    let (mut bound, mut takeover) = (None, None);
    let claim = match predecessor {
        Some(predecessor) => {
            if !predecessor.url.ends_with(&format!(":{port}")) {
                bound = Some(bind().await?);
            }
            takeover = Some(shared::begin_takeover(home).await?);
            tracing::info!("Taking over from the gateway that a client started, once its calls have ended");
            shared::take_over(home, &predecessor).await?
        }
        None if up.shared => match shared::claim_or_yield(home).await? {
            Some(claim) => claim,
            None => return Ok(None),
        },
        None => Claim::take(home)?.ok_or_else(|| already_running(home))?,
    };
    let (listener, address) = match bound {
        Some(bound) => bound,
        None => bind().await?,
    };
    let own_variables = settings.inherited_variables().into_iter().map(|(name, value)| (name.into(), value));
    let shared = up.shared.then(|| own_variables.collect());
    let mut gateway = Gateway::start(
        launcher,
        claim,
        Listen {
            address,
            root_path: &up.root_path,
            shared,
            allowed: up.allowed.clone(),
            has_taken_over: takeover.is_some(),
        },
    )?;
    gateway.serve(listener, page::router(&gateway, invoker.clone(), session.options.privilege));
    Ok(Some(gateway))
}

/// For a command that starts or signs in to a server by itself, with the config that the running gateway has.
pub fn launcher(session: &Session) -> Result<Launcher> {
    let config_path = session.invoker.target().config;
    launcher_with(&session.invoker, &session.invoker.settings.with_config(config_path))
}

fn launcher_with(invoker: &Invoker, settings: &Settings) -> Result<Launcher> {
    Ok(Launcher::new(settings, invoker.runtime.clone(), invoker.component.clone(), invoker.home.clone())?)
}

/// Gives the launcher the config's `gateway` section, and returns its port.
async fn configure(invoker: &Invoker, launcher: &Launcher) -> Result<Option<u16>> {
    let config = ConfigCopy::read(&launcher.config).ok().flatten().map(|file| file.bytes).unwrap_or_default();
    let hint = format!("Correct {}.", launcher.config.display());
    let section = invoker.component.read_settings(&config).await.map_err(|fault| fault.hint(&hint))?;
    let port = section.port;
    launcher.configure(section).map_err(|reason| Fault::usage(reason).hint(hint))?;
    Ok(port)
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
    if !session.options.privilege.opens_gate() {
        let hint = "Run `mcpo-tools install --grant unsandboxed-exec`, or add that flag here.";
        return Err(Fault::new(Code::Forbidden, "mcpo is not installed").hint(hint).into());
    }
    session.call(InstallRuntime::default()).await.read::<IgnoredAny>()?;
    Ok(())
}
