//! `serve`.

use std::{env, sync::Arc};

use futures::future::OptionFuture;
use mcpo_tools_gateway::shared;
use mcpo_tools_os::{ancestors, child::BEHIND_GATEWAY, keeper};
use mcpo_tools_protocol::client_info::ClientInfo;
use mcpo_tools_runtime::{internal, invoke::Invoker, settings::Settings, tool::Privilege};
use mcpo_tools_shared::{Code, Error};
use mcpo_tools_store::Home;

use super::{
    exit::{Exit, Result, interruption},
    output,
    session::Session,
};
use crate::serve::{self, stdio_proxy::Served};

/// The privilege that holds, and with `up` a share in the gateway.
fn membership(
    settings: &Settings,
    home: &Home,
    privilege: Privilege,
    up: bool,
) -> Result<(Privilege, Option<shared::Membership>)> {
    if is_behind_gateway() {
        // Any caller of that gateway would get the gated tools, and a share in it would keep it alive for ever.
        output::remark("warning", "a gateway has started this `serve`, so --grant and --up are ignored");
        return Ok((Privilege::None, None));
    }
    if up && settings.base_url.is_some() {
        return Err(Error::usage("--up runs a gateway of its own, but a base URL names another").into());
    }
    Ok((privilege, up.then(|| shared::Membership::new(settings, home, privilege))))
}

/// `serve --server` and `serve --toolset`.
pub async fn serve_one(settings: Settings, home: Home, privilege: Privilege, up: bool, served: Served) -> Result {
    let (_, membership) = membership(&settings, &home, privilege, up)?;
    tokio::select! {
        biased;
        () = interruption()? => Ok(()),
        outcome = serve::stdio_proxy::serve(settings, home, membership, served) => Ok(outcome?),
    }
}

pub async fn serve(session: &Session, up: bool, http: &serve::http::Options) -> Result {
    let invoker = &session.invoker;
    let (privilege, membership) = membership(&invoker.settings, &invoker.home, session.options.privilege, up)?;
    let membership = membership.map(Arc::new);
    let client = http.http.is_none().then(|| serve::ClientSession::new(invoker.clone()).map(Arc::new)).transpose()?;
    if client.is_none() && invoker.settings.project.is_none() {
        // HTTP callers are elsewhere, so this process's working folder says nothing about their project.
        invoker.introduce(ClientInfo { limits: invoker.settings.limits(), ..ClientInfo::default() });
    }
    let server = serve::Server {
        invoker: invoker.clone(),
        privilege,
        membership: membership.clone(),
        client: client.clone(),
        person: None,
        trace: <_>::default(),
        listed_tools: serve::ListedTools::new(invoker.clone()),
        instructions: serve::instructions(invoker).await.into(),
    };
    let staying = OptionFuture::from(client.as_ref().map(|client| serve::presence::hold(invoker, &client.listener)));
    let serving = async {
        match &http.http {
            Some(address) => serve::http::serve(server, address, http).await,
            None => serve::stdio::serve(server).await,
        }
    };
    // The client's handshake does not wait for the gateway.
    tokio::select! {
        biased;
        () = interruption()? => Ok(()),
        Err(error) = join(membership.as_deref(), invoker) => Err(error.into()),
        Some(never) = staying => match never {},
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

async fn join(membership: Option<&shared::Membership>, invoker: &Invoker) -> std::result::Result<(), Error> {
    let Some(membership) = membership else { return Ok(()) };
    membership.join().await?;
    match invoker.target().gateway {
        Some(internal::Gateway::OtherConfig(path)) => {
            let error = Code::IoError.because(format!("this home folder's gateway serves another config, {path}"));
            Err(error.hint("Use that config, or give this one another --home."))
        }
        _ => Ok(()),
    }
}
