//! Keeps a client told of what its server announces, across that server's restarts.

use std::{collections::BTreeSet, convert::Infallible, sync::Arc, time::Duration};

use mcpo_tools_protocol::{
    event::{Event, EventSender, Notification},
    raw_object::RawObject,
    rpc::LOG_MESSAGE,
};
use tokio::{
    sync::{broadcast::error::RecvError, watch},
    time::timeout,
};

use super::exchange::Exchange;
use crate::{
    calls::request::Caller,
    servers::instance::{Instance, State},
    users::user::User,
};

/// How often it looks for an instance while its client has none.
const POLL: Duration = Duration::from_millis(500);
const RENEWAL_TIME: Duration = Duration::from_secs(10);

/// What a client wants to hear, and what it has told its server.
#[derive(Clone)]
pub struct Interests {
    /// The caller's project changes when the client's roots do.
    pub caller: Caller,
    /// Such as `tools`.
    pub lists: Vec<&'static str>,
    pub uris: BTreeSet<String>,
    pub log_level: Option<String>,
    pub takes_logs: bool,
}

pub struct Follower {
    pub exchange: Exchange,
    pub interests: watch::Receiver<Interests>,
    pub events: EventSender,
}

impl Follower {
    pub async fn run(mut self) -> Infallible {
        let mut connection = None;
        loop {
            let Interests { caller, uris, .. } = self.interests.borrow_and_update().clone();
            self.exchange.caller = caller;
            match self.instance(!uris.is_empty()).await {
                Some(instance) => self.follow(&instance, &mut connection).await,
                None => drop(timeout(POLL, self.interests.changed()).await),
            }
        }
    }

    /// Only a subscription is a reason to start one.
    async fn instance(&self, may_start: bool) -> Option<Arc<Instance>> {
        let Exchange { calls, caller, server } = &self.exchange;
        let entry = calls.supervisor.resolve(caller, server).await.ok()?.entry;
        if may_start { entry.instance_for(caller).ok() } else { entry.existing_for(caller) }
    }

    /// Returns once the client may have another instance. `connection` is the last one that it knows of.
    async fn follow(&mut self, instance: &Instance, connection: &mut Option<u64>) {
        let mut announced = instance.event_router.announcements.subscribe();
        let mut states = instance.state.subscribe();
        let mut subscription = instance.event_router.subscribe();
        loop {
            let interests = self.interests.borrow_and_update().clone();
            let state = states.borrow_and_update().clone();
            if matches!(state, State::Stopped) || interests.caller.project != self.exchange.caller.project {
                return;
            }
            subscription.change(interests.uris.clone());
            let _in_use = (!interests.uris.is_empty()).then(|| instance.begin_use());
            if matches!(state, State::Ready(..))
                && connection
                    .replace(instance.connection_number())
                    .is_some_and(|old| old != instance.connection_number())
            {
                let _ = timeout(RENEWAL_TIME, self.renew(&interests)).await;
                self.announce_lists(&interests).await;
            }
            drop(state);
            loop {
                tokio::select! {
                    _ = states.changed() => break,
                    Ok(()) = self.interests.changed() => break,
                    announcement = announced.recv() => match announcement {
                        Ok(notification) if is_wanted(&notification, &interests, instance) => self.tell(notification).await,
                        Err(RecvError::Lagged(_)) => self.announce_lists(&interests).await,
                        Ok(_) | Err(RecvError::Closed) => {}
                    },
                }
            }
        }
    }

    async fn renew(&self, interests: &Interests) {
        if let Some(level) = &interests.log_level {
            let _ = self.exchange.ask("logging/setLevel", Some(("level", level))).await;
        }
        for uri in &interests.uris {
            let _ = self.exchange.ask("resources/subscribe", Some(("uri", uri))).await;
        }
    }

    async fn announce_lists(&self, interests: &Interests) {
        for list in &interests.lists {
            let method = format!("notifications/{list}/list_changed");
            self.tell(Notification { server: self.exchange.server.clone(), method, params: None }).await;
        }
    }

    async fn tell(&self, notification: Notification) {
        let _ = self.events.send(Event::Notification(notification)).await;
    }
}

fn is_wanted(Notification { method, params, .. }: &Notification, interests: &Interests, instance: &Instance) -> bool {
    let uri = || RawObject::parse(params.as_ref()?)?.get::<String>("uri");
    match method.split('/').collect::<Vec<_>>()[..] {
        ["notifications", list, "list_changed"] => interests.lists.contains(&list),
        // An update may be about a part of the resource that was subscribed to.
        ["notifications", "resources", "updated"] => uri().is_some_and(|uri| {
            interests.uris.iter().any(|own| {
                uri.strip_prefix(own).is_some_and(|rest| rest.is_empty() || rest.starts_with('/') || own.ends_with('/'))
            })
        }),
        // A shared server's log may tell of anyone's calls.
        _ if method == LOG_MESSAGE => {
            interests.takes_logs && (interests.caller.user == User::Owner || instance.placement.key.user.is_some())
        }
        _ => false,
    }
}
