//! Who gets an instance's questions and notifications.
//!
//! On stdio, under the session-based protocol versions, a server's request names no call. The request is attributed to
//! a caller only if all calls in flight are that caller's. So once an instance has sent a request, different callers
//! take turns on it.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use mcpo_tools_protocol::{
    client_info::Abilities,
    event::{Answer, Event, INPUT_TIME, InputRequest, Notification},
};
use mcpo_tools_runtime::internal::CallError;
use tokio::{
    runtime::Handle,
    sync::{Mutex, broadcast, watch},
    time::{sleep, timeout},
};

use crate::{
    calls::{
        caller_channel::{CallerChannel, ClientKey, Party},
        request::Unanswered,
    },
    users::presence::Presence,
};

const TURN_TIME: Duration = Duration::from_mins(1);
/// A call that was given up counts as in flight for this long, since its server may not have heard yet.
const LINGER_TIME: Duration = Duration::from_secs(2);
/// A client that falls further behind is told that all lists have changed.
const ANNOUNCEMENTS: usize = 32;
const MAX_TASKS: usize = 1000;

pub struct EventRouter {
    pub server: String,
    /// The capabilities offered to a server on a session-based protocol version.
    pub offered: Abilities,
    /// For an instance that is one client's own: that client's id, and where to find it between calls.
    client: Option<(String, Presence)>,
    in_flight: watch::Sender<InFlight>,
    /// Callers wait for their turns in the order in which they came.
    queue: Mutex<()>,
    pub announcements: broadcast::Sender<Notification>,
    /// How many clients follow each resource.
    pub subscriptions: watch::Sender<BTreeMap<String, usize>>,
    /// The tasks that clients have started directly, the latest first.
    tasks: watch::Sender<VecDeque<(String, ClientKey)>>,
}

#[derive(Default)]
struct InFlight {
    /// The oldest first.
    calls: BTreeMap<u64, Arc<CallerChannel>>,
    begun: u64,
    has_asked: bool,
}

impl InFlight {
    fn is_all_of(&self, party: &Party) -> bool {
        self.calls.values().all(|call| call.party == *party)
    }

    /// `None` if the calls are of several parties.
    fn of_one_party(&self) -> Option<Vec<Arc<CallerChannel>>> {
        let is_one = self.calls.values().next().is_none_or(|first| self.is_all_of(&first.party));
        is_one.then(|| self.calls.values().cloned().collect())
    }
}

/// Counts its call as in flight.
pub struct Turn {
    event_router: Arc<EventRouter>,
    number: u64,
    is_finished: bool,
}

impl Turn {
    /// The server has done with the call.
    pub fn finish(mut self) {
        self.is_finished = true;
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let event_router = self.event_router.clone();
        let number = self.number;
        let leave = move || event_router.in_flight.send_modify(|in_flight| drop(in_flight.calls.remove(&number)));
        match Handle::try_current() {
            Ok(runtime) if !self.is_finished && !self.event_router.offered.is_empty() => {
                runtime.spawn(async move {
                    sleep(LINGER_TIME).await;
                    leave();
                });
            }
            _ => leave(),
        }
    }
}

impl EventRouter {
    pub fn new(server: &str, offered: Abilities, client: Option<(String, Presence)>) -> Arc<Self> {
        Arc::new(Self {
            server: server.into(),
            offered,
            client,
            in_flight: <_>::default(),
            queue: Mutex::default(),
            announcements: broadcast::Sender::new(ANNOUNCEMENTS),
            subscriptions: <_>::default(),
            tasks: <_>::default(),
        })
    }

    pub fn is_one_clients(&self) -> bool {
        self.client.is_some()
    }

    pub async fn take_turn(self: &Arc<Self>, channel: &Arc<CallerChannel>) -> Result<Turn, CallError> {
        if self.in_flight.borrow().has_asked {
            let waiting = async {
                let _first = self.queue.lock().await;
                let _ = self.in_flight.subscribe().wait_for(|in_flight| in_flight.is_all_of(&channel.party)).await;
            };
            timeout(TURN_TIME, waiting).await.map_err(|_| CallError::NoTurn)?;
        }
        // The gateway has one thread, so no other call comes in between.
        let mut number = 0;
        self.in_flight.send_modify(|in_flight| {
            in_flight.begun += 1;
            number = in_flight.begun;
            in_flight.calls.insert(number, channel.clone());
        });
        Ok(Turn { event_router: self.clone(), number, is_finished: false })
    }

