//! What `GET /metrics` gives. Its labels come only from the config and from servers' own lists.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use prometheus_client::{
    encoding::text::encode,
    metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram},
    registry::Registry,
};

const BUCKETS: [f64; 10] = [0.001, 0.005, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0, 120.0];
/// Of calls, since a server can list new tools for ever.
const MAX_SERIES: usize = 20_000;
/// Stands for any name that a caller has made up.
const UNKNOWN: &str = "(unknown)";

type Labels<const COUNT: usize> = [(&'static str, String); COUNT];

pub struct Metrics {
    calls: Family<Labels<3>, Counter>,
    series: AtomicUsize,
    durations: Family<Labels<1>, Histogram, fn() -> Histogram>,
    restarts: Family<Labels<1>, Counter>,
    refused_keys: Counter,
}

impl Default for Metrics {
    fn default() -> Self {
        let durations = Family::new_with_constructor((|| Histogram::new(BUCKETS)) as fn() -> Histogram);
        Self {
            calls: Family::default(),
            series: AtomicUsize::new(0),
            durations,
            restarts: Family::default(),
            refused_keys: Counter::default(),
        }
    }
}

fn label(name: &'static str, value: &str) -> (&'static str, String) {
    (name, value.into())
}

impl Metrics {
    pub fn count_call(&self, server: Option<&str>, tool: Option<&str>, outcome: &str, duration: Duration) {
        let server = label("server", server.unwrap_or(UNKNOWN));
        let mut labels = [server.clone(), label("tool", tool.unwrap_or(UNKNOWN)), label("outcome", outcome)];
        if self.calls.get(&labels).is_none() && self.series.fetch_add(1, Ordering::Relaxed) >= MAX_SERIES {
            labels[1] = label("tool", UNKNOWN);
        }
        self.calls.get_or_create(&labels).inc();
        self.durations.get_or_create(&[server]).observe(duration.as_secs_f64());
    }

    /// Returns how many there have been.
    pub fn count_refused_key(&self) -> u64 {
        self.refused_keys.inc() + 1
    }

    pub fn count_restart(&self, server: &str) {
        self.restarts.get_or_create(&[label("server", server)]).inc();
    }

    /// `instances` has each one's server and state.
    pub fn text(&self, instances: impl Iterator<Item = (String, &'static str)>) -> String {
        let mut registry = Registry::with_prefix("mcpo_tools");
        let states = Family::<Labels<2>, Gauge>::default();
        for (server, state) in instances {
            let server = label("server", &server);
            states.get_or_create(&[server.clone(), label("state", state)]).inc();
            drop(self.restarts.get_or_create(&[server]));
        }
        registry.register("calls", "Calls that have ended", self.calls.clone());
        registry.register("call_duration_seconds", "How long they took", self.durations.clone());
        registry.register("server_restarts", "Starts of a server after a failure or a restart", self.restarts.clone());
        registry.register(
            "refused_keys",
            "Requests whose key, token or statement was refused",
            self.refused_keys.clone(),
        );
        registry.register("server_instances", "Instances of a server in each state", states);
        let mut text = String::new();
        let _ = encode(&mut text, &registry);
        // Unlike OpenMetrics, Prometheus's own format has the whole name of a counter in its comments.
        ["mcpo_tools_calls", "mcpo_tools_server_restarts", "mcpo_tools_refused_keys"]
            .iter()
            .fold(text, |text, name| text.replace(&format!(" {name} "), &format!(" {name}_total ")))
    }
}
