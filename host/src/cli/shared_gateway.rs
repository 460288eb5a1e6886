//! Starts the shared gateway for a command that needs one, so that no one has to run `up` first.

use mcpo_tools_gateway::shared::Membership;
use mcpo_tools_os::files::same_file;
use mcpo_tools_runtime::{invoke::Invoker, tool::Privilege};
use mcpo_tools_store::{Home, LastCommand, Record};

use super::{args::OneShot, exit::Result, gate, session::Session};

/// Keeps the shared gateway running, for as long as it is held and for a while after.
pub struct Visit {
    home: Home,
    _membership: Membership,
}

impl Drop for Visit {
    fn drop(&mut self) {
        LastCommand::note(&self.home);
    }
}

/// `None` if the command needs no gateway, or is about one that someone has to start themselves.
pub async fn visit(session: &Session, command: &OneShot) -> Result<Option<Visit>> {
    let Invoker { settings, home, .. } = &*session.invoker;
    let needs_gateway = match command {
        OneShot::Add(_) => session.options.privilege != Privilege::None || gate::can_ask(session),
        OneShot::Call(_) | OneShot::Run { .. } | OneShot::Open { .. } => true,
        OneShot::Search { .. } | OneShot::Tools { .. } | OneShot::Schema { .. } => true,
        _ => false,
    };
    let has_default_config = settings.config_path.as_ref().is_none_or(|path| same_file(path, &home.config));
    if !needs_gateway || !has_default_config || settings.base_url.is_some() {
        return Ok(None);
    }
    // The command itself reports a gateway of another release.
    if !matches!(Record::of_running(home), Ok(None | Some(Record { shared: Some(_), .. }))) {
        return Ok(None);
    }
    // The gateway outlasts the command, so it does not get the command's grant.
    let membership = Membership::new(settings, home, Privilege::None);
    membership.join().await?;
    Ok(Some(Visit { home: home.clone(), _membership: membership }))
}
