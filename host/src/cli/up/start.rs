//! Starts a gateway, alone or in place of one that a client has started.

use std::{collections::BTreeMap, env, future::pending, pin::pin};

use futures::FutureExt;
use mcpo_tools_gateway::{Gateway, GatewayContext, Listen, Stop, detached, page, shared, takeover};
use mcpo_tools_http::{allowed::Allowed, server::listen, tls};
use mcpo_tools_os::{child::SECRET_VARIABLES, files::same_file, process::CAN_FORK};
use mcpo_tools_runtime::{
    internal::Engine,
    invoke::Invoker,
    settings::Settings,
    tool::request::{InstallRuntime, ListServers},
};
use mcpo_tools_shared::{Code, Error, defaults};
use mcpo_tools_store::{Claim, ConfigCopy, Home, Record};
use serde::{Deserialize, de::IgnoredAny};

use super::only_server::OnlyServer;
use crate::cli::{
    exit::{Exit, Result, interruption},
    input, output,
    session::Session,
    terminal,
    up_flags::Up,
};

const PORT_HINT: &str = "Choose another --port or gateway.port, or 0 for a free one.";

fn already_running(home: &Home) -> Exit {
    let place = Record::of_running(home).ok().flatten().map(|record| format!(" at {}", record.url)).unwrap_or_default();
    let error = Code::IoError.because(format!("a gateway is already running for this home folder{place}"));
    error.hint("Use that one, stop it with `mcpo-tools down`, or give this one another --home.").into()
}

/// `up --detach`.
pub async fn detach(home: &Home, up: &Up) -> Result {
    if !up.shared && Record::of_running(home)?.is_some_and(|record| record.shared.is_none()) {
        return Err(already_running(home));
    }
    let record = with_consent(async |consented| start_detached(home, up, consented).await).await?;
    output::line(format!(
        "Serving {} at {url} in the background. `mcpo-tools down` stops it.",
        record.config.display(),
        url = record.shown_url()
    ))
}

/// `consented` adds --take-over to this command's arguments.
async fn start_detached(home: &Home, up: &Up, consented: bool) -> Result<Record> {
    let added = ["--detached"].into_iter().chain(consented.then_some("--take-over"));
    let arguments = env::args_os().skip(1).chain(added.map(Into::into)).collect();
    let is_wanted = |record: &Record| up.shared || record.shared.is_none();
    let show = |note: &str| output::remark("note", note);
    // Other clients may be waiting for a shared gateway, so that one starts whatever becomes of this process.
    let interrupted = if up.shared { pending().boxed_local() } else { interruption()?.boxed_local() };
    detached::start(home, arguments, is_wanted, show, interrupted).await?.ok_or(Exit::Interrupted)
}

/// If `attempt` would restart servers that are in use, asks on a terminal, and then tries it again with `true`. Nothing
/// is locked while the user thinks.
async fn with_consent<T>(attempt: impl AsyncFn(bool) -> Result<T>) -> Result<T> {
    let refusal = match attempt(false).await {
        Err(Exit::Error(error)) if takeover::needs_consent(&error) && terminal::has_person() => error,
        outcome => return outcome,
    };
    output::remark("warning", &refusal.message);
    let is_confirmed = tokio::select! {
        answer = input::confirm("Take over?".into()) => answer?,
        () = interruption()? => return Err(Exit::Interrupted),
    };
    if !is_confirmed {
        return Err(Code::IoError.because("the gateway that a client started was left as it is").into());
    }
    attempt(true).await
}

/// A mistyped or broken config does not stop a gateway, and one in the background says so only in its log.
pub async fn remark_on_config(session: &Session) -> Result {
    #[derive(Deserialize)]
    struct Listing {
        not_applied: Option<String>,
    }
    match session.call(ListServers { probe_openapi: Some(false) }).await.read::<Listing>() {
        Err(Error { message: cause, .. }) | Ok(Listing { not_applied: Some(cause) }) => {
            output::remark("warning", &format!("no server will start: {cause}"));
        }
        Ok(_) if session.invoker.target().config.is_some_and(|path| !path.exists()) => {
            output::remark("note", "That file does not exist yet. `mcpo-tools add` creates it.");
        }
        Ok(_) => {}
    }
    Ok(())
}

