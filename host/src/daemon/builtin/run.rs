//! One run of a server on the built-in engine.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use tokio::time::sleep;

use super::{
    bridge::Bridge,
    local::Process,
    publisher::Publisher,
    remote::{Remote, health},
    session::Session,
};
use crate::{
    daemon::{confine, exchange::Ending, launcher::Task},
    os::keeper::Order,
    seam::{self, About, Program},
};

const RESUBSCRIBE_TIME: Duration = Duration::from_secs(5);

enum Transport {
    Local(Process),
    Remote(Box<Remote>),
}

pub struct Run {
    transport: Transport,
    bridge: Option<Arc<Bridge>>,
}

impl Run {
    pub async fn local(task: &Task<'_>, program: &Program) -> Result<Self, String> {
        let order = match &program.confinement {
            Some(confinement) => confine::order(task, program, confinement).await?,
            None => {
                let Program { command, args, env, .. } = program.clone();
                Order { command, args, env, cwd: task.setup.cwd.as_ref().map(Into::into), cell: None }
            }
        };
        match Process::start(task, &order) {
            Ok(process) => Ok(Self { transport: Transport::Local(process), bridge: None }),
            Err(error) => Err(format!("cannot start it: {error}")),
        }
    }

    pub fn remote(task: &Task, remote: &seam::Remote) -> Result<Self, String> {
        Ok(Self { transport: Transport::Remote(Remote::new(task, remote)?.into()), bridge: None })
    }

    pub async fn connect(&mut self, task: &Task<'_>) -> Result<Arc<Bridge>, Ending> {
        let opened = match &mut self.transport {
            Transport::Local(process) => Session::open(process.mailbox.clone()).await,
            Transport::Remote(remote) => remote.open().await,
        };
        let session = opened.map_err(|unopened| unopened.ending)?;
        let introduction = session.peer.server_info.as_ref();
        let about = About {
            name: task.name.into(),
            title: introduction.map(|server| server.name.clone()),
            version: introduction.map(|server| server.version.clone()),
            instructions: session.peer.instructions.clone(),
            disabled_tools: task.setup.disabled_tools.clone(),
            enabled_tools: task.enabled_tools.cloned(),
        };
        let bridge = Arc::new(Bridge::new(session, Publisher::new(task, about), task.memory.clone()).await?);
        Ok(self.bridge.insert(bridge).clone())
    }

    pub async fn ended(&self) -> Ending {
        let Some(Bridge { session, .. }) = self.bridge.as_deref() else { return Ending::failure("it never connected") };
        let attend = async {
            tokio::join!(subscribe(session), health::watch(session));
            std::future::pending().await
        };
        tokio::select! {
            ending = session.mailbox.ended() => ending,
            never = attend => never,
        }
    }

    pub async fn stop(self) {
        match self.transport {
            Transport::Local(process) => process.stop().await,
            Transport::Remote(remote) => remote.close().await,
        }
    }
}

/// A server of the 2026-07-28 revision tells of changes only to a client that has asked.
async fn subscribe(session: &Session) {
    let announces = session.peer.capabilities.tools.as_ref().is_some_and(|tools| tools.list_changed == Some(true));
    if !(announces && session.is_stateless()) {
        return;
    }
    // The request stays open for as long as the server keeps the subscription.
    while !matches!(
        session.ask("subscriptions/listen", r#""notifications":{"toolsListChanged":true}"#).await,
        Ok(Err(_))
    ) {
        sleep(RESUBSCRIBE_TIME).await;
        session.mailbox.tools_changed.store(true, Ordering::Relaxed);
    }
}
