//! `serve`.

use std::{env, sync::Arc};

use futures::future::OptionFuture;

use super::{
    exit::{Exit, Result, interruption},
    output,
    session::Session,
};
use crate::{
    child::BEHIND_GATEWAY,
    client_info::ClientInfo,
    daemon::shared,
    error::{Code, Fault},
    invoke::Invoker,
    mcp,
    os::{ancestors, keeper},
    seam,
    tool::Privilege,
};

pub async fn serve(session: &Session, up: bool, http: &mcp::http::Options) -> Result {
    let (invoker, mut privilege, mut up) = (&session.invoker, session.options.privilege, up);
    if is_behind_gateway() {
        // Any caller of that gateway would get the gated tools, and a share in it would keep it alive for ever.
        output::remark("warning", "a gateway has started this `serve`, so --grant and --up are ignored");
        (privilege, up) = (Privilege::None, false);
    }
    if up && invoker.settings.base_url.is_some() {
        return Err(Fault::usage("--up runs a gateway of its own, but a base URL names another").into());
    }
    let membership = up.then(|| Arc::new(shared::Membership::new(&invoker.settings, &invoker.home, privilege)));
    let client = http.http.is_none().then(|| mcp::ClientSession::new(invoker.clone()).map(Arc::new)).transpose()?;
    if client.is_none() && invoker.settings.project.is_none() {
        // Its callers are elsewhere, so its own folder says nothing of them.
        invoker.introduce(ClientInfo { asks_for_writes: invoker.settings.asks_for_writes(), ..ClientInfo::default() });
    }
    let server =
        mcp::Server { invoker: invoker.clone(), privilege, membership: membership.clone(), client: client.clone() };
    let staying = OptionFuture::from(client.as_ref().map(|client| mcp::presence::hold(invoker, &client.listener)));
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

async fn join(membership: Option<&shared::Membership>, invoker: &Invoker) -> std::result::Result<(), Fault> {
    let Some(membership) = membership else { return Ok(()) };
    membership.join().await?;
    match invoker.target().gateway {
        Some(seam::Gateway::OtherConfig(path)) => {
            let fault = Fault::new(Code::IoError, format!("this home folder's gateway serves another config, {path}"));
            Err(fault.hint("Use that config, or give this one another --home."))
        }
        _ => Ok(()),
    }
}
