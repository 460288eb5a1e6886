//! Against plain `mcpo --hot-reload`, what an edit reports is what the gateway then does.

use std::{fs, thread};

use serde_json::{Value, json};

use crate::support::{
    User, assert_has, eventually,
    mcpo::{Dependencies, Mcpo, fixture},
    relay::Relay,
};

fn start(dependencies: Dependencies) -> Mcpo {
    let user = User::new();
    user.write_servers(json!({ "boot": fixture(&["--tag", "old"]) }));
    Mcpo::start(&user, dependencies, &["--hot-reload"])
}

/// Asks with no config, and so past our own refusals.
fn about(mcpo: &Mcpo, server: &str) -> Value {
    User::of(&mcpo.url).call(server, "about", json!({}))
}

#[track_caller]
fn assert_reports(result: &Value, state: &str, restart_required: bool) {
    assert_eq!((&result["state"], &result["restart_required"]), (&json!(state), &json!(restart_required)), "{result}");
}

fn adds_take_turns_and_are_not_poisoned(dependencies: Dependencies) {
    let mcpo = start(dependencies);
    thread::scope(|scope| {
        let adding = ["one", "two"].map(|name| {
            let user = &mcpo.user;
            scope.spawn(move || {
                assert_reports(&user.upsert(name, fixture(&["--delay", "2", "--tag", name])), "ready", false)
            })
        });
        // An agent that looks around meanwhile must do no harm either.
        while !adding.iter().all(|thread| thread.is_finished()) {
            assert!(mcpo.user.invoke("mcpo_list_servers", json!({}))["servers"].is_array());
        }
    });
    for name in ["one", "two"] {
        assert_eq!(about(&mcpo, name)["body"]["tag"], name);
        assert_eq!(mcpo.user.get_server(name, 0)["tool_count"], 11);
    }

    let relay = Relay::to(&mcpo.url);
    let gate = mcpo.user.path("gate");
    let user = mcpo.user.with("MCPO_BASE_URL", &relay.url);
    let impatient = user.with("MCPO_EDIT_WAIT_SECONDS", 4);
    assert_reports(&impatient.upsert("slow", fixture(&["--gate", gate.to_str().unwrap()])), "starting", false);
    assert_eq!(user.get_server("slow", 0)["state"], "starting");
    thread::scope(|scope| {
        let asked = || relay.sent().matches("GET /slow/").count();
        let before = asked();
        let next = scope.spawn(|| user.upsert("next", fixture(&[])));
        eventually("the next edit keeps asking after the slow server", || asked() >= before + 4);
        assert!(user.servers().get("next").is_none());
        fs::write(&gate, "").unwrap();
        assert_reports(&next.join().unwrap(), "ready", false);
    });
    assert_eq!(
        (&about(&mcpo, "slow")["status_code"], &user.get_server("slow", 0)["tool_count"]),
        (&json!(200), &json!(11))
    );
}

fn updates_and_removals_need_a_restart(dependencies: Dependencies) {
    let mcpo = start(dependencies);
    let user = &mcpo.user;
    // An update starts a hidden copy of its server. A write meanwhile can undo that reload, and the next one too.
    let upsert = |name, options| mcpo.reloaded(|| user.upsert(name, fixture(options)));
    assert_reports(&upsert("hot", &[]), "ready", false);

    assert_reports(&upsert("hot", &["--tag", "new"]), "unknown", true);
    assert_reports(&upsert("boot", &["--tag", "new"]), "unknown", true);
    assert_reports(&upsert("later", &[]), "ready", false);
    assert_eq!(
        (&about(&mcpo, "boot")["body"]["tag"], &about(&mcpo, "later")["status_code"]),
        (&json!("old"), &json!(200))
    );

    assert_has(&about(&mcpo, "hot")["message"], "the server is dead");

    assert_eq!(mcpo.reloaded(|| user.remove("boot"))["restart_required"], true);
    assert_reports(&upsert("last", &[]), "ready", false);
    assert_eq!(about(&mcpo, "boot")["status_code"], 200);
    assert_eq!(user.call("boot", "about", json!({}))["error"], "server_not_found");

    let again = user.upsert("boot", fixture(&["--tag", "again"]));
    assert_reports(&again, "unknown", true);
    assert_has(&again["hint"], "earlier server of this name");
}

fn a_failed_add_blocks_others_until_it_is_fixed(dependencies: Dependencies) {
    let mcpo = start(dependencies);
    let user = &mcpo.user;
    let crashing = json!({ "command": "sh", "args": ["-c", "sleep 1"] });
    assert_reports(&user.upsert("bad", crashing), "failed", false);
    assert_eq!(about(&mcpo, "bad")["status_code"], 404);

    let blocked = user.upsert("good", fixture(&[]));
    assert_ne!(blocked["state"], "ready", "{blocked}");
    assert_has(&blocked["warnings"], "bad");
    assert_eq!(about(&mcpo, "good")["status_code"], 404);

    assert_reports(&user.upsert("bad", fixture(&[])), "ready", false);
    assert_eq!((&about(&mcpo, "bad")["status_code"], &about(&mcpo, "good")["status_code"]), (&json!(200), &json!(200)));
}

macro_rules! on_both_dependency_sets {
    ($($test:ident),*) => {
        mod current { $(#[test] fn $test() { super::$test(super::Dependencies::Current) })* }
        mod locked { $(#[test] fn $test() { super::$test(super::Dependencies::Locked) })* }
    };
}

on_both_dependency_sets!(
    adds_take_turns_and_are_not_poisoned,
    updates_and_removals_need_a_restart,
    a_failed_add_blocks_others_until_it_is_fixed
);

#[test]
fn a_server_named_like_its_mount_becomes_ready() {
    let mcpo = start(Dependencies::Current);
    assert_reports(&mcpo.user.upsert("twin", fixture(&["--name", "twin"])), "ready", false);
}

#[test]
fn waiting_after_an_editors_write_does_not_poison_the_spec() {
    let mcpo = start(Dependencies::Locked);
    mcpo.user.write_servers(json!({ "boot": fixture(&["--tag", "old"]), "typed": fixture(&["--delay", "2"]) }));
    assert_eq!(mcpo.user.get_server("typed", 60)["tool_count"], 11);
}

#[test]
fn without_hot_reload_an_add_needs_a_restart() {
    let mcpo = Mcpo::standard();
    assert_reports(&mcpo.user.upsert("new", fixture(&[])), "not_mounted", true);
    assert_eq!(mcpo.user.remove("new")["restart_required"], false);
    // Without waiting, there is no telling whether mcpo reloads.
    assert_reports(&mcpo.user.with("MCPO_EDIT_WAIT_SECONDS", 0).upsert("new", fixture(&[])), "not_mounted", false);
}
