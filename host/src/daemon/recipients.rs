//! Who gets an instance's questions and notifications.
//!
//! On stdio, a server's request of the `initialize` era names no call. It is a caller's only if all calls in flight are
//! that caller's. So once an instance has asked, different callers take turns on it.

use std::{
    collections::BTreeMap,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use tokio::{
    runtime::Handle,
    sync::{Mutex, watch},
    time::{sleep, timeout},
};

use super::{
    presence::Presence,
    request::Unanswered,
    return_path::{Party, ReturnPath},
};
use crate::{
    client_info::Abilities,
    event::{Answer, Event, Notification, QUESTION_TIME, Question},
    seam::CallError,
};

const TURN_TIME: Duration = Duration::from_mins(1);
/// A call that was given up counts as in flight for this long, since its server may not have heard yet.
const LINGER_TIME: Duration = Duration::from_secs(2);

pub struct Recipients {
    pub server: String,
    /// What a server of the `initialize` era is told that it may ask.
    pub offered: Abilities,
    /// For an instance that is one client's own: that client's id, and where to find it between calls.
    client: Option<(String, Presence)>,
    in_flight: watch::Sender<InFlight>,
    /// Callers wait for their turns in the order in which they came.
    queue: Mutex<()>,
}

#[derive(Default)]
struct InFlight {
    /// The oldest first.
    calls: BTreeMap<u64, Arc<ReturnPath>>,
    begun: u64,
    has_asked: bool,
}

impl InFlight {
    fn is_all_of(&self, party: &Party) -> bool {
        self.calls.values().all(|call| call.party == *party)
    }

    /// `None` if the calls are of several parties.
    fn of_one_party(&self) -> Option<Vec<Arc<ReturnPath>>> {
        let is_one = self.calls.values().next().is_none_or(|first| self.is_all_of(&first.party));
        is_one.then(|| self.calls.values().cloned().collect())
    }
}

/// Counts its call as in flight.
pub struct Turn {
    recipients: Arc<Recipients>,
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
        let (recipients, number) = (self.recipients.clone(), self.number);
        let leave = move || recipients.in_flight.send_modify(|in_flight| drop(in_flight.calls.remove(&number)));
        match Handle::try_current() {
            Ok(runtime) if !self.is_finished && !self.recipients.offered.is_empty() => {
                runtime.spawn(async move {
                    sleep(LINGER_TIME).await;
                    leave();
                });
            }
            _ => leave(),
        }
    }
}

impl Recipients {
    pub fn new(server: &str, offered: Abilities, client: Option<(String, Presence)>) -> Arc<Self> {
        Arc::new(Self { server: server.into(), offered, client, in_flight: <_>::default(), queue: Mutex::default() })
    }

    pub fn is_one_clients(&self) -> bool {
        self.client.is_some()
    }

    pub async fn take_turn(self: &Arc<Self>, path: &Arc<ReturnPath>) -> Result<Turn, CallError> {
        if self.in_flight.borrow().has_asked {
            let waiting = async {
                let _first = self.queue.lock().await;
                let _ = self.in_flight.subscribe().wait_for(|in_flight| in_flight.is_all_of(&path.party)).await;
            };
            timeout(TURN_TIME, waiting).await.map_err(|_| CallError::NoTurn)?;
        }
        // The gateway has one thread, so no other call comes in between.
        let mut number = 0;
        self.in_flight.send_modify(|in_flight| {
            in_flight.begun += 1;
            number = in_flight.begun;
            in_flight.calls.insert(number, path.clone());
        });
        Ok(Turn { recipients: self.clone(), number, is_finished: false })
    }

    /// Notes on the calls in flight that the server has asked what it was told not to.
    pub fn note_refusal(&self) {
        self.mark(Unanswered::NoPerson);
    }

    fn mark(&self, reason: Unanswered) {
        self.in_flight.borrow().calls.values().for_each(|call| _ = call.unanswered.set(reason));
    }

    /// Decides now whose question it is, and asks when the future is run. `known` is the call that the transport names.
    pub fn ask(&self, question: Question, known: Option<Arc<ReturnPath>>) -> impl Future<Output = Answer> + use<> {
        let mut paths = known.map_or_else(|| self.attribute(), |path| vec![path]);
        // Several calls of one client get one question each, as far as that goes.
        paths.sort_by_key(|path| path.questions.load(Ordering::Relaxed));
        paths.first().inspect(|path| _ = path.questions.fetch_add(1, Ordering::Relaxed));
        let client = self.client.clone();
        async move {
            for path in paths {
                if let Some(answer) = path.relay(&question).await {
                    return answer;
                }
            }
            let unanswered = question.unanswered();
            let Some(events) = client.and_then(|(id, presence)| presence.events_of(&id)) else { return unanswered };
            timeout(QUESTION_TIME, question.put_to(&events)).await.ok().flatten().unwrap_or(unanswered)
        }
    }

    fn attribute(&self) -> Vec<Arc<ReturnPath>> {
        self.in_flight.send_modify(|in_flight| in_flight.has_asked = true);
        let paths = self.in_flight.borrow().of_one_party();
        paths.unwrap_or_else(|| {
            self.mark(Unanswered::Ambiguous);
            Vec::new()
        })
    }

    /// Only a client's own instance may send it log messages and the like.
    pub fn notify(&self, method: &str, params: Option<String>, known: Option<Arc<ReturnPath>>) {
        let path = known.or_else(|| self.in_flight.borrow().of_one_party()?.pop());
        let ends_elicitation = method == "notifications/elicitation/complete";
        let event = Event::Notification(Notification { server: self.server.clone(), method: method.into(), params });
        match (path, &self.client) {
            (Some(path), Some(_)) => path.report(event),
            (Some(path), None) if ends_elicitation && path.abilities.has_urls() => path.report(event),
            (None, Some((id, presence))) => drop(presence.events_of(id).map(|events| events.try_send(event))),
            (_, None) => {}
        }
    }
}
