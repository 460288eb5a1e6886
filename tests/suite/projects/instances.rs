//! `per`, roots, and when instances start and stop.

use std::fs;

use serde_json::{Value, json};

use super::{eval, server, within};
use crate::support::{
    User, assert_has,
    client::Client,
    each, eventually,
    up::{Engine, Up, is_alive, on_both_engines},
};

fn client_in(user: &User, roots: &[&str]) -> Client {
    let capabilities = json!({ "roots": { "listChanged": true } });
    let mut client = Client::capable(&mut user.command(&["serve", "--up"]), capabilities);
    client.roots = roots.iter().map(|name| format!("file://{}", user.folder(name))).collect();
    client
}

fn gave(client: &mut Client, code: &str) -> String {
    let called = client.call("try", json!({ "code": code })).1;
    called["body"]["gave"].as_str().unwrap_or_else(|| panic!("{called}")).into()
}

fn roots_told(client: &mut Client) -> Vec<String> {
    let answer = client.call("ask", json!({ "method": "roots/list" })).1;
    each(&answer["body"]["result"]["roots"], "uri").into_iter().map(String::from).collect()
}

fn instances(user: &User) -> Value {
    user.get_server("fx", 0)["instances"].take()
}

on_both_engines!(each_project_gets_its_own_process_in_its_own_folder);
fn each_project_gets_its_own_process_in_its_own_folder(engine: Engine) {
    let user = User::new();
    let mut entry = crate::support::mcpo::fixture(&[]);
    entry["per"] = "project".into();
    user.write_servers(json!({ "fx": entry }));
    let up = engine.up(&user);
    let about = |project| within(&up.user, project).call("fx", "about", json!({}))["body"].take();
    let a = about("a");
    let b = about("b");
    assert_eq!((&a["cwd"], &b["cwd"]), (&json!(user.folder("a")), &json!(user.folder("b"))));
    assert_eq!(about("a")["pid"], a["pid"]);
}

#[test]
fn a_clients_first_root_is_its_project() {
    let user = User::new();
    user.write_servers(json!({ "fx": server(json!({ "env": { "DB": "${workspaceFolder}/db" } })) }));
    let mut a = client_in(&user, &["a", "other"]);
    let mut b = client_in(&user, &["b"]);
    assert_eq!(gave(&mut a, "os.environ['DB']"), user.folder("a") + "/db");
    assert_eq!(gave(&mut b, "os.getcwd()"), user.folder("b"));
    assert_eq!(roots_told(&mut a), a.roots);

    a.roots = b.roots.clone();
    a.send(json!({ "method": "notifications/roots/list_changed" }));
    assert_eq!(gave(&mut a, "os.getpid()"), gave(&mut b, "os.getpid()"));
    user.run(&["down"]);
}

#[test]
fn a_caller_with_no_project_is_refused() {
    let up = Up::of(json!({ "fx": server(json!({ "per": "project" })) }));
    let at_home = up.user.with("HOME", up.user.folder("me"));
    assert_eq!(at_home.call("fx", "mirror", json!({}))["error"], "no_project");

    let refusal = up.post("fx/mirror", &[], "{}");
    assert_eq!((refusal.second_word(), refusal.body.contains("no_project")), ("400", true));
    for (project, status) in [(up.user.folder("a"), "200"), ("a".into(), "400"), (up.user.folder("a") + "/gone", "400")]
    {
        assert_eq!(up.post("fx/mirror", &[&format!("Mcpo-Project: {project}")], "{}").second_word(), status);
    }
}

