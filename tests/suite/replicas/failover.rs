//! Two gateways behind the real nginx, with the config of `examples/`.

use std::{
    collections::BTreeSet,
    fs,
    net::TcpStream,
    process::Stdio,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    thread,
};

use rustix::process::Signal;
use serde_json::json;

use super::{administrator, two_replicas};
use crate::{
    remote::provider::{Provider, State, redirect_for},
    support::{
        Running, User, assert_has, eventually,
        mcpo::free_port,
        mock::{Message, request},
        postgres::Postgres,
        up::{Up, signal},
    },
    team::{
        add_key, parsed,
        personal::{per_user, set_secret},
    },
};

const PEOPLE: [&str; 5] = ["a", "b", "c", "d", "leaving"];

fn nginx(admin: &User, replicas: &[Up; 2]) -> (Running, String) {
    let [one, other] = replicas.each_ref().map(|up| up.url[7..].replace("/tools", ""));
    let url = format!("127.0.0.1:{}", free_port());
    let config = include_str!("../../../examples/nginx-gateways.conf");
    let config =
        config.replace("127.0.0.1:8001", &one).replace("127.0.0.1:8002", &other).replace("127.0.0.1:8000", &url);
    let mut nginx = admin.program("nginx");
    nginx
        .args(["-g", "master_process off;", "-p"])
        .arg(admin.path(""))
        .arg("-c")
        .arg(admin.save("nginx.conf", &config));
    let nginx = Running(nginx.stderr(Stdio::null()).spawn().unwrap());
    eventually("nginx listens", || TcpStream::connect(&url).is_ok());
    (nginx, url)
}

struct Person<'a> {
    name: &'static str,
    key: String,
    url: &'a str,
    rounds: AtomicUsize,
}

impl Person<'_> {
    fn post(&self, path: &str, body: serde_json::Value) -> Message {
        request(
            self.url,
            &format!("POST /tools/{path}"),
            &[&format!("Authorization: Bearer {}", self.key)],
            &body.to_string(),
        )
    }

    fn sign_in(&self) {
        self.post("wiki/whoami", json!({}));
        let begun = parsed(&self.post("@page/api", json!({ "ask": "sign_in", "server": "wiki" })));
        let (_, redirect) = redirect_for(begun["address"].as_str().unwrap(), self.name);
        assert_eq!(self.post("@page/api", json!({ "ask": "paste", "redirect": redirect })).second_word(), "200");
        self.await_sign_in();
    }

    fn await_sign_in(&self) {
        eventually("the sign-in holds", || self.post("wiki/whoami", json!({})).body == format!("{:?}", self.name));
    }

    /// The server writes a line to `log` for each call that it runs. Gives the mark of each call that was answered.
    fn work(&self, log: &str, is_over: &AtomicBool) -> Vec<String> {
        let mut answered = Vec::new();
        while !is_over.load(Relaxed) {
            let mark = format!("{}-{}", self.name, self.rounds.load(Relaxed));
            let code = format!("(open({log:?}, 'a').write('{mark}\\n'), os.environ['TOKEN'])[1]");
            let reply = self.post("s/try", json!({ "code": code }));
            if reply.second_word() == "200" {
                assert_eq!(parsed(&reply)["gave"], format!("secret of {}", self.name));
                answered.push(mark);
            }
            let reply = self.post("wiki/whoami", json!({}));
            assert!(reply.second_word() != "200" || parsed(&reply) == self.name, "{reply:?}");
            self.rounds.fetch_add(1, Relaxed);
        }
        answered
    }
}

/// Ends the load even if the test fails.
struct Ending<'a>(&'a AtomicBool);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
#[ignore = "needs PostgreSQL and nginx"]
fn calls_stay_right_while_a_replica_dies_the_database_restarts_and_a_key_is_removed() {
    let mut postgres = Postgres::start();
    let provider = Provider::start(State::default());
    let mut wiki = provider.entry(json!({}));
    wiki["per"] = "user".into();
    let admin = administrator(&postgres, json!({ "mcpServers": { "s": per_user(), "wiki": wiki } }));
    let keys = PEOPLE.map(|name| (name, add_key(&admin, name, &[])));
    PEOPLE.iter().for_each(|name| set_secret(&admin, &["--user", name], &format!("secret of {name}")));
    let replicas = two_replicas(&admin, &["--root-path", "/tools"]);
    let (_nginx, url) = nginx(&admin, &replicas);
    assert_has(&request(&url, "GET /tools/", &["Accept: text/html"], "").body, "@page/main.js");
    let people = keys.map(|(name, key)| Person { name, key, url: &url, rounds: 0.into() });
    people.iter().for_each(Person::sign_in);

    let log = admin.path("calls.log").display().to_string();
    let is_over = AtomicBool::new(false);
    let all_go_on = || {
        let goals = people.each_ref().map(|person| person.rounds.load(Relaxed) + 15);
        eventually("all go on", || people.iter().zip(goals).all(|(person, goal)| person.rounds.load(Relaxed) >= goal));
    };
    let mut rounds_at_kill = [0; PEOPLE.len()];
    let answered = thread::scope(|scope| {
        let ending = Ending(&is_over);
        let workers = people.each_ref().map(|person| scope.spawn(|| person.work(&log, &is_over)));
        provider.state().access_tokens.clear();
        all_go_on();
        signal(replicas[0].process.0.id().into(), Signal::KILL);
        all_go_on();
        rounds_at_kill = people.each_ref().map(|person| person.rounds.load(Relaxed));
        postgres.stop();
        provider.state().access_tokens.clear();
        all_go_on();
        postgres.resume(&[]);
        assert_eq!(admin.granted().run(&["key", "remove", "leaving"]).code, 0);
        eventually("the key is refused", || people[4].post("s/mirror", json!({})).second_word() == "403");
        all_go_on();
        drop(ending);
        workers.map(|worker| worker.join().unwrap())
    });

    let log = fs::read_to_string(log).unwrap();
    let run = BTreeSet::from_iter(log.lines());
    assert_eq!(run.len(), log.lines().count(), "a call ran twice");
    assert!(answered.iter().flatten().all(|mark| run.contains(mark.as_str())));
    for ((person, answered), first_round) in people.iter().zip(&answered).zip(rounds_at_kill).take(4) {
        // Only a call that the dead replica had taken fails.
        let rounds = person.rounds.load(Relaxed);
        assert!(answered.len() + 1 >= rounds, "{} of {rounds} calls were answered", answered.len());
        person.await_sign_in();
        eventually("the history has all that the survivor answered", || {
            let history = admin.run(&["history", "--server", "s", "--user", person.name]).stdout;
            (rounds - first_round..=rounds).contains(&history.lines().count())
        });
    }
}
