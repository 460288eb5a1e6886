//! `serve`.

use std::{env, sync::Arc};

use futures::future::OptionFuture;
use mcpo_tools_gateway::shared;
use mcpo_tools_os::{
    ancestors,
    child::BEHIND_GATEWAY,
    keeper,
    project::{real_path, scoped_name},
};
use mcpo_tools_protocol::client_info::ClientInfo;
use mcpo_tools_runtime::{internal, invoke::Invoker, sandbox::CallScope, settings::Settings, tool::Privilege};
use mcpo_tools_shared::{Code, Error};
use mcpo_tools_store::{Home, SavedSpec};

use super::{
    exit::{Exit, Result, interruption},
    output,
    session::Session,
};
use crate::serve;

/// Our instructions have at most this many characters, with the servers' names.
const INSTRUCTION_CHARS: usize = 1500;
const MAX_SAVED_SPECS: usize = 60;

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

/// `serve --server`.
pub async fn serve_one(settings: Settings, home: Home, privilege: Privilege, up: bool, server: &str) -> Result {
    let (_, membership) = membership(&settings, &home, privilege, up)?;
    tokio::select! {
        biased;
        () = interruption()? => Ok(()),
        outcome = serve::stdio_proxy::serve(settings, home, membership, server.into()) => Ok(outcome?),
    }
}

/// The client's handshake does not wait for this home folder's gateway, so its servers' tools are the saved ones.
async fn instructions(session: &Session) -> String {
    let invoker = &session.invoker;
    let own = serve::own_instructions(invoker.settings.allows_scripts());
    let mut target = invoker.target();
    let mut saved = Vec::new();
    if invoker.settings.base_url.is_none() {
        target.base_url = None;
        let here = target.client.project.as_deref().map(|folder| real_path(folder.as_ref()));
        // A project's own come last in the plan, and win.
        for launch in session.plan().await.map(|plan| plan.launches).unwrap_or_default().iter().rev() {
            let project = launch.project_path();
            let is_visible =
                project.as_ref().is_none_or(|project| here.as_ref().is_some_and(|here| here.starts_with(project)));
            if is_visible && saved.len() < MAX_SAVED_SPECS {
                let spec = SavedSpec::latest(&invoker.home, &scoped_name(&launch.name, project.as_deref()));
                saved.extend(spec.map(|spec| (launch.name.clone(), spec)));
            }
        }
    }
    let config = target.config.as_deref().and_then(|config| invoker.component.snapshot(config).ok());
    let scope = CallScope { config: config.as_deref(), ..CallScope::of(&target) };
    let room = (INSTRUCTION_CHARS - own.chars().count()) as u32;
    own + &invoker.component.name_servers(scope, &saved, room).await.unwrap_or_default()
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
        listed_tools: serve::ListedTools::new(invoker.clone()),
        instructions: instructions(session).await.into(),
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