#[test]
fn a_relative_argument_follows_the_project_of_every_caller_that_has_one() {
    let user = User::new();
    let mut entry = server(json!({}));
    entry["args"].as_array_mut().unwrap().push(".".into());
    user.write_servers(json!({ "fx": entry }));
    let _up = Up::start(&user);
    let mut elsewhere = user.command(&["call", "fx", "try", "code=os.getcwd()"]);
    let printed = elsewhere.current_dir(user.folder("a")).output().unwrap().stdout;
    assert_eq!(serde_json::from_slice::<Value>(&printed).unwrap()["gave"], user.folder("a"));
    assert_eq!(eval(&user.with("HOME", user.folder("")), "os.getcwd()"), user.folder(""));
    assert_eq!(eval(&within(&user, "a"), "os.getcwd()"), user.folder("a"));
    assert_eq!(gave(&mut client_in(&user, &["b"]), "os.getcwd()"), user.folder("b"));
}

#[test]
fn a_server_per_client_has_all_of_its_roots_and_ends_with_it() {
    let user = User::new();
    user.write_servers(json!({ "fx": server(json!({ "per": "client" })) }));
    let _up = Up::start(&user);
    let mut first = client_in(&user, &["a", "b"]);
    let mut second = client_in(&user, &["a"]);
    let pids = [&mut first, &mut second].map(|client| gave(client, "os.getpid()").parse::<u64>().unwrap());
    assert_ne!(pids[0], pids[1]);
    assert_eq!(roots_told(&mut first), first.roots);

    first.roots.reverse();
    first.send(json!({ "method": "notifications/roots/list_changed" }));
    assert_eq!(roots_told(&mut first), first.roots);
    assert_eq!(gave(&mut first, "os.getpid()"), pids[0].to_string());

    drop(first);
    eventually("its server ends", || !is_alive(pids[0]));
    assert_eq!(gave(&mut second, "os.getpid()"), pids[1].to_string());
}

#[test]
fn a_search_starts_no_further_instance_and_the_commands_show_those_that_run() {
    let up = Up::of(json!({ "fx": server(json!({ "per": "project" })) }));
    let a = within(&up.user, "a");
    let b = within(&up.user, "b");
    let first = eval(&a, "os.getpid()");
    assert_has(&b.run(&["search", "mirror"]).stdout, "mirror");
    assert_eq!(each(&instances(&b), "project"), [up.user.folder("a")]);

    for command in [&["servers"][..], &["doctor"], &["logs", "fx"], &["restart", "fx"]] {
        assert_has(&a.run(command).stdout, &format!("project {}", up.user.folder("a")));
    }
    assert_ne!(eval(&a, "os.getpid()"), first);
}

#[test]
fn an_idle_instance_stops_and_starts_again_at_its_next_call() {
    let up = Up::of(json!({ "fx": server(json!({ "per": "project", "idleSeconds": 0.2 })) }));
    let a = within(&up.user, "a");
    let pid = eval(&a, "os.getpid()");
    eventually("it stops", || !is_alive(pid.parse().unwrap()) && instances(&a) == json!([]));
    assert_ne!(eval(&a, "os.getpid()"), pid);
}

#[test]
fn at_the_limit_the_instance_that_has_idled_longest_makes_way() {
    let up = Up::of(json!({ "fx": server(json!({ "per": "project" })) }));
    for number in 0..65 {
        let project = format!("Mcpo-Project: {}", up.user.folder(&format!("p{number}")));
        assert_eq!(up.post("fx/mirror", &[&project], "{}").second_word(), "200");
    }
    let running = instances(&up.user);
    assert_eq!(each(&running, "project").len(), 64);
    assert!(!each(&running, "project").contains(&&*up.user.folder("p0")));
}

#[test]
fn a_confined_instance_reaches_only_its_own_project() {
    let user = User::new();
    user.save("b/theirs", "");
    let mut entry = server(json!({ "confine": { "read": [crate::support::ROOT], "write": ["${workspaceFolder}"] } }));
    entry["confine"]["network"] = false.into();
    user.write_servers(json!({ "fx": entry }));
    let up = Up::start(&user);
    let a = within(&up.user, "a");
    eval(&a, "open('mine', 'w').close()");
    assert!(fs::exists(user.path("a/mine")).unwrap());
    assert_eq!(a.call("fx", "try", json!({ "code": "open('../b/theirs')" }))["body"]["raised"], "PermissionError");
}
