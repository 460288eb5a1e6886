//! One detached gateway for all clients.

use std::{fs, thread};

use rustix::process::Signal;
use serde_json::json;

use crate::support::{
    User, assert_has,
    client::Client,
    eventually,
    mcpo::scripted,
    up::{processes, signal},
};

/// With one server, `fx`, whose log has a line for each start.
fn user() -> User {
    let user = User::new();
    user.write_servers(json!({ "fx": scripted(json!({ "log": user.path("received") })) }));
    user
}

fn starts(user: &User) -> usize {
    fs::read_to_string(user.path("received")).unwrap().matches(r#""initialize""#).count()
}

fn join(user: &User) -> Client {
    let mut client = Client::start(user, &["serve", "--up"]);
    assert_eq!(client.call("mirror", json!({})).1["status_code"], 200);
    client
}

/// The user's server, its keeper, the fork server and the gateway.
fn lineage(user: &User) -> Vec<u64> {
    let server = processes().into_iter().find(|process| process.2.contains(user.path("received").to_str().unwrap()));
    server.into_iter().flat_map(|server| crate::support::up::lineage(server.0)).take(4).collect()
}

fn await_end(pids: &[u64]) {
    assert_eq!(pids.len(), 4);
    eventually("they all end", || processes().iter().all(|process| !pids.contains(&process.0)));
}

#[test]
fn a_hundred_rounds_of_clients_coming_and_going_restart_no_server_and_leave_no_process() {
    let user = user();
    let mut random = fastrand::Rng::with_seed(12);
    let mut clients: Vec<_> = thread::scope(|scope| {
        let joining: Vec<_> = (0..4).map(|_| scope.spawn(|| join(&user))).collect();
        joining.into_iter().map(|client| client.join().unwrap()).collect()
    });
    let pids = lineage(&user);
    for _ in 0..100 {
        let chosen = random.usize(..clients.len());
        match random.u8(..4) {
            0 if clients.len() > 1 => assert!(clients.swap_remove(chosen).process.0.wait().unwrap().success()),
            1 if clients.len() > 1 => drop(clients.swap_remove(chosen)),
            2 => {
                let suspended = clients[chosen].process.0.id().into();
                signal(suspended, Signal::STOP);
                clients.push(join(&user));
                signal(suspended, Signal::CONT);
            }
            _ => clients.push(join(&user)),
        }
        assert_eq!(random.choice(&mut clients).unwrap().call("mirror", json!({})).1["status_code"], 200);
    }
    assert_eq!((starts(&user), lineage(&user)), (1, pids.clone()));
    drop(clients);
    await_end(&pids);
}

#[test]
fn a_client_whose_gateway_has_gone_starts_another_at_its_next_call() {
    let user = user();
    let mut client = join(&user);
    for ending in ["down", "kill"] {
        let pids = lineage(&user);
        match ending {
            "down" => assert_has(&user.run(&["down"]).stdout, "Stopped the gateway"),
            _ => signal(pids[3], Signal::KILL),
        }
        await_end(&pids);
        assert_eq!(client.call("mirror", json!({})).1["status_code"], 200);
    }
    assert_eq!(starts(&user), 3);
}

#[test]
fn a_detached_up_outlasts_its_clients_until_down() {
    let user = user();
    assert_has(&user.run(&["up", "--detach", "--port", "0"]).stdout, "in the background");
    drop(join(&user));
    let pids = lineage(&user);
    let second = user.run(&["up", "--detach", "--port", "0"]);
    assert!(second.code == 1 && second.stderr.contains("mcpo-tools down"), "{second:?}");

    // A shared gateway that loses its last client later ends first.
    let other = self::user();
    let client = join(&other);
    let shared = lineage(&other);
    drop(client);
    await_end(&shared);
    assert_eq!(lineage(&user), pids);

    assert_eq!(user.run(&["down"]).code, 0);
    assert!(lineage(&user).is_empty());
    assert_has(&user.run(&["down"]).stdout, "No gateway is running");
}

#[test]
fn a_detached_up_says_when_its_config_is_missing_or_broken() {
    let user = User::new();
    let remarks = || {
        let started = user.run(&["up", "--detach", "--port", "0"]);
        let listed = user.run(&["servers"]);
        assert_eq!([started.code, user.run(&["down"]).code], [0, 0]);
        (started.stderr, listed.stderr)
    };
    let (started, listed) = remarks();
    assert_has(&started, "does not exist yet");
    assert_has(&listed, "does not exist yet");
    fs::write(user.config_path(), r#"{"mcpServers": {"a": }}"#).unwrap();
    assert_has(&remarks().0, "no server will start");
    user.write_servers(json!({}));
    assert_eq!(remarks().0, "");
}

#[test]
fn a_detached_up_that_cannot_start_says_why() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let failed = user().run(&["up", "--detach", "--port", &taken.local_addr().unwrap().port().to_string()]);
    assert!(
        failed.code == 1 && failed.stderr.contains("cannot listen") && failed.stderr.contains("hint: Choose"),
        "{failed:?}"
    );
}