pub async fn up(session: &Session, up: &Up) -> Result {
    let mut interrupted = pin!(interruption()?);
    let only_server = OnlyServer::of(up)?;
    let attempt = async |consented: bool| {
        let mut up = up.clone();
        up.take_over |= consented;
        start(session, &up, only_server.as_ref()).await
    };
    let started = tokio::select! {
        gateway = with_consent(attempt) => gateway?,
        () = &mut interrupted => return Err(Exit::Interrupted),
    };
    let Some(mut gateway) = started else { return Ok(()) };
    tracing::info!(
        "Serving {} at {} (`mcpo-tools key` prints the API key, and `mcpo-tools open` opens its page)",
        only_server.as_ref().map_or(gateway.record.config.to_string_lossy(), |_| "one server".into()),
        gateway.record.shown_url()
    );
    let cause = tokio::select! {
        () = interrupted => Stop::Requested,
        cause = gateway.await_stop() => cause,
        never = detached::trim_log(&session.invoker.home), if up.detached => match never {},
    };
    // A second signal skips the wait. The processes end by themselves once this one has.
    tokio::select! {
        () = gateway.stop(cause, session.invoker.settings.drain) => Ok(()),
        () = interruption()? => Err(Exit::Interrupted),
    }
}

/// `None` for a shared gateway that is not needed, since another has got there first.
pub async fn start(session: &Session, up: &Up, only_server: Option<&OnlyServer>) -> Result<Option<Gateway>> {
    let invoker = &session.invoker;
    let home = &session.invoker.home;
    let running = if only_server.is_none() { Record::of_running(home)? } else { None };
    let inherited = running.as_ref().and_then(|record| record.shared.clone()).filter(|_| !up.shared);
    let settings = invoker.settings.or_variables(inherited.as_ref().unwrap_or(&BTreeMap::new()))?;
    let config = only_server.map(|server| server.config.clone()).or(settings.config_path.clone());
    if let Some(database) = &home.database {
        database.open_for_gateway()?;
    }
    let mut context = context_with(invoker, &settings.with_config(config)).await?;
    context.added_variables = added_variables(invoker, up).await?;
    let tls = up
        .ssl_certfile
        .as_ref()
        .map(|chain| tls::acceptor(chain, up.ssl_keyfile.as_ref().unwrap_or(chain)))
        .transpose()?;
    let predecessor = match running {
        None => None,
        Some(_) if up.shared => return Ok(None),
        Some(record) if inherited.is_some() && same_file(&record.config, &context.config) => Some(record),
        Some(_) => return Err(already_running(home)),
    };
    // All that can fail comes first: a gateway that is running stays, and whoever sees the port open finds the record.
    let configured_port = configure(invoker, &context).await?;
    let port = up.port.or(configured_port).unwrap_or(if up.shared { 0 } else { defaults::PORT });
    if settings.engine() == Engine::Mcpo {
        require_mcpo(session).await?;
    }
    invoker.component.load_per_call().await?;
    let bind = async || listen(&up.host, port).await.map_err(|error| error.hint(PORT_HINT));
    let mut bound = None;
    let mut takeover_lock = None;
    let claim = match predecessor {
        Some(predecessor) => {
            if !predecessor.shown_url().ends_with(&format!(":{port}")) {
                bound = Some(bind().await?);
            }
            takeover_lock = Some(takeover::begin(home).await?);
            let report = |note: &str| {
                tracing::info!("{note}");
                if up.detached {
                    detached::report_progress(note);
                }
            };
            Some(takeover::take_over(home, &predecessor, up.take_over, report).await?)
        }
        None if up.shared => match shared::claim_or_yield(home).await? {
            Some(claim) => Some(claim),
            None => return Ok(None),
        },
        None if only_server.is_some() => None,
        None => Some(Claim::take(home)?.ok_or_else(|| already_running(home))?),
    };
    let (listener, _) = match bound {
        Some(bound) => bound,
        None => bind().await?,
    };
    let own_variables = settings.inherited_variables().into_iter().map(|(name, value)| (name.into(), value));
    let shared = up.shared.then(|| own_variables.collect());
    let own_listener =
        if tls.is_some() || only_server.is_some() { Some(listen("127.0.0.1", 0).await?.0) } else { None };
    let presentation = up.presentation(only_server.map(|server| server.name.clone()));
    let allowed = Allowed::new(up.allow_host.clone(), up.allow_origin.clone());
    let has_taken_over = takeover_lock.is_some();
    let listen = Listen { listener, tls, own_listener, presentation, shared, allowed, has_taken_over };
    let with_page = |state: &_, routes| page::router(state, invoker.clone(), session.options.privilege, routes);
    Ok(Some(Gateway::start(context, claim, listen, with_page)?))
}

