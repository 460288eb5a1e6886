//! The history as the Activity view shows it: the latest calls that match a filter, and figures for all that match.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, SystemTime},
};

use mcpo_tools_store::PastCall;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// More than the files of the history hold. A database may hold more.
pub const MAX_READ_CALLS: usize = 200_000;
const SHOWN_CALLS: usize = 200;
/// The columns of a server's chart.
const PERIODS: usize = 24;

#[derive(Deserialize)]
pub struct Filter {
    server: Option<String>,
    user: Option<String>,
    outcome: Option<Outcome>,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Ok,
    Failed,
    /// The call needs a yes, and runs when it is sent again.
    Waiting,
    Declined,
    Cancelled,
    Running,
}

impl Outcome {
    fn of(call: &PastCall) -> Self {
        match &*call.outcome {
            "ok" => Self::Ok,
            "approval_required" => Self::Waiting,
            "declined" => Self::Declined,
            "cancelled" => Self::Cancelled,
            "running" => Self::Running,
            _ => Self::Failed,
        }
    }
}

#[derive(Clone, Copy, Default, Serialize)]
struct Count {
    calls: usize,
    failures: usize,
}

impl Count {
    fn add(&mut self, call: &PastCall) {
        self.calls += 1;
        self.failures += usize::from(Outcome::of(call) == Outcome::Failed);
    }
}

impl Filter {
    fn admits(&self, call: &PastCall) -> bool {
        self.server.as_ref().is_none_or(|server| *server == call.server)
            && self.user.as_ref().is_none_or(|user| *user == call.user)
            && self.outcome.is_none_or(|outcome| outcome == Outcome::of(call))
    }

    /// `calls` has the newest first.
    pub fn report(&self, calls: &[PastCall]) -> Value {
        let matching = Vec::from_iter(calls.iter().filter(|call| self.admits(call)));
        let times = || matching.iter().map(|call| &call.time);
        let span = times().min().zip(times().max());
        let mut by_server: BTreeMap<_, Vec<_>> = BTreeMap::new();
        matching.iter().for_each(|call| by_server.entry(&call.server).or_default().push(*call));
        let rows = matching.iter().take(SHOWN_CALLS).map(|call| row(call));
        let charts = by_server.iter().filter_map(|(server, calls)| Some(chart(server, calls, span?)));
        json!({
            "calls": Vec::from_iter(rows),
            "total": matching.len(),
            "is_cut": calls.len() >= MAX_READ_CALLS,
            "span": span,
            "charts": Vec::from_iter(charts),
            "servers": BTreeSet::from_iter(calls.iter().map(|call| &call.server)),
            "users": BTreeSet::from_iter(calls.iter().map(|call| &call.user)),
        })
    }
}

fn row(call: &PastCall) -> Value {
    let mut row = json!(call);
    row["outcome"] = json!(Outcome::of(call));
    row
}

/// The times are those of calls that have run to their end.
fn chart(server: &str, calls: &[&PastCall], (first, last): (&String, &String)) -> Value {
    let parse = |time: &str| humantime::parse_rfc3339(time).unwrap_or(SystemTime::UNIX_EPOCH);
    let start = parse(first);
    let since_first = |time: &str| parse(time).duration_since(start).unwrap_or_default();
    let length = since_first(last) + Duration::from_millis(1);
    let mut total = Count::default();
    let mut periods = [Count::default(); PERIODS];
    for call in calls {
        let period = since_first(&call.time).div_duration_f64(length) * PERIODS as f64;
        periods[(period as usize).min(PERIODS - 1)].add(call);
        total.add(call);
    }
    let finished = calls.iter().filter(|call| matches!(Outcome::of(call), Outcome::Ok | Outcome::Failed));
    let mut durations = Vec::from_iter(finished.map(|call| call.duration_ms));
    durations.sort_by(f64::total_cmp);
    let within = |percent: usize| durations.get(durations.len() * percent / 100);
    json!({ "server": server, "total": total, "periods": periods, "median_ms": within(50), "slow_ms": within(95) })
}
