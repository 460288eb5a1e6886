//! Runs a call beside whoever takes its events: an MCP client, a terminal or the page. They get one question at a time.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    io, mem, panic,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use futures::future::{BoxFuture, OptionFuture};
use mcpo_tools_protocol::{
    approval::Verdict,
    event::{Action, Answer, Event, EventReceiver, INPUT_TIME, InputRequest, Notification, Progress, Responder},
};
use mcpo_tools_store::keys::new_key;
use tokio::{task::JoinSet, time::sleep};
use tokio_util::task::AbortOnDropHandle;

/// How long a call is silent before its frontend is told.
const SILENCE: Duration = Duration::from_secs(5);
const MAX_SUSPENDED: usize = 256;
/// The prefix that tells this program's request states from a server's own.
pub const STATE_PREFIX: &str = "mcpo-tools:";
/// A stateless client gets a question, and gives its answer, under this key.
pub const INPUT_KEY: &str = "mcpo-tools-question";

/// Shows a call's events to its client or person.
pub trait Frontend: Sync {
    /// `None` if the question can be sent only in place of the call's reply. Dropping the future withdraws it.
    fn ask(&self, input_request: &InputRequest) -> Option<BoxFuture<'_, Answer>>;

    fn progress(&self, _: Progress) -> impl Future<Output = ()> + Send {
        async {}
    }

    fn notify(&self, _: Notification) -> impl Future<Output = ()> + Send {
        async {}
    }

    fn after_silence(&self) -> impl Future<Output = ()> + Send {
        async {}
    }
}

/// The tools that a client's person has allowed for as long as that client is connected.
#[derive(Default)]
pub struct Remembered(Mutex<HashSet<String>>);

impl Remembered {
    fn tools(&self) -> MutexGuard<'_, HashSet<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn covers(&self, input_request: &InputRequest) -> bool {
        input_request.approves.as_ref().is_some_and(|tool| self.tools().contains(tool))
    }

    fn note(&self, input_request: InputRequest, answer: &Answer) {
        if Verdict::of(answer) == Some(Verdict::Remember) {
            self.tools().extend(input_request.approves);
        }
    }
}

pub struct InteractiveCall<'a, T> {
    work: BoxFuture<'a, T>,
    events: EventReceiver,
    /// The first is the one that is being asked. The gateway bounds their number.
    input_requests: VecDeque<(InputRequest, Responder)>,
}

impl<'a, T> InteractiveCall<'a, T> {
    pub fn new(work: impl Future<Output = T> + Send + 'a, events: EventReceiver) -> Self {
        Self { work: Box::pin(work), events, input_requests: VecDeque::new() }
    }

    /// The error is a question that has to go in place of the reply. [`Self::answer`] takes its answer.
    pub async fn run(&mut self, frontend: &impl Frontend, remembered: &Remembered) -> Result<T, InputRequest> {
        let mut asking = None;
        loop {
            while asking.is_none()
                && let Some((input_request, responder)) = self.input_requests.front()
            {
                if responder.is_closed() || remembered.covers(input_request) {
                    self.answer(Ok(Action::Accept.answer(None)), remembered);
                } else {
                    asking = Some(frontend.ask(input_request).ok_or_else(|| input_request.clone())?);
                }
            }
            let withdrawn =
                OptionFuture::from(self.input_requests.front_mut().map(|(_, responder)| responder.closed()));
            tokio::select! {
                biased;
                Some(event) = self.events.recv() => match event {
                    Event::InputRequest(input_request, responder) => self.input_requests.push_back((input_request, responder)),
                    report => pass_on(report, frontend).await,
                },
                outcome = &mut self.work => {
                    while let Ok(report) = self.events.try_recv() {
                        pass_on(report, frontend).await;
                    }
                    return Ok(outcome);
                }
                Some(()) = withdrawn => asking = None,
                Some(answer) = OptionFuture::from(asking.as_mut()) => {
                    asking = None;
                    self.answer(answer, remembered);
                }
                () = sleep(SILENCE) => frontend.after_silence().await,
            }
        }
    }

    pub fn answer(&mut self, answer: Answer, remembered: &Remembered) {
        if let Some((input_request, responder)) = self.input_requests.pop_front()
            && !responder.is_closed()
        {
            remembered.note(input_request, &answer);
            let _ = responder.send(answer);
        }
    }
}

/// Passes on what a client's servers say between its calls. `frontend` gives the client as it is at that moment.
pub async fn relay_between_calls<F: Frontend + Send + 'static>(events: &mut EventReceiver, frontend: impl Fn() -> F) {
    let mut asking = JoinSet::new();
    while let Some(event) = events.recv().await {
        while asking.try_join_next().is_some() {}
        let frontend = frontend();
        match event {
            Event::InputRequest(input_request, mut responder) => drop(asking.spawn(async move {
                tokio::select! {
                    answer = OptionFuture::from(frontend.ask(&input_request)) => drop(answer.map(|answer| responder.send(answer))),
                    () = responder.closed() => {}
                }
            })),
            report => pass_on(report, &frontend).await,
        }
    }
}

async fn pass_on(report: Event, frontend: &impl Frontend) {
    match report {
        Event::Progress(progress) => frontend.progress(progress).await,
        Event::Notification(notification) => frontend.notify(notification).await,
        Event::InputRequest(..) => {}
    }
}

/// Calls whose question went out as their reply. Each goes on when a later request brings its state and the answer.
///
/// `O` tells whose a call is. Anyone else who learns its state can neither resume it nor use the state up.
pub struct SuspendedCalls<T, O = ()>(Mutex<HashMap<String, Suspended<T, O>>>);

struct Suspended<T, O> {
    since: Instant,
    owner: O,
    call: InteractiveCall<'static, T>,
}

impl<T, O> Default for SuspendedCalls<T, O> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Send + 'static, O: PartialEq> SuspendedCalls<T, O> {
    /// Returns the state. A call for which there is no room is cancelled.
    pub fn suspend(&self, mut call: InteractiveCall<'static, T>, owner: O) -> io::Result<String> {
        let mut calls = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        calls.retain(|_, suspended| suspended.since.elapsed() < INPUT_TIME);
        if calls.len() == MAX_SUSPENDED {
            return Err(io::Error::other(format!("{MAX_SUSPENDED} calls wait for answers, which is the limit")));
        }
        // The call keeps running while suspended, since it may be a script with other calls.
        let task = AbortOnDropHandle::new(tokio::spawn(mem::replace(&mut call.work, Box::pin(std::future::pending()))));
        call.work = Box::pin(async {
            match task.await.map_err(|error| error.try_into_panic()) {
                Ok(outcome) => outcome,
                Err(Ok(cause)) => panic::resume_unwind(cause),
                // The runtime is shutting down.
                Err(Err(_)) => std::future::pending().await,
            }
        });
        let state = format!("{STATE_PREFIX}{}", new_key()?);
        calls.insert(state.clone(), Suspended { since: Instant::now(), owner, call });
        Ok(state)
    }

    /// `None` for a state that is unknown, used, expired or another's.
    pub fn resume(&self, state: &str, owner: &O) -> Option<InteractiveCall<'static, T>> {
        let mut calls = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        calls.get(state).filter(|suspended| suspended.owner == *owner)?;
        calls.remove(state).map(|suspended| suspended.call)
    }
}