/// As in mcpo, the file replaces a variable of `--env`, and none that is set otherwise.
async fn added_variables(invoker: &Invoker, up: &Up) -> Result<Vec<(String, String)>> {
    let mut variables = Vec::new();
    if let Some(path) = &up.env_path {
        let content = ConfigCopy::read(path).map_err(Error::usage)?;
        let content = content.ok_or_else(|| Error::usage(format!("there is no {}", path.display())))?;
        variables = invoker.component.read_env_file(&content.bytes).await?;
        for (name, value) in &mut variables {
            if let Some(set) = env::var_os(name) {
                *value = set.to_string_lossy().into();
            }
        }
        // Servers get none of our own settings from our environment.
        variables.retain(|(name, _)| !name.starts_with("MCPO_") || env::var_os(name).is_none());
    }
    variables.retain(|(name, _)| !SECRET_VARIABLES.contains(&name.as_str()));
    let flag = |pair: &String| pair.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()));
    let flags: Option<Vec<_>> = up.env.iter().map(flag).collect();
    Ok([flags.ok_or_else(|| Error::usage("--env takes NAME=VALUE"))?, variables].concat())
}

/// For a command that starts or signs in to a server by itself, with the config that the running gateway has.
pub async fn context(session: &Session) -> Result<GatewayContext> {
    let config_path = session.invoker.target().config;
    context_with(&session.invoker, &session.invoker.settings.with_config(config_path)).await
}

async fn context_with(invoker: &Invoker, settings: &Settings) -> Result<GatewayContext> {
    Ok(GatewayContext::new(settings, invoker.runtime.clone(), invoker.component.clone(), invoker.home.clone()).await?)
}

/// Gives the launcher the config's `gateway` section, and returns its port.
async fn configure(invoker: &Invoker, context: &GatewayContext) -> Result<Option<u16>> {
    let config = ConfigCopy::read(&context.config).ok().flatten().map(|file| file.bytes).unwrap_or_default();
    let hint = format!("Correct {}.", context.config.display());
    let section = invoker.component.read_settings(&config).await.map_err(|error| error.hint(&hint))?;
    let port = section.port;
    context.configure(section).map_err(|error| error.hint(hint))?;
    Ok(port)
}

/// Installs mcpo if it is missing and the privilege allows.
async fn require_mcpo(session: &Session) -> Result {
    if !CAN_FORK {
        let hint = "Use the built-in engine, or start mcpo yourself and set MCPO_BASE_URL to it.";
        return Err(Error::usage("`up` cannot run mcpo on this system").hint(hint).into());
    }
    if session.invoker.runtime.python().mcpo_version().await.is_some() {
        return Ok(());
    }
    if !session.options.privilege.opens_gate() {
        let hint = "Run `mcpo-tools install --grant unsandboxed-exec`, or add that flag here.";
        return Err(Code::Forbidden.because("mcpo is not installed").hint(hint).into());
    }
    session.call(InstallRuntime::default()).await.read::<IgnoredAny>()?;
    Ok(())
}
