//! The calls that have not ended, so that a gateway which stops can wait for them and withdraw their prompts.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::atomic::{AtomicU64, Ordering},
};

use mcpo_tools_shared::text;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

/// With fewer calls in flight, the gateway's own thread keeps up, and a trip to another would only delay a call.
const MANY_CALLS: usize = 8;

#[derive(Clone, Default)]
pub struct InFlight {
    calls: watch::Sender<BTreeMap<u64, Call>>,
    withdrawal: CancellationToken,
}

struct Call {
    /// `server/tool`
    subject: String,
    open_prompts: usize,
}

impl Call {
    /// A call with an open prompt may wait for minutes, since only its user can move it on.
    fn is_running(&self) -> bool {
        self.open_prompts == 0
    }
}

/// Counts a call as in flight until it is dropped.
pub struct CallToken {
    pub prompts: Prompts,
    /// Whether many other calls were in flight when this one began.
    pub is_among_many: bool,
}

/// The prompts of one call.
#[derive(Clone)]
pub struct Prompts {
    in_flight: InFlight,
    call: u64,
}

/// Counts a prompt as open until it is dropped.
struct OpenPrompt<'a>(&'a Prompts);

impl InFlight {
    pub fn enter(&self, subject: String) -> CallToken {
        static NUMBERS: AtomicU64 = AtomicU64::new(0);
        let number = NUMBERS.fetch_add(1, Ordering::Relaxed);
        self.calls.send_modify(|calls| drop(calls.insert(number, Call { subject, open_prompts: 0 })));
        let is_among_many = self.calls.borrow().len() >= MANY_CALLS;
        CallToken { prompts: Prompts { in_flight: self.clone(), call: number }, is_among_many }
    }

    /// The tools that have a running call, as `server/tool`.
    pub fn running(&self) -> Vec<String> {
        self.subjects(Call::is_running)
    }

    pub async fn await_none_running(&self) {
        let _ = self.calls.subscribe().wait_for(|calls| !calls.values().any(Call::is_running)).await;
    }

    pub async fn await_none(&self) {
        let _ = self.calls.subscribe().wait_for(BTreeMap::is_empty).await;
    }

    /// Withdraws each open prompt, and every later one. Returns the tools that had one, as `server/tool`.
    pub fn withdraw_prompts(&self) -> Vec<String> {
        let subjects = self.subjects(|call| !call.is_running());
        self.withdrawal.cancel();
        subjects
    }

    fn subjects(&self, is_wanted: impl Fn(&Call) -> bool) -> Vec<String> {
        let calls = self.calls.borrow();
        let wanted = calls.values().filter(|call| is_wanted(call));
        wanted.map(|call| text::clip(&call.subject)).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

impl Prompts {
    /// Waits for the answer to a prompt. `None` if the prompt is withdrawn first.
    pub async fn await_answer<T>(&self, answer: impl Future<Output = T>) -> Option<T> {
        self.change(|call| call.open_prompts += 1);
        let _open = OpenPrompt(self);
        self.in_flight.withdrawal.run_until_cancelled(answer).await
    }

    pub fn are_withdrawn(&self) -> bool {
        self.in_flight.withdrawal.is_cancelled()
    }

    fn change(&self, change: impl FnOnce(&mut Call)) {
        self.in_flight.calls.send_modify(|calls| {
            if let Some(call) = calls.get_mut(&self.call) {
                change(call);
            }
        });
    }
}

impl Drop for OpenPrompt<'_> {
    fn drop(&mut self) {
        self.0.change(|call| call.open_prompts -= 1);
    }
}

impl Drop for CallToken {
    fn drop(&mut self) {
        self.prompts.in_flight.calls.send_modify(|calls| drop(calls.remove(&self.prompts.call)));
    }
}
