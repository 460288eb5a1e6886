//! One process or session of a server on the built-in engine.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use mcpo_tools_os::keeper::SpawnSpec;
use mcpo_tools_runtime::internal::{self, About, Program, RestService};
use mcpo_tools_shared::{Code, Error};
use serde_json::{Map, json};
use tokio::time::sleep;

use super::{
    backend::McpBackend,
    handshake::{Capabilities, ListCapability},
    publisher::Publisher,
    remote::{Remote, health},
    rest,
    session::Session,
    stdio::Process,
    tool_list::ToolList,
};
use crate::{
    confine,
    servers::{disconnect::Disconnect, start_context::StartContext},
};

const RESUBSCRIBE_TIME: Duration = Duration::from_secs(5);

static CONNECTIONS: AtomicU64 = AtomicU64::new(0);

enum Transport {
    Local(Process),
    Remote(Box<Remote>),
    Rest(Box<RestService>),
}

pub struct BuiltinConnection {
    transport: Transport,
    backend: Option<Arc<McpBackend>>,
}

impl BuiltinConnection {
    pub async fn local(start: &StartContext<'_>, program: &Program) -> Result<Self, Error> {
        let spec = match &program.confinement {
            Some(confinement) => confine::spawn_spec(start, program, confinement).await?,
            None => {
                let Program { command, args, env, .. } = program.clone();
                let cwd = start.setup.cwd.as_ref().map(Into::into);
                SpawnSpec { command, args, env, cwd, reads_nothing: false, confinement: None }
            }
        };
        match Process::start(start, &spec).await {
            Ok(process) => Ok(Self { transport: Transport::Local(process), backend: None }),
            Err(error) => Err(Code::IoError.because(format!("cannot start it: {error}"))),
        }
    }

    pub fn remote(start: &StartContext, remote: &internal::Remote) -> Result<Self, Error> {
        Ok(Self { transport: Transport::Remote(Remote::new(start, remote)?.into()), backend: None })
    }

    pub fn rest(service: &RestService) -> Self {
        Self { transport: Transport::Rest(service.clone().into()), backend: None }
    }

    pub async fn connect(&mut self, start: &StartContext<'_>) -> Result<Arc<McpBackend>, Disconnect> {
        let version = start.placement.protocol_version();
        let session = match &mut self.transport {
            Transport::Local(process) => {
                Session::open(process.dispatcher.clone(), version).await.map_err(|error| error.disconnect)?
            }
            Transport::Remote(remote) => remote.open().await.map_err(|error| error.disconnect)?,
            Transport::Rest(service) => rest::open(start, service).await?,
        };
        let introduction = session.peer.server_info.as_ref();
        let about = About {
            name: start.name().into(),
            title: introduction.map(|server| server.name.clone()),
            version: introduction.map(|server| server.version.clone()),
            instructions: session.peer.instructions.clone(),
            read_only_tools: start.definition.launch.read_only_tools.clone(),
        };
        let tools = ToolList::fetch(session, Publisher::new(start, about), start.saved_spec.clone()).await?;
        let backend = Arc::new(McpBackend {
            number: CONNECTIONS.fetch_add(1, Ordering::Relaxed),
            tools,
            may_elicit: start.definition.launch.elicitation != Some(false),
            refuses_unknown_arguments: start.context().refuses_unknown_arguments(),
        });
        Ok(self.backend.insert(backend).clone())
    }

    pub async fn ended(&self) -> Disconnect {
        let Some(session) = self.backend.as_deref().map(McpBackend::session) else {
            return Disconnect::failure("it never connected");
        };
        let upkeep = async {
            tokio::join!(subscribe(session), announce_roots(session), health::watch(session));
            std::future::pending().await
        };
        tokio::select! {
            disconnect = session.dispatcher.ended() => disconnect,
            never = upkeep => never,
        }
    }

    pub async fn stop(self) {
        match self.transport {
            Transport::Local(process) => process.stop().await,
            Transport::Remote(remote) => remote.close().await,
            Transport::Rest(_) => {
                let dispatcher = self.backend.as_ref().map(|backend| &backend.session().dispatcher);
                dispatcher
                    .filter(|dispatcher| !dispatcher.has_ended())
                    .inspect(|dispatcher| dispatcher.close("it was stopped", 0));
            }
        }
    }
}

/// A stateless server asks for the roots whenever it needs them.
async fn announce_roots(session: &Session) {
    let mut roots = session.dispatcher.roots.current.clone();
    while !session.is_stateless() && roots.changed().await.is_ok() {
        session.dispatcher.notify("notifications/roots/list_changed", None);
    }
}

/// A server of the 2026-07-28 revision tells of changes only to a client that has asked.
async fn subscribe(session: &Session) {
    let Capabilities { tools, prompts, resources } = &session.peer.capabilities;
    let lists: Map<_, _> = [("tools", tools), ("prompts", prompts), ("resources", resources)]
        .into_iter()
        .filter(|(_, capability)| capability.as_ref().is_some_and(ListCapability::announces_changes))
        .map(|(list, _)| (format!("{list}ListChanged"), true.into()))
        .collect();
    let mut followed = session.dispatcher.event_router.subscriptions.subscribe();
    while session.is_stateless() {
        let mut wanted = lists.clone();
        let uris = Vec::from_iter(followed.borrow_and_update().keys().cloned());
        wanted.extend((!uris.is_empty()).then(|| ("resourceSubscriptions".into(), uris.into())));
        let listening = async {
            // The request stays open for as long as the server keeps the subscription.
            let members = format!(r#""notifications":{}"#, json!(wanted));
            while !wanted.is_empty() && !matches!(session.ask("subscriptions/listen", &members).await, Ok(Err(_))) {
                sleep(RESUBSCRIBE_TIME).await;
                session.dispatcher.note_list_change();
            }
            std::future::pending().await
        };
        tokio::select! {
            () = listening => {}
            _ = followed.changed() => {}
        }
    }
}