    /// Notes on the calls in flight that the server has asked what it was told not to.
    pub fn note_refusal(&self) {
        self.mark(Unanswered::NoPerson);
    }

    fn mark(&self, reason: Unanswered) {
        self.in_flight.borrow().calls.values().for_each(|call| _ = call.unanswered.set(reason));
    }

    /// Decides now whose question it is, and asks when the future is run. `known` is the call that the transport names.
    pub fn ask(
        &self,
        input_request: InputRequest,
        known: Option<Arc<CallerChannel>>,
    ) -> impl Future<Output = Answer> + use<> {
        let mut channels = known.map_or_else(|| self.attribute(), |channel| vec![channel]);
        // Several calls of one client get one question each, as far as that goes.
        channels.sort_by_key(|channel| channel.input_requests.load(Ordering::Relaxed));
        channels.first().inspect(|channel| _ = channel.input_requests.fetch_add(1, Ordering::Relaxed));
        let client = self.client.clone();
        async move {
            for channel in channels {
                if let Some(answer) = channel.relay(&input_request).await {
                    return answer;
                }
            }
            let unanswered = input_request.unanswered();
            let Some(events) = client.and_then(|(id, presence)| presence.events_of(&id)) else { return unanswered };
            timeout(INPUT_TIME, input_request.put_to(&events)).await.ok().flatten().unwrap_or(unanswered)
        }
    }

    fn attribute(&self) -> Vec<Arc<CallerChannel>> {
        self.in_flight.send_modify(|in_flight| in_flight.has_asked = true);
        let channels = self.in_flight.borrow().of_one_party();
        channels.unwrap_or_else(|| {
            self.mark(Unanswered::Ambiguous);
            Vec::new()
        })
    }

    /// What is about the server as a whole is announced to all who follow it. The rest is for one caller.
    pub fn notify(&self, method: &str, params: Option<String>, known: Option<Arc<CallerChannel>>) {
        let notification = Notification { server: self.server.clone(), method: method.into(), params };
        if method.ends_with("/list_changed") || method == "notifications/resources/updated" {
            return drop(self.announcements.send(notification));
        }
        let channel =
            known.or_else(|| self.in_flight.borrow().of_one_party()?.pop()).filter(|channel| channel.takes_events());
        let ends_elicitation = method == "notifications/elicitation/complete";
        match (channel, &self.client) {
            (Some(channel), client)
                if client.is_some() || channel.is_passthrough || (ends_elicitation && channel.abilities.has_urls()) =>
            {
                channel.report(Event::Notification(notification));
            }
            (_, Some((id, presence))) => {
                drop(presence.events_of(id).map(|events| events.try_send(Event::Notification(notification))))
            }
            (_, None) => drop(self.announcements.send(notification)),
        }
    }

    pub fn subscribe(self: &Arc<Self>) -> Subscription {
        Subscription { event_router: self.clone(), uris: BTreeSet::new() }
    }

    pub fn subscribers(&self, uri: &str) -> usize {
        self.subscriptions.borrow().get(uri).copied().unwrap_or_default()
    }

    pub fn add_task(&self, channel: &CallerChannel, id: String) {
        self.tasks.send_modify(|tasks| {
            tasks.truncate(MAX_TASKS - 1);
            tasks.push_front((id, channel.client.clone()));
        });
    }

    pub fn has_task(&self, channel: &CallerChannel, id: &str) -> bool {
        self.is_one_clients() || self.tasks.borrow().iter().any(|(own, client)| own == id && *client == channel.client)
    }
}

/// The resources that one client follows.
pub struct Subscription {
    event_router: Arc<EventRouter>,
    uris: BTreeSet<String>,
}

impl Subscription {
    pub fn change(&mut self, uris: BTreeSet<String>) {
        if uris == self.uris {
            return;
        }
        self.event_router.subscriptions.send_modify(|counts| {
            uris.iter().for_each(|uri| *counts.entry(uri.clone()).or_default() += 1);
            self.uris.iter().for_each(|uri| _ = counts.entry(uri.clone()).and_modify(|count| *count -= 1));
            counts.retain(|_, count| *count > 0);
        });
        self.uris = uris;
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.change(BTreeSet::new());
    }
}
