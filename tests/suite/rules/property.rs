//! Under drawn rules, every route lists, asks and forwards as the model says. `RULES_SEED=N` tries any one seed.

use std::{collections::BTreeSet, env, fs};

use fastrand::Rng;
use serde_json::json;

use super::{
    draw::{Caller, Draw, Rules},
    fixture::{Http, entry, received},
    model::{Decision, Server},
    routes::{Connections, Route},
};
use crate::support::{User, up::Up};

/// One for each gateway. Between them, they draw each setting of `up` and of the `gateway` section.
const SEEDS: [u64; 3] = [45, 114, 118];
/// Whether each of a gateway's callers has a named key.
const HAS_KEY: [bool; 3] = [false, true, true];

/// Starts a gateway under the rules, after another one has pinned the tools as they first were.
fn start(user: &User, rules: &Rules, project: &str) -> Up {
    let await_servers = |up: &Up| {
        for server in &rules.servers {
            Http::owner(up).send(&format!("GET /{}/openapi.json", server.name), &json!({}));
        }
    };
    user.write_servers(
        rules.servers.iter().map(|server| (&server.name, entry(user, &server.name, json!({})))).collect(),
    );
    await_servers(&Up::start(user));
    for server in rules.servers.iter().filter(|server| server.has_changed) {
        fs::write(user.path(&format!("{}.changed", server.name)), "").unwrap();
    }
    user.write_config(rules.config(project, |name, keys| entry(user, name, keys)));
    let up = Up::with_flags(user, &Vec::from_iter(rules.up.flags().iter().map(String::as_str)));
    await_servers(&up);
    up
}

/// One gateway, and what has been asked of it.
struct Trial {
    seed: u64,
    rules: Rules,
    up: Up,
    requests: usize,
    allowed: usize,
    covered: BTreeSet<(Route, Decision)>,
}

impl Trial {
    fn check(&mut self, connections: &mut Connections, route: Route, server: &Server, caller: &Caller) {
        let sources = self.rules.binding(server, caller);
        let decide = |name: &str| server.decide(&sources, name);
        // With nothing to show, `serve --server` need not start.
        if route == Route::ServeServer && route.callable().into_iter().all(|name| decide(name) == Decision::Hidden) {
            return;
        }
        let Rules { section, up, .. } = &self.rules;
        let context = format!(
            "\nRULES_SEED={}\nroute: {route:?}\nserver: {server:?}\ngateway section: {section:?}\nup: {up:?}\ncaller: {caller:?}\n",
            self.seed
        );

        let shown = route.listable().into_iter().filter(|name| decide(name) != Decision::Hidden);
        assert_eq!(connections.list(route, &server.name), Ok(shown.map(String::from).collect()), "listing{context}");
        for name in route.callable() {
            self.requests += 1;
            let tag = format!("tag-{}-", self.requests);
            let expected = decide(name);
            let times = usize::from(expected == Decision::Allowed);
            let seen = connections.call(route, &server.name, name, &tag);
            assert_eq!((seen, received(&self.up.user, &tag)), (Ok(expected), times), "request: {name}{context}");
            self.allowed += times;
            self.covered.insert((route, expected));
        }
    }
}

/// Returns the decisions that were met on each route.
fn run(seed: u64) -> BTreeSet<(Route, Decision)> {
    let mut draw = Draw(Rng::with_seed(seed));
    let rules = draw.rules();
    let user = User::new().with("MCPO_OPEN_PAGE", false);
    let project = user.folder("project");
    let up = start(&user, &rules, &project);
    let mut trial = Trial { seed, rules, up, requests: 0, allowed: 0, covered: BTreeSet::new() };
    for (number, has_key) in HAS_KEY.into_iter().enumerate() {
        let caller = draw.caller(has_key);
        let mut connections = Connections::open(&trial.up, &format!("user{number}"), &caller, &project);
        for server in trial.rules.servers.clone() {
            for route in Route::ALL {
                trial.check(&mut connections, route, &server, &route.carried(&caller));
            }
        }
    }
    assert_eq!(received(&user, "tag-"), trial.allowed, "a refused request arrived late with RULES_SEED={seed}");
    trial.covered
}

#[test]
fn every_route_agrees_with_the_model() {
    if let Ok(seed) = env::var("RULES_SEED") {
        run(seed.parse().unwrap());
        return;
    }
    let covered = BTreeSet::from_iter(SEEDS.into_iter().flat_map(run));
    for route in Route::ALL {
        for decision in [Decision::Hidden, Decision::Withheld, Decision::Ask, Decision::Allowed] {
            assert!(covered.contains(&(route, decision)), "the seeds draw no {decision:?} for {route:?}");
        }
    }
}
